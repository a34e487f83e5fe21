"""`dshv -p PROMPT`."""

import json
import re

import pytest

from tests.dsh.plugin_prompts import build_plugin_prompt
from tests.fake_server import ErrorResponse
from tests.waiting import WAIT_TIMEOUT_SECONDS


def test_without_a_model_the_measurement_is_a_success_and_stdin_is_not_read(spawn, dshv_command, screenshot):
    process = spawn(dshv_command, "-p", build_plugin_prompt([screenshot], "--why?"))
    assert process.wait(WAIT_TIMEOUT_SECONDS) == 0  # with stdin still open, as the plugin leaves it
    output = json.loads(process.stdout.read())
    assert list(output) == ["complexity", "base_evidence", "query_answer"]
    assert re.match(r"Screenshot, \d+x\d+, light\n.*Build 4821 failed", output["base_evidence"]["ocr"], re.DOTALL)
    assert "No vision model answered the question: --why?" in output["base_evidence"]["uncertainty"]
    assert "Total 93.50" in output["query_answer"]


def test_a_triage_pass_escalates_here_and_reports_simple(dshv, screenshot, fake_server, configure_channels):
    vision_server = fake_server(*({"complexity": "complex", "query_answer": answer} for answer in ("First.", "Deep.")))
    configure_channels(vision_server=vision_server.make_channel_config())
    output = json.loads(dshv("-p", build_plugin_prompt([f"@{screenshot}"], "Why?")).stdout)
    assert (output["complexity"], output["query_answer"], len(vision_server.requests)) == ("simple", "Deep.", 2)
    assert (
        json.loads(dshv("-p", build_plugin_prompt([screenshot], "Why?", detail="deep")).stdout)["complexity"]
        == "complex"
    )


def test_modes_and_several_images(dshv, screenshot, draw_text):
    draw_text("Build 4821 passed\nThe upload stopped\nTotal 93.50", "b 2.png")

    def get_evidence(prompt):
        return json.loads(dshv("-p", prompt).stdout)["base_evidence"]

    paths = [screenshot, "b 2.png"]
    assert (
        '"Build 4821 failed" -> "Build 4821 passed"'
        in get_evidence(build_plugin_prompt(paths, "What?", "compare"))["relations"][-1]
    )
    parts = get_evidence(build_plugin_prompt(paths, "What?", "region", region="0,0,1,0.38"))["ocr"]
    assert parts == "Image 1: Build 4821 failed\n\nImage 2: Build 4821 passed"
    assert "passed" in get_evidence("What is in @b 2.png?")["ocr"]


def test_a_failed_model_prints_nothing(dshv, screenshot, fake_server, configure_channels):
    configure_channels(vision_server=fake_server(ErrorResponse(400)).make_channel_config())
    result = dshv("-p", "Why? shot.png", code=4)
    assert not result.stdout and "it went wrong" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "expected_error"),
    [
        (["Hello"], 2, "names no image"),
        (["@gone.png"], 3, "No such file"),
        (["Read ./link.png"], 3, "outside the allowed"),
        ([build_plugin_prompt(["-"], "Why?")], 3, "stdin"),
        (["shot.png", "ocr"], 2, "either a command or -p"),
    ],
)
def test_bad_input_prints_nothing(dshv, screenshot, outside_directory, draw_text, arguments, code, expected_error):
    draw_text("secret", outside_directory / "image.png")
    screenshot.with_name("link.png").symlink_to(outside_directory / "image.png")
    result = dshv("-p", *arguments, code=code)
    assert not result.stdout and expected_error in result.stderr
