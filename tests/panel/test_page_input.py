"""The panel in Chromium: pasted, dropped and chosen files, and regions."""

import time
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.panel.page_actions import (
    SAMPLE,
    dispatch_files,
    drag_region,
    encode_file,
    expect_clipboard,
    expect_transcript,
    get_image_box,
    hold_first_request,
    select_mode,
)


def test_paste_read_copy_drag_and_search(page, api):
    page.evaluate(
        """(text) => navigator.clipboard.write([new ClipboardItem({
            "image/png": new Blob([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], {type: "image/png"})})])""",
        encode_file(SAMPLE),
    )
    page.keyboard.press("ControlOrMeta+V")
    result = page.locator("#result")
    expect(result).to_contain_text("上传失败")
    expected = api.get(f"/api/records/{api.get('/api/records').json()[0]['id']}").json()
    line = expected["records"][0]["measured"]["lines"][0]
    assert get_image_box(page, f'.box[title="{line["text"]}"]', 840) == pytest.approx(line["box"], abs=1)
    page.clock.install()
    page.clock.pause_at(time.time() + 3600)  # the confirmation disappears on a timer
    page.click("#copy")
    expect_clipboard(page, expected["text"])
    expect(page.locator("#toast")).to_have_text("Copied")
    page.clock.resume()

    drag_region(page, 0.003, 0.5, 1.01, 1.01)
    expect(result).to_contain_text("raise TimeoutError")
    expect(result).not_to_contain_text("上传失败")
    assert list(map(int, page.input_value("[name=region]").split(","))) == pytest.approx([2, 240, 840, 480], abs=2)

    page.reload()
    page.fill("#search", "失败")
    expect(page.locator("#history button")).to_have_count(1)
    page.click("#history button")
    expect(result).to_contain_text("Build 4821 failed")
    page.click('.box[title="Build 4821 failed"]')
    expect_clipboard(page, "Build 4821 failed")


def test_dropped_images_are_compared_in_order(page, draw_text):
    draw_text("Total 1250 EUR", "a.png")
    draw_text("Total 1750 EUR", "b.png")
    Path("notes.png").write_text("no image")
    select_mode(page, "Compare")
    dispatch_files(page, "drop", "a.png", "notes.png", "b.png")
    expect(page.locator(".change ins")).to_have_text("Total 1750 EUR")
    expect(page.locator("#error")).to_contain_text("notes.png: not an image")
    page.hover(".change")
    expect(page.locator(".box.highlighted")).to_have_count(2)
    page.click('.thumbnail[title="b.png"]')
    page.get_by_label("Move b.png earlier").click()
    expect(page.locator(".change ins")).to_have_text("Total 1250 EUR")
    page.get_by_label("Remove b.png").click()
    expect(page.locator("#status")).to_contain_text("second image")


def test_slow_upload_shows_progress_and_keeps_its_position(page, draw_text):
    import pillow_heif

    pillow_heif.from_pillow(draw_text("First")).save("a.heic")
    draw_text("Second", "b.png")
    with hold_first_request(page, "**/api/uploads?name=a.heic"):
        page.set_input_files("#files", "a.heic")
        expect(page.locator("#empty")).to_contain_text("Opening a.heic")
        expect(page.locator("#progress")).to_be_visible()
        with page.expect_response("**/api/uploads?name=b.png"):
            page.set_input_files("#files", "b.png")
    expect(page.locator(".thumbnail")).to_have_count(2)
    expect(page.locator(".thumbnail img").first).to_have_attribute("alt", "a.heic")
    expect(page.locator("#progress")).to_be_hidden()


def test_large_batch_and_truncated_file(page, draw_text):
    paths = [f"{number}.png" for number in range(8)]
    for number, path in enumerate(paths):
        draw_text(f"Photo {number + 1}", path)
        with Path(path).open("ab") as file:
            file.write(bytes(5 << 20))
    Path("broken.png").write_bytes(SAMPLE.read_bytes()[:2000])
    page.set_input_files("#files", ["broken.png", *paths])
    expect_transcript(page, "Photo 1")
    expect(page.locator("#error")).to_contain_text("broken.png: this PNG is truncated")
    expect(page.locator("#history button")).to_have_count(8)
    select_mode(page, "Glance")
    page.click('.thumbnail[title="7.png"]')
    expect_transcript(page, "Photo 8")


def test_exif_orientation_is_applied(page, draw_text):
    upright, exif = draw_text("Rotated photo", size=40), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save("photo.jpg", exif=exif, quality=95)
    page.set_input_files("#files", "photo.jpg")
    expect(page.locator(".box")).to_have_attribute("title", "Rotated photo")
    expect(page.locator("figcaption")).to_contain_text(f"{upright.width} × {upright.height}")


def test_region_follows_the_image_and_the_arrow_keys(page, draw_text):
    draw_text("Alpha\n\n\nOmega", "small.png")
    select_mode(page, "Region")
    page.set_input_files("#files", SAMPLE)
    expect(page.locator("#stage img")).to_be_visible()
    page.fill("[name=region]", "400,240,840,480")
    page.set_input_files("#files", "small.png")
    expect(page.locator("#status")).to_contain_text("Drag a region")
    expect(page.locator("#error")).to_be_hidden()

    page.fill("[name=region]", "0,0,1,0.4")
    expect_transcript(page, "Alpha")
    for _ in range(60):
        page.press("#stage", "ArrowDown")
    expect_transcript(page, "Omega")
