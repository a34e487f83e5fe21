"""The panel in Chromium: documents with several pages."""

import re

from playwright.sync_api import expect

from tests.panel.page_actions import (
    ask_question,
    dispatch_files,
    drag_region,
    expect_clipboard,
    expect_transcript,
    hold_first_request,
    select_mode,
)


def test_result_and_copy_follow_the_displayed_image_and_page(page, draw_text, write_pdf):
    for text, path in ("First image", "a.png"), ("Second image", "b.png"):
        draw_text(text, path)
        dispatch_files(page, "paste", path)
        expect_transcript(page, text)
    page.click("#copy")
    expect_clipboard(page, "Second image")
    page.click('.thumbnail[title="a.png"]')
    page.click("#copy")
    expect_clipboard(page, "First image")

    with hold_first_request(page, "**/api/vision"):  # the page is turned before its result arrives
        page.set_input_files("#files", write_pdf(2))
        page.click("#next-page")
    expect_transcript(page, "Chapter 2 notes")
    page.click("#copy")
    expect_clipboard(page, "Chapter 2 notes")
    page.get_by_text("Copy all 2 pages").click()
    expect_clipboard(page, "==> book.pdf p. 1 <==\nChapter 1 notes\n\n==> book.pdf p. 2 <==\nChapter 2 notes")


def test_read_all_pages_retries_a_failed_page(page, write_pdf):
    page.set_input_files("#files", write_pdf(2))
    expect_transcript(page, "Chapter 1 notes")
    page.route("**/api/vision", lambda route: route.abort(), times=1)
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/api/vision")):
        page.get_by_text("Read all 2 pages").click()
    page.get_by_text("Read all 2 pages").click()
    expect(page.get_by_text("Copy all 2 pages")).to_be_visible()


def test_question_covers_only_the_displayed_page(page, write_pdf, start_model):
    model = start_model("Notes")
    page.set_input_files("#files", write_pdf(12))
    page.fill("#page", "7")
    ask_question(page, "What does this page say?")
    expect(page.locator(".answer")).to_have_text("Notes")
    expect(page.locator("#scope")).to_have_text("Run sends: book.pdf p. 7")
    (request,) = model.requests
    assert len(request.images) == 1 and re.findall(r"Chapter \d+", request.text) == ["Chapter 7"]
    page.click("#next-page")
    expect_transcript(page, "Chapter 8 notes")
    expect(page.locator(".answer")).to_have_count(0)


def test_region_on_a_later_page_and_its_follow_up(page, write_pdf, start_model):
    model = start_model("Notes")
    page.set_input_files("#files", write_pdf(2))
    page.click("#next-page")
    expect(page.locator(".box")).to_have_attribute("title", "Chapter 2 notes")
    select_mode(page, "Region")
    expect(page.locator("#page")).to_be_visible()
    drag_region(page, 0.02, 0.1, 0.98, 0.9)
    expect_transcript(page, "Chapter 2 notes")
    region = page.input_value("[name=region]")

    page.reload()
    page.locator("#history button", has_text="Region").click()
    expect(page.locator("[name=region]")).to_have_value(region)
    ask_question(page, "Which chapter?")
    expect(page.locator(".answer")).to_have_text("Notes")
    (request,) = model.requests
    assert f"region at {region}" in request.text and set(re.findall(r"Chapter \d+", request.text)) == {"Chapter 2"}
