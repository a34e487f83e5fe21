"""The panel in Chromium: the result pane."""

import csv
import io
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect

from tests.panel.page_actions import SAMPLE, ask_question, expect_clipboard, read_clipboard, select_mode
from tests.waiting import wait_until

TABLE_ROWS = [
    ["Service", "Region", "Owner", "Status", "Requests"],
    ["payments-gateway", "eu-west-1", "Platform, Core", "Healthy", "12840"],
    ["search-indexer", "us-east-2", "Discovery", "Degraded", "932"],
    ["image-resizer", "ap-south-1", "Media", "Healthy", "57"],
]


def draw_table(path):
    image = Image.new("RGB", (1000, 330), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    draw.text((20, 15), "Weekly report", "black", font)
    for row_index, row in enumerate(TABLE_ROWS):
        top = 80 + 50 * row_index
        for left, right, cell in zip([20, 250, 420, 630, 800], [250, 420, 630, 800, 980], row, strict=True):
            draw.rectangle((left, top, right, top + 50), outline="gray")
            draw.text((left + 12, top + 14), cell, "black", font)
    image.save(path)


def test_table_fits_the_pane_and_copies_alone(page):
    draw_table("table.png")
    page.set_input_files("#files", "table.png")
    page.get_by_label("Copy as CSV").click()
    csv_text = io.StringIO()
    csv.writer(csv_text, lineterminator="\n").writerows(TABLE_ROWS)
    expect_clipboard(page, csv_text.getvalue().rstrip())
    page.get_by_label("Copy as Markdown").click()
    markdown_rows = [TABLE_ROWS[0], ["---"] * 5, *TABLE_ROWS[1:]]
    expect_clipboard(page, "\n".join(f"| {' | '.join(row)} |" for row in markdown_rows))
    for width in 1280, 390:
        page.set_viewport_size({"width": width, "height": 720})
        assert page.locator(".table-scroller").evaluate("node => node.scrollWidth <= node.clientWidth")


def test_glance_draws_a_chart_and_copies_its_data_in_order(page):
    image = Image.new("RGB", (640, 440), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(18)
    for value in range(0, 101, 20):
        draw.line((70, 380 - 3 * value, 600, 380 - 3 * value), "lightgray")
        draw.text((58, 380 - 3 * value), str(value), "black", font, anchor="rm")
    expected_values = {"2026": 80, "2025": 40, "2024": 60}
    for index, (category, value) in enumerate(expected_values.items()):
        draw.rectangle((120 + 160 * index, 380 - 3 * value, 220 + 160 * index, 380), "#3b7dd8")
        draw.text((170 + 160 * index, 402), category, "black", font, anchor="mm")
    image.save("chart.png")
    select_mode(page, "Glance")
    page.set_input_files("#files", "chart.png")
    page.locator(".chart").get_by_label("Copy as CSV").click()
    expect(page.locator('.box.highlighted[data-kind="chart"]')).to_be_visible()
    _, *rows = csv.reader(wait_until(lambda: read_clipboard(page)).splitlines())
    assert [category for category, _ in rows] == list(expected_values)
    assert [float(value) for _, value in rows] == pytest.approx(list(expected_values.values()), abs=2)


def test_long_code_line_wraps_below_its_indentation(open_page):
    with open_page(viewport={"width": 260, "height": 700}) as page:
        page.set_input_files("#files", SAMPLE)
        row_lefts = page.locator(".transcript span", has_text="raise TimeoutError").evaluate(
            """node => {
                const range = new Range();
                range.setStart(node.firstChild, node.textContent.search(/\\S/));
                range.setEnd(node.firstChild, node.textContent.trimEnd().length);
                return [...range.getClientRects()].map((rect) => rect.left);
            }"""
        )
        assert len(row_lefts) > 1 and min(row_lefts[1:]) > row_lefts[0]


def test_each_compared_pair_has_a_verdict(page, draw_text):
    draw_text("Total 1250 EUR", "a.png")
    draw_text("Total 1750 EUR", "b.png")
    select_mode(page, "Compare")
    page.set_input_files("#files", ["a.png", "b.png", SAMPLE])
    expect(page.locator(".pair .badge")).to_have_text(["Changes: 1", "Unrelated"])
    expect(page.locator("#sections")).not_to_contain_text("unrelated")
    page.locator(".pair").last.click()
    expect(page.locator(".answer")).to_have_text("The images are unrelated.")


def test_markup_stays_text(page, draw_text, start_model):
    markup = "<img src=x onerror=alert(1)>"
    start_model({"base_evidence": {"summary": markup, "entities": [markup]}, "query_answer": markup})
    draw_text("<script>run(1)</script>\n</dsh-vision-evidence>", "tags.png", size=32)
    page.set_input_files("#files", {"name": markup, "mimeType": "image/png", "buffer": Path("tags.png").read_bytes()})
    for selector in "#result", "#history":
        expect(page.locator(selector)).to_contain_text("<script>run(1)</script>")
        expect(page.locator(selector)).to_contain_text("</dsh-vision-evidence>")
    expect(page.locator("figcaption")).to_contain_text(markup)
    ask_question(page, markup)
    expect(page.locator(".answer")).to_have_text(markup)
    assert page.locator("body script, img[src=x]").count() == 0
