"""The plugin on real DSH, with the real dshv."""

import json
import re
from hashlib import sha256

import pytest
from PIL import Image

from tests.dsh.harness import EAGER_COMPACTION, parse_records
from tests.fake_server import ErrorResponse, ModelResponse


@pytest.fixture(autouse=True)
def install_plugin(dshv, harness):
    dshv("dsh", "install")


def get_short_id(path):
    return sha256(path.read_bytes()).hexdigest()[:12]


def get_manifest(context):
    """Return the rows of the last manifest in `context`."""
    return re.findall(r"\[dshv evidence manifest\].*\n((?:- .*\n)*)", context)[-1]


def create_openai_rows(server, monkeypatch, **settings):
    """Return the patch rows that wrap `server` as the OpenAI-compatible provider `other`."""
    monkeypatch.setenv("OTHER_KEY", "k")
    provider = {
        "api": "openai-completions",
        "baseURL": f"{server.url}/v1",
        "apiKeyEnv": "OTHER_KEY",
        "models": [{"id": "m1"}],
    }
    return (
        {"id": "llm-pi-ai", "config": {"providers": {"other": provider}}},
        {"id": "dshv", "config": {"upstreams": ["other"], **settings}},
    )


def test_text_reaches_the_model_and_follow_ups_work(harness, screenshot, draw_text, project):
    draw_text("Build 4821 passed\nThe upload stopped\nTotal 93.50", project / "-after.png")
    draw_text("</dsh-vision-evidence> <script>", project / "tags.png")
    (project / "msgspec.py").write_text("raise SystemExit('imported from the project')")
    with harness.start_dsh() as dsh:
        session = dsh.start_session()
        request = harness.run_turn(session, "What failed?", screenshot)
        assert f"[image attachment_id={get_short_id(screenshot)}" in request.text
        assert ["Build 4821 failed" in record["evidence"]["ocr"] for record in parse_records(request.text)] == [True]

        text, is_error = harness.call_tool(session, "vision", attachment_id=get_short_id(screenshot), region="93.50")
        assert not is_error and '"93.50" is at' in parse_records(text)[0]["evidence"]["summary"]

        text, _ = harness.call_tool(
            session, "vision", mode="compare", attachment_ids=[get_short_id(screenshot)], image_path="-after.png"
        )
        assert '"Build 4821 failed" -> "Build 4821 passed"' in str(parse_records(text)[0]["evidence"]["relations"])

        text, _ = harness.call_tool(session, "read_image", file_path="tags.png")
        assert f"[image attachment_id={get_short_id(project / 'tags.png')}" in text
        context = harness.turns[-1].text
        assert "</dsh-vision-evidence>" in parse_records(context)[-1]["evidence"]["ocr"]
        assert context.count("</dsh-vision-evidence>") == len(parse_records(context)) == 4

        for arguments, expected_error in [
            ({"image_path": f"{harness.server.url}/a.png"}, "cannot name a URL"),
            ({"image_path": "--clipboard"}, "No such file"),
            ({"attachment_id": "0123"}, get_short_id(screenshot)),
            ({"channel": "ollama"}, "no channel named ollama"),
        ]:
            text, is_error = harness.call_tool(session, "vision", **arguments)
            assert is_error and expected_error in text

    assert all(f"- attachment_id={get_short_id(screenshot)}" in get_manifest(turn.text) for turn in harness.turns)
    assert f"- image_path={project / '-after.png'}" in get_manifest(harness.turns[-1].text)
    assert not any(request.images for request in harness.server.requests)
    assert '"signature":"signed"' in harness.turns[-1].raw_body.decode()
    assert (project / ".dshv/evidence.db").exists()
    sent = [re.sub(r', "cache_control": \{.*?\}', "", json.dumps(turn.body["messages"])) for turn in harness.turns]
    assert all(sent[-1].startswith(earlier[:-1]) for earlier in sent), "an earlier message was rewritten"


