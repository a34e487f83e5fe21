"""The panel in Chromium: phone layout, language and theme."""

from itertools import pairwise
from pathlib import Path

from playwright.sync_api import expect

from tests.fake_server import ErrorResponse
from tests.panel.page_actions import SAMPLE, ask_question

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}


def test_phone_scrolls_to_the_outcome_and_has_large_touch_targets(open_page, start_model):
    start_model("A report")
    Path("notes.txt").write_text("no image")
    with open_page(**PHONE) as page:
        page.set_input_files("#files", "notes.txt")
        expect(page.locator("#error")).to_be_in_viewport(ratio=0.99)
        page.set_input_files("#files", SAMPLE)
        expect(page.locator("#stage img")).to_be_visible()
        ask_question(page, "What is it?")
        expect(page.locator(".answer")).to_be_in_viewport(ratio=0.99)
        page.locator("#history button").last.tap()
        expect(page.locator("#stage img")).to_be_in_viewport(ratio=0.99)

        boxes = [button.bounding_box() for button in page.locator("#tray-actions button").all()]
        assert len(boxes) == 4 and all(min(box["width"], box["height"]) >= 44 for box in boxes)
        assert all(right["x"] - left["x"] - left["width"] >= 8 for left, right in pairwise(boxes))
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_errors_have_a_chinese_cause_and_remedy(open_page, start_model, draw_text, config_file):
    Path("notes.txt").write_text("no image")
    draw_text("Build 4821", "a.png")
    with open_page(locale="zh-CN") as page:
        cause, remedy = page.locator("#error strong"), page.locator("#error p")
        page.set_input_files("#files", ["a.png", "notes.txt"])
        expect(cause).to_have_text("notes.txt：不是支持的图片格式")
        expect(remedy).to_contain_text("请使用 PNG")
        ask_question(page, "这是什么？")
        expect(cause).to_contain_text("没有可用的视觉模型")
        start_model(ErrorResponse(401))
        page.click("#run")
        expect(cause).to_contain_text("通道 primary 拒绝了密钥")
        page.click("#language")
        expect(page.locator("#error")).to_contain_text("401")


def test_language_and_theme_follow_the_browser_until_set(open_page):
    dark, light = "rgb(22, 24, 29)", "rgb(255, 255, 255)"
    with open_page(locale="zh-CN", color_scheme="dark") as page:
        expect(page.locator("body")).to_have_css("background-color", dark)
        expect(page.locator("#run")).to_have_text("运行")
        page.click("#language")
        page.click("#theme")
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", light)
        expect(page.locator("#run")).to_have_text("Run")
