"""The panel in Chromium: the list of stored records."""

import re

import pytest
from playwright.sync_api import expect

from dsh_vision.evidence import BaseEvidence, ImageInfo, Record
from dsh_vision.store import Cache, Store
from tests.panel.page_actions import ask_question, encode_file, expect_transcript, hold_first_request


def test_history_groups_pages_marks_unanswered_and_finds_new_names(page, api, write_pdf, draw_text):
    with hold_first_request(page, "**/api/vision"):
        with page.expect_request("**/api/vision"):
            page.set_input_files("#files", write_pdf(3))
        page.click("#run")
        ask_question(page, "Who wrote it?")
    rows = page.locator("#history button")
    expect(rows.filter(has_text="Unanswered")).to_contain_text("Who wrote it?")
    page.get_by_text("Read all 3 pages").click()
    expect(page.get_by_text("Copy all 3 pages")).to_be_visible()
    expect(rows).to_have_count(2)
    assert sorted(len(row["record_ids"]) for row in api.get("/api/records").json()) == [1, 3]

    draw_text("Invoice", "old.png")
    for name in "old.png", "renamed.png":
        api.post("/api/vision", json={"image": encode_file("old.png"), "name": name, "mode": "ocr"})
    page.fill("#search", "renamed")
    expect(rows).to_have_text([re.compile("Invoice")])


def test_history_paging_and_a_record_whose_image_is_gone(page, server):
    cache = Cache(Store(server.project), pytest.fail)
    for number in range(60):
        images = [ImageInfo(sha256=f"{number:064x}", path=f"{number}.png")]
        cache.save_record(
            Record(mode="ocr", images=images, base_evidence=BaseEvidence(ocr=f"Entry {number}")), None, {}
        )
    page.reload()
    expect(page.locator("#history button")).to_have_count(50)
    page.click("#more-history")
    expect(page.locator("#history button")).to_have_count(60)
    expect(page.locator("#more-history")).to_be_hidden()
    page.locator("#history button").last.click()
    expect_transcript(page, "Entry 0")
    expect(page.locator("#error")).to_contain_text("cannot be opened")