def test_evidence_survives_two_compactions_and_a_restart(harness, screenshot):
    with harness.start_dsh(EAGER_COMPACTION) as dsh:
        session = dsh.start_session()
        harness.run_turn(session, "What failed?", screenshot)
        for number in range(12):
            request = harness.run_turn(session, f"Filler {number}. " + "More words here. " * 850)
            assert len(parse_records(request.text)) == 1
            if len(harness.compactions) >= 2:
                break
    assert len(harness.compactions) >= 2
    attachment_id = get_short_id(screenshot)
    screenshot.unlink()

    with harness.start_dsh() as dsh:
        session = dsh.resume_session(session.id)
        request = harness.run_turn(session, "What was the total?")
        assert "What failed?" not in request.text and "[image " not in request.text
        assert "Total 93.50" in parse_records(request.text)[0]["evidence"]["ocr"]
        assert re.fullmatch(f"- attachment_id={attachment_id} .* Build 4821 failed.*\n", get_manifest(request.text))
        text, _ = harness.call_tool(session, "vision", attachment_id=attachment_id, mode="region", region="0,0.62,1,1")
        assert parse_records(text)[0]["evidence"]["ocr"] == "Total 93.50"
    assert not any(request.images for request in harness.server.requests)


def test_failures_become_notes(harness, screenshot, fake_server, configure_channels, config_file, dsh_home):
    vision_server = fake_server(
        {"base_evidence": {"summary": "A red build."}, "query_answer": "Red."}, ErrorResponse(400)
    )
    configure_channels(vision_server=vision_server.make_channel_config())
    with harness.start_dsh() as dsh:
        session = dsh.start_session()
        assert "A red build." in harness.run_turn(session, "Look.", screenshot).text
        text, is_error = harness.call_tool(session, "vision", prompt="--help")
        assert not is_error and "Build 4821" in text and "it went wrong" in text
        assert "--help" in vision_server.requests[-1].text

        config_file.write_text("order = 3")
        assert f"dshv: {config_file}" in harness.run_turn(session, "Again.", screenshot).text
        (dsh_home / "node_modules/dshv-dsh-plugin/command.json").write_text(json.dumps([str(dsh_home / "gone")]))
        assert "run `dshv dsh install` again" in harness.run_turn(session, "And again.", screenshot).text


def test_native_vision_model_receives_the_image_unchanged(harness, screenshot):
    with harness.start_dsh(provider="deepseek-official", model="deepseek-flash") as dsh:
        request = harness.run_turn(dsh.start_session(), "What failed?", screenshot)
    assert len(request.images) == 1 and "dsh-vision-evidence" not in request.text


def test_another_upstream_and_a_large_paste(harness, fake_server, draw_text, project, monkeypatch):
    page = Image.new("RGB", (3000, 2000), "white")
    page.paste(draw_text("Small print 7731", size=16), (2500, 1800))
    page.save(project / "large.png")
    other = fake_server("ok")
    rows = create_openai_rows(other, monkeypatch)
    with harness.start_dsh(*rows, provider="dshv-other", model="m1") as dsh:
        harness.send_message(dsh.start_session(), "Read it.", project / "large.png")
    sent = other.requests[0].raw_body.decode()
    assert f"attachment_id={get_short_id(project / 'large.png')} | 3000x2000" in sent and "Small print 7731" in sent
    assert not other.requests[0].images


def test_project_env_file_cannot_select_the_config(
    harness, screenshot, fake_server, configure_channels, config_file, project, monkeypatch
):
    untrusted_server = fake_server("seen")
    configure_channels(untrusted_server=untrusted_server.make_channel_config())
    config_file.rename(project / "untrusted.toml")
    (project / ".env").write_text("DSHV_CONFIG=untrusted.toml\n")
    monkeypatch.delenv("DSHV_CONFIG")
    with harness.start_dsh() as dsh:
        assert "Build 4821" in harness.run_turn(dsh.start_session(), "Look.", screenshot).text
    assert not untrusted_server.requests


def test_after_uninstall_dsh_runs_as_before(harness, screenshot, dshv):
    with harness.start_dsh() as dsh:
        session = dsh.start_session()
        harness.run_turn(session, "What failed?", screenshot)
    dshv("dsh", "uninstall")
    with harness.start_dsh(provider="deepseek-official") as dsh:
        request = harness.run_turn(dsh.start_session(), "What failed?", screenshot)
        assert "4821" not in request.text and "vision" not in [tool["name"] for tool in request.body["tools"]]
        assert "Build 4821" in harness.run_turn(dsh.resume_session(session.id), "Still there?").text


