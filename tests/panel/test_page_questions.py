"""The panel in Chromium: questions to a vision model, and channels."""

import pytest
from playwright.sync_api import expect

from tests.fake_server import SLOW_BODY, ErrorResponse
from tests.panel.page_actions import SAMPLE, ask_question, dispatch_files, expect_transcript
from tests.waiting import wait_until


def test_keyboard_question_is_sent_only_on_run(page, fake_server, configure_channels):
    answer = {"base_evidence": {"summary": "Code"}, "query_answer": "Python"}
    other, model = fake_server(), fake_server(answer, ErrorResponse(401))
    configure_channels(other=other.make_channel_config(), primary=model.make_channel_config())
    page.reload()
    expect(page.locator("[name=channel] option")).to_have_text(["Auto", "Local only", "other", "primary"])
    for key in "Tab", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    page.focus("[name=prompt]")
    page.keyboard.type("Language?")
    for key in "Tab", "ArrowDown", "Tab", "End":
        page.keyboard.press(key)
    dispatch_files(page, "paste", SAMPLE)
    expect(page.locator("#stage img")).to_be_visible()
    for key in "ArrowDown", "ArrowDown", "Shift+ArrowRight":
        page.press("#stage", key)
    expect(page.locator("[name=region]")).to_have_value("210,129,639,369")
    expect(page.locator(".transcript")).to_contain_text("attempt")
    assert not model.requests
    page.keyboard.press("Control+Enter")
    expect(page.locator(".answer")).to_have_text("Python")
    expect(page.locator("#status")).to_contain_text("Answered by served-model")
    assert (len(model.requests), other.requests) == (1, [])
    assert "Language?" in model.requests[0].text

    ask_question(page, "Why?")
    expect(page.locator("#error")).to_contain_text("401")
    expect(page.locator(".transcript")).to_contain_text("attempt")


@pytest.mark.parametrize("button", ["#cancel", "#clear"])
def test_cancel_and_clear_stop_the_model_request(page, write_pdf, start_model, button):
    model = start_model(SLOW_BODY)
    page.set_input_files("#files", write_pdf(3))
    expect_transcript(page, "Chapter 1 notes")
    with page.expect_request("**/api/vision"):
        ask_question(page, "What does this page say?")
    wait_until(lambda: model.requests)
    expect(page.locator("#status")).to_have_text("Asking about book.pdf p. 1…")
    page.click(button)
    wait_until(model.client_disconnected.is_set)
    expect(page.locator("#progress")).to_be_hidden()
    assert len(model.requests) == 1


def test_question_about_two_images_is_one_request_and_clear_resets_it(page, draw_text, start_model):
    model = start_model("The second")
    draw_text("Small", "a.png")
    draw_text("Large", "b.png", size=40)
    page.set_input_files("#files", ["a.png", "b.png"])
    expect_transcript(page, "Small")
    ask_question(page, "Which is bigger?")
    expect(page.locator(".answer")).to_have_text("The second")
    page.click('.thumbnail[title="b.png"]')
    expect_transcript(page, "Large")
    expect(page.locator(".answer")).to_have_text("The second")

    page.click("#clear")
    page.set_input_files("#files", "a.png")
    expect_transcript(page, "Small")
    expect(page.locator("[name=prompt]")).to_be_empty()
    assert [len(request.images) for request in model.requests] == [2]


def test_new_channel_and_expired_address(page, panel_url, start_model):
    expect(page.locator("[name=channel] option")).to_have_count(2)
    start_model()
    expect(page.locator("[name=channel] option")).to_have_text(["Auto", "Local only", "primary"])
    assert page.goto(f"{panel_url}-of-an-earlier-start").status == 401
    expect(page.locator("#error strong")).to_contain_text("This address has expired")
