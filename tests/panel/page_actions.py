"""User actions on the panel's page, and assertions about it."""

import base64
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.waiting import wait_until

SAMPLE = Path(__file__).parents[2] / "docs" / "sample.png"
DISPATCH_FILES_SCRIPT = """([type, files]) => {
    const data = new DataTransfer();
    for (const [name, text] of files)
        data.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name, {type: "image/png"}));
    const options = {bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data};
    document.body.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, options));
}"""


def encode_file(path):
    return base64.b64encode(Path(path).read_bytes()).decode()


def dispatch_files(page, event_type, *paths):
    page.evaluate(DISPATCH_FILES_SCRIPT, [event_type, [[Path(path).name, encode_file(path)] for path in paths]])


def read_clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def expect_clipboard(page, text):
    wait_until(lambda: read_clipboard(page) == text)


def expect_transcript(page, text):
    expect(page.locator(".transcript")).to_have_text(text)


def select_mode(page, name):
    page.click(f"#modes >> text={name}")


def ask_question(page, prompt):
    page.fill("[name=prompt]", prompt)
    page.click("#run")


def drag_region(page, left, top, right, bottom):
    """The arguments are ratios of the image's size."""
    frame = page.locator(".frame").bounding_box()
    page.mouse.move(frame["x"] + left * frame["width"], frame["y"] + top * frame["height"])
    page.mouse.down()
    page.mouse.move(frame["x"] + right * frame["width"], frame["y"] + bottom * frame["height"], steps=3)
    page.mouse.up()


def get_image_box(page, selector, image_width):
    """Return the box of an overlay element, in image pixels."""
    frame, box = page.locator(".frame").bounding_box(), page.locator(selector).bounding_box()
    scale = image_width / frame["width"]
    left, top = (box["x"] - frame["x"]) * scale, (box["y"] - frame["y"]) * scale
    return [left, top, left + box["width"] * scale, top + box["height"] * scale]


@contextmanager
def hold_first_request(page, url_pattern):
    """Delay the first matching request until the block ends."""
    routes = []
    page.route(url_pattern, lambda route: route.continue_() if routes else routes.append(route))
    yield
    wait_until(lambda: page.title() and routes)  # Playwright runs route handlers only during its own calls
    routes[0].continue_()