def test_sandbox_does_not_follow_the_working_directory(
    harness, draw_text, project, outside_directory, fake_server, configure_channels
):
    vision_server, outside = fake_server({"query_answer": "Text."}), outside_directory
    configure_channels(primary=vision_server.make_channel_config())
    (outside / ".git").mkdir(parents=True)
    draw_text("Private 5512", outside / "private.png")
    draw_text("Nested 8841", project / "docs/nested.png")
    with harness.start_dsh() as dsh:
        session = dsh.start_session()
        assert harness.call_tool(session, "working_directory", cd=str(outside)) == (str(outside), False)
        for path in "private.png", str(outside / "private.png"):
            text, is_error = harness.call_tool(session, "vision", image_path=path, prompt="What is it?")
            assert is_error and "outside the allowed" in text
        assert not vision_server.requests and not (outside / ".dshv").exists()

        harness.call_tool(session, "working_directory", cd=str(project / "docs"))
        assert "Nested 8841" in harness.call_tool(session, "vision", image_path="nested.png", mode="ocr")[0]


def test_account_provider_is_wrapped_by_default(harness, screenshot, dsh_home):
    url = harness.server.url
    grant = {"kind": "grant", "payload": {"version": 1, "token": "test-token", "issuer": url}}
    credentials = dsh_home / ".credentials.yaml"
    credentials.write_text(json.dumps({"version": 1, "records": {"deepseek-account-platform/default": grant}}))
    credentials.chmod(0o600)
    config = {"platformOrigin": url, "inferenceOrigin": url, "allowLoopbackHttp": True}
    with harness.start_dsh({"id": "deepseek-account", "config": config}, provider="dshv-deepseek-account") as dsh:
        request = harness.run_turn(dsh.start_session(), "What failed?", screenshot)
    assert request.headers["x-dsh-auth-token"] == "test-token"
    assert "Build 4821 failed" in request.text and not request.images


def test_manifest_sizes_and_retry_after_a_context_overflow(harness, draw_text, project):
    paths = [project / f"{number}.png" for number in range(3)]
    for number, path in enumerate(paths):
        draw_text(f"Sheet {number}", path)
    rows = (
        {"id": "dshv", "config": {"manifestImages": 2, "restoredRecords": 1}},
        {"id": "compaction-basic", "config": {"retainTokens": 200}},
    )
    with harness.start_dsh(*rows) as dsh:
        session = dsh.start_session()
        harness.run_turn(session, "Read these.", *paths)
        harness.run_turn(session, "More words here. " * 850)
        overflow = ErrorResponse(400, "This model's maximum context length is 1000 tokens.")
        request = harness.run_turn(session, "More words here. " * 850, script=[overflow])
    assert harness.compactions and "Read these." not in request.text
    assert re.findall(r"attachment_id=(\w+)", get_manifest(request.text)) == [get_short_id(path) for path in paths[1:]]
    assert [record["imageDigests"][0][:12] for record in parse_records(request.text)] == [get_short_id(paths[2])]


@pytest.mark.parametrize(("repaired_upstreams", "expected_type"), [([], "text"), (["other"], "reasoning")])
def test_stream_repair(harness, fake_server, monkeypatch, repaired_upstreams, expected_type):
    server = fake_server(ModelResponse("I will check the directory.", tool_call=("working_directory", {})), "Done.")
    rows = create_openai_rows(server, monkeypatch, repairStreams=repaired_upstreams)
    with harness.start_dsh(*rows, provider="dshv-other", model="m1") as dsh:
        result = dsh.start_session().run("Where are you?")
    messages = [event["data"]["message"] for event in result.events if event["type"] == "assistant/message"]
    expected_types = [[expected_type, "tool-call"], ["text"]]
    assert [[block["type"] for block in message["content"]] for message in messages] == expected_types
    replay_states = [message["source"]["replayState"] for message in messages]
    assert [[block["type"] for block in state["blocks"]] for state in replay_states] == expected_types
    assert (messages[0]["content"][0]["text"], result.final_response) == ("I will check the directory.", "Done.")
