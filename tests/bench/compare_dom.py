"""Score `compare` on seeded single edits, applied through the DOM to pages of real web applications.

    python -m tests.bench.compare_dom capture DIRECTORY URL ... --edits 500 --unedited 200
    python -m tests.bench.compare_dom score DIRECTORY

An edit is correct if it is reported as one change of the expected kind whose label or text holds the element's text.
If the browser reports that the edit shifted the layout, `moved` changes are not counted. An unedited capture is taken
after an edit has been reverted; three in four are then encoded as JPEG, WebP or AVIF. The browser can reach only
127.0.0.1. For pages behind a login, pass Playwright's `--storage-state`.
"""

import argparse
import io
import json
import re
import shutil
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from random import Random

from PIL import Image, ImageChops
from playwright.sync_api import sync_playwright
from rapidfuzz import fuzz

from dsh_vision import Config, Request, Session, run_one
from dsh_vision.diff.text import normalize_text
from dsh_vision.formatting.changes import format_change

EDIT_TYPES = "text", "color", "state", "size", "position", "visibility", "border"
UNEDITED_SUFFIXES = ".png", ".jpg", ".webp", ".avif"
VIEWPORT = {"width": 1280, "height": 720}
MIN_LABEL_SIMILARITY_PERCENT = 90
LOOPBACK_URL_PREFIX = "http://127.0.0.1:"
PAGE_TIMEOUT_MS = 300_000
MAX_ATTEMPTS_PER_EDIT = 20
STOP_TIMERS_SCRIPT = """() => {
    for (let id = setTimeout(() => {}); id > 0; id--) clearTimeout(id);
    window.requestAnimationFrame = () => 0;
}"""
STATIC_CSS = "*, ::before, ::after { transition: none !important; animation: none !important; caret-color: #0000 }"


class EditablePage:
    def __init__(self, context, url):
        self.name = re.sub(r"\W+", "-", url.removeprefix(LOOPBACK_URL_PREFIX)).strip("-")
        self._page = context.new_page()
        self._page.goto(url)
        self._page.wait_for_timeout(2000)  # charts animate after loading
        self._page.add_style_tag(content=STATIC_CSS)
        self._page.evaluate(STOP_TIMERS_SCRIPT)

    def capture_png(self):
        return self._page.screenshot()

    def apply_edit(self, edit_type, seed):
        script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
        return self._page.evaluate(script, {"editType": edit_type, "seed": seed})

    def undo_edit(self):
        self._page.evaluate("window.undoEdit()")


def crop_element(png, truth, scale):
    return Image.open(io.BytesIO(png)).convert("RGB").crop([round(edge * scale) for edge in truth["box"]])


def is_edit_visible(original, edited, truth, scale):
    """Return False if the element is covered, or the page's styles override the edit."""
    difference = ImageChops.difference(crop_element(original, truth, scale), crop_element(edited, truth, scale))
    return difference.getbbox() is not None


def capture_pairs(arguments):
    directory, rng = arguments.directory, Random(arguments.seed)
    directory.mkdir(parents=True, exist_ok=True)
    pairs, suffixes = [], cycle(UNEDITED_SUFFIXES)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(
            viewport=VIEWPORT,
            device_scale_factor=arguments.scale,
            storage_state=arguments.storage_state,
            bypass_csp=True,
        )
        context.route(lambda url: not url.startswith(LOOPBACK_URL_PREFIX), lambda route: route.abort())
        context.set_default_timeout(PAGE_TIMEOUT_MS)
        pages = [EditablePage(context, url) for url in arguments.urls]
        seen, index = set(), 0  # every edit is distinct
        for edit_type in islice(cycle(arguments.edit_types), len(EDIT_TYPES) * arguments.edits):
            if index == arguments.edits:
                break
            for _ in range(MAX_ATTEMPTS_PER_EDIT):
                page = rng.choice(pages)
                if truth := page.apply_edit(edit_type, rng.getrandbits(32)):
                    png = page.capture_png()
                    page.undo_edit()
                    original = page.capture_png()  # a repaint can move text by a pixel, so an older capture is stale
                    key = page, edit_type, crop_element(png, truth, arguments.scale).tobytes()
                    if key not in seen and is_edit_visible(original, png, truth, arguments.scale):
                        seen.add(key)
                        break
            else:
                continue  # the pages have few elements left for this type
            (directory / f"{index}.png").write_bytes(png)
            before = f"{index}-{page.name}.png"
            (directory / before).write_bytes(original)
            pairs.append({"before": before, "after": f"{index}.png", "edit_type": edit_type, **truth})
            if index * arguments.unedited % arguments.edits < arguments.unedited:
                name = f"{index}-unedited{next(suffixes)}"
                Image.open(io.BytesIO(page.capture_png())).save(directory / name, quality=rng.randint(70, 95), speed=9)
                pairs.append({"before": before, "after": name, "edit_type": "unedited"})
            index += 1
    (directory / "expected.json").write_text(json.dumps(pairs, indent=1), encoding="utf-8")


def is_correct(pair, changes):
    if pair["edit_type"] == "unedited":
        return not changes
    changes = [change for change in changes if not (pair["shifts_layout"] and change.kind == "moved")]
    if [change.kind for change in changes] != [pair["kind"]]:
        return False
    expected = normalize_text(pair["label"])
    texts = map(normalize_text, (changes[0].label, changes[0].after, changes[0].before))
    return any(
        len(text) >= len(expected) - 1 and fuzz.partial_ratio(expected, text) >= MIN_LABEL_SIMILARITY_PERCENT
        for text in texts
    )


def score_pairs(arguments):
    session = Session(config=Config())
    totals, correct, same = Counter(), Counter(), Counter()
    for pair in json.loads((arguments.directory / "expected.json").read_text(encoding="utf-8")):
        images = [arguments.directory / pair["before"], arguments.directory / pair["after"]]
        measured = run_one(Request("compare", images, channel="local", no_cache=True), session).measured
        edit_type = pair["edit_type"]
        totals[edit_type] += 1
        same[edit_type] += measured.verdict == "same"
        if measured.verdict != "unrelated" and is_correct(pair, measured.changes):
            correct[edit_type] += 1
        else:
            print(pair, *map(format_change, measured.changes), sep="\n    ", flush=True)
    for edit_type, total in totals.items():
        print(f"{edit_type:12}correct {correct[edit_type]}/{total}  same {same[edit_type]}")
    edit_count = totals.total() - totals["unedited"]
    print(
        f"edits: correct {correct.total() - correct['unedited']}/{edit_count}, same {same.total() - same['unedited']}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for name, function in ("capture", capture_pairs), ("score", score_pairs):
        commands.add_parser(name).set_defaults(run=function)
        commands.choices[name].add_argument("directory", type=Path)
    commands.choices["capture"].add_argument("urls", nargs="+")
    commands.choices["capture"].add_argument("--storage-state", type=Path)
    commands.choices["capture"].add_argument("--edit-types", nargs="+", choices=EDIT_TYPES, default=EDIT_TYPES)
    for name, default in ("--edits", 500), ("--unedited", 200), ("--seed", 0), ("--scale", 1.0):
        commands.choices["capture"].add_argument(name, type=type(default), default=default)
    parsed = parser.parse_args()
    parsed.run(parsed)
