"""The panel in Chromium: timelines and diagrams."""

from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect

from tests.panel.page_actions import expect_clipboard, select_mode


def test_recording_opens_as_a_timeline_whose_rows_show_their_frames(page, draw_text):
    first, *rest = (draw_text(text).crop((0, 0, 150, 60)) for text in ("Queued", "Running", "Aborted"))
    first.save("build.gif", save_all=True, append_images=rest, duration=1500)
    page.set_input_files("#files", "build.gif")
    rows, image = page.locator(".key-frame"), page.locator(".frame img")
    expect(rows.locator("ins")).to_have_text(["Running", "Aborted"])
    expect(page.locator('.box[data-kind="line"]')).to_have_attribute("title", "Queued")
    first_url = image.get_attribute("src")
    with page.expect_response("**/pages/3"):
        rows.nth(2).click()
    expect(page.locator("figcaption")).to_contain_text("build.gif · 3.0 s")
    expect(rows.nth(2)).to_have_attribute("aria-current", "true")
    expect(page.locator('.box[data-kind="key-frame"]')).to_be_visible()
    rows.first.click()
    expect(image).to_have_attribute("src", first_url)


def test_diagram_copies_as_mermaid(page):
    image = Image.new("RGB", (1480, 240), "white")
    draw = ImageDraw.Draw(image)
    for left, label in (40, "Gateway"), (560, "Worker"), (1080, "Database"):
        draw.rectangle((left, 60, left + 320, 180), "#ececff", "#333", 3)
        draw.text((left + 160, 120), label, "black", ImageFont.load_default(36), "mm")
        if left > 40:
            draw.line((left - 200, 120, left - 20, 120), "#333", 4)
            draw.polygon([(left - 2, 120), (left - 26, 108), (left - 26, 132)], "#333")
    image.reduce(2).save("flow.png")
    select_mode(page, "Glance")
    page.set_input_files("#files", "flow.png")
    expect(page.locator(".edges li")).to_have_text(["Gateway → Worker", "Worker → Database"])
    page.get_by_label("Copy as Mermaid").click()
    expect_clipboard(page, 'flowchart LR\n  n1["Gateway"] --> n2["Worker"]\n  n2 --> n3["Database"]')
