"""`dshv channel` and `dshv doctor`, through the installed command."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import tomllib

import pytest
from PIL import Image

from tests.channels.helpers import KEY, write_script
from tests.fake_server import DISCONNECT, STALL, ErrorResponse, ModelResponse

requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture
def read_config(config_file):
    return lambda: tomllib.loads(config_file.read_text("utf-8"))


def test_add_preset_saves_the_key_only_on_request(dshv, read_config, config_file):
    env = {"DEEPSEEK_API_KEY": KEY}
    assert "--save-key" in dshv("channel", "add", "deepseek", env=env).stderr
    assert read_config() == {"order": ["deepseek"]}
    result = dshv("channel", "add", "deepseek", "--save-key", env=env)
    assert read_config() == {"order": ["deepseek"], "channels": {"deepseek": {"key": KEY}}}
    assert os.name != "posix" or config_file.stat().st_mode & 0o777 == 0o600
    listed = dshv("channel", "list")
    assert listed.stdout.split() == ["deepseek", "openai", "deepseek-flash", "api.deepseek.com", "auto", "ready"]
    assert KEY not in result.stdout + result.stderr + listed.stderr


@requires_posix
@pytest.mark.parametrize(("input_bytes", "is_key_saved"), [(b"\n", True), (b"n\n", False)])
def test_terminal_prompts_to_save_the_key(dshv_command, config_file, input_bytes, is_key_saved):
    master_fd, slave_fd = os.openpty()
    os.write(master_fd, input_bytes)
    env = os.environ | {"DEEPSEEK_API_KEY": KEY}
    subprocess.run([dshv_command, "channel", "add", "deepseek"], stdin=slave_fd, env=env, check=True, timeout=60)
    os.close(master_fd)
    os.close(slave_fd)
    assert (KEY in config_file.read_text()) == is_key_saved


def test_edits_preserve_comments_and_line_endings(dshv, config_file, read_config):
    text = "# 我的\nkeep_images_mb = 7 # small\n\n[channels.a]\npreset = 'ollama'\n"
    text += "\n# about b\n[channels.b]\npreset = 'ark'\n"
    config_file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    dshv("channel", "add", "b", "--key-stdin", "--set", "timeout=30", "--set", "headers={X-A='1'}", stdin=KEY + "\r\n")
    dshv("channel", "add", "c", "--base-url", "http://127.0.0.1:1/v1", "--set", "model=7", "--first")
    dshv("channel", "remove", "a")
    assert read_config() == {
        "keep_images_mb": 7,
        "order": ["c", "b"],
        "channels": {
            "b": {"preset": "ark", "key": KEY, "timeout": 30, "headers": {"X-A": "1"}},
            "c": {"type": "openai", "base_url": "http://127.0.0.1:1/v1", "model": "7"},
        },
    }
    assert all(f"{comment}\r\n".encode() in config_file.read_bytes() for comment in ("# 我的", "# small", "# about b"))


def test_unsafe_edit_is_rejected(dshv, config_file):
    text = "channels.a.preset = 'ark'\nchannels.a.model = 'm'\n"
    config_file.write_text(text)
    assert "[channels.NAME]" in dshv("channel", "add", "b", "--preset", "ollama", code=5).stderr
    assert config_file.read_text() == text


def test_key_is_bound_to_its_base_url(dshv, read_config):
    dshv("channel", "add", "openai", env={"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "https://gateway.invalid/v1"})
    assert read_config()["channels"]["openai"] == {
        "base_url": "https://gateway.invalid/v1",
        "key_env": "OPENAI_API_KEY",
    }
    dshv("channel", "add", "ark", "--key-stdin", stdin=KEY)
    dshv("channel", "add", "ark", "--base-url", "https://other.invalid")
    assert "key" not in read_config()["channels"]["ark"]


@pytest.mark.parametrize(
    ("args", "code", "expected_message"),
    [
        (["add", "deepsek"], 2, "deepseek"),
        (["add", "local"], 2, "cannot be named"),
        (["add", "ark", "--set", f"key={KEY}"], 2, "--key-stdin"),
        (["add", "ark", "--key-env", KEY], 2, "--key-stdin"),
        (["add", "ark", "--save-key"], 2, "No key"),
        (["add", "ark", "--set", "timeout=soon"], 5, "timeout"),
        (["add", "me", "--exe", "dshv"], 5, "its own channel"),
        (["add", "aicode"], 5, "suspended"),
        (["remove", "ark"], 2, "not in the config"),
        (["import"], 5, "dsh-vision.json"),
        (["test"], 4, "dshv channel add"),
    ],
)
def test_invalid_arguments_write_nothing(dshv, config_file, args, code, expected_message):
    stderr = dshv("channel", *args, code=code).stderr
    assert expected_message in stderr
    assert KEY not in stderr
    assert not config_file.exists()


def test_aicode_reads_oauth_files(dshv, project, read_config):
    (project / "client.json").write_text(json.dumps({"installed": {"client_id": "i", "client_secret": "s"}}))
    (project / "token.json").write_text(json.dumps([{"refreshToken": "r"}]))
    assert (
        "Google's terms" in dshv("channel", "add", "aicode", "--oauth", "client.json", "--oauth", "token.json").stderr
    )
    assert read_config()["channels"]["aicode"] == {"client_id": "i", "client_secret": "s", "refresh_token": "r"}


@requires_posix
def test_import(dshv, home, read_config):
    exe = write_script(home / "claude", "")
    plugin = {
        "defaultChannel": "cockpit",
        "genlangKey": KEY,
        "cockpitKey": "c",
        "cockpitBaseUrl": "http://127.0.0.1:1/",
        "antigravityWorkspace": "/w",
        "antigravityProjectId": "p",
        "antigravityBrainDir": "/h/.gemini/antigravity/brain",
        "oauthAccount": str(home / "missing.json"),
        "ideCli": {"enabled": True, "exe": exe},
        "allowedImageDirs": ["/shots"],
        "cacheMax": 64,
    }
    (home / ".dsh").mkdir()
    (home / ".dsh/dsh-vision.json").write_text(json.dumps(plugin), "utf-8-sig")
    for _ in "first", "again":
        result = dshv("channel", "import")
        assert KEY not in result.stdout + result.stderr
        assert read_config() == {
            "order": ["cockpit", "genlang"],
            "allowed_image_dirs": ["/shots"],
            "channels": {
                "cockpit": {"key": "c", "base_url": "http://127.0.0.1:1/v1"},
                "antigravity": {"workspace": "/w", "project": "p", "app_dir": "/h/.gemini/antigravity"},
                "genlang": {"key": KEY},
                "ide": {"preset": "claude", "exe": exe},
            },
        }


def test_import_keeps_doubao_first(dshv, home, read_config):
    (home / "plugin.json").write_text(json.dumps({"defaultChannel": "web", "genlangKey": KEY}))
    assert "dshv bridge run" in dshv("channel", "import", home / "plugin.json").stderr
    assert read_config() == {"order": ["web", "genlang"], "channels": {"genlang": {"key": KEY}}}


PLUGIN_PATCH = """
- insert:
    - {id: vision, name: another-plugin, config: {genlangKey: unrelated}}
    - id: vision
      name: dsh-vision
      config:
        defaultModel: gemini-4-pro
        genlangKey: !!js process.env.MY_GEMINI_KEY
        cockpitKey: from-yaml
        cockpitBaseUrl: !!js getUrl()
        webChannel: {queuePort: 9400, timeoutMs: 90000}
        visionUpstreams: [deepseek, ollama]
        curlPath: /mnt/d/tools/curl.exe
        oauthAccount: account.json
        oauthClientId: i
        oauthClientSecret: s
- {id: other, disabled: !!js "!process.env.OTHER"}
"""


@pytest.mark.parametrize("patch_directory", [".dsh", ".dsh/profiles/web"])
def test_import_reads_the_cordis_patch_and_json_overrides(
    dshv, home, project, read_config, config_file, patch_directory
):
    (home / patch_directory).mkdir(parents=True)
    (home / patch_directory / "cordis.patch.yml").write_text(PLUGIN_PATCH, "utf-8-sig", newline="\r\n")
    (home / ".dsh/dsh-vision.json").write_text(json.dumps({"cockpitKey": KEY}))
    (project / "account.json").write_text(json.dumps([{"refresh_token": "r"}]))
    config_file.write_text("[channels.own]\npreset = 'ollama'\n")
    result = dshv("channel", "import")
    model = {"model": "gemini-4-pro"}
    assert read_config() == {
        "order": ["web", "genlang", "cockpit"],
        "curl_path": "/mnt/d/tools/curl.exe",
        "channels": {
            "own": {"preset": "ollama"},
            "web": {"timeout": 90},
            "genlang": {"key_env": "MY_GEMINI_KEY"} | model,
            "cockpit": {"key": KEY} | model,
            "aicode": {"client_id": "i", "client_secret": "s", "refresh_token": "r"} | model,
        },
    }
    notes = " ".join(result.stderr.split())
    for expected in "--port 9400", "upstreams: [deepseek-official, ollama]", "cockpitBaseUrl", "suspended":
        assert expected in notes
    assert KEY not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"- id: vision\n  config: {{genlangKey: {KEY}: [", "not valid YAML at line 2"),
        ("- {id: vision, config: {webChannel: 3}}", "webChannel"),
        ("- {id: other, config: {}}", "no dsh-vision settings found"),
    ],
)
def test_import_rejects_an_invalid_patch(dshv, project, config_file, content, expected):
    (project / "patch.yaml").write_text(content)
    stderr = dshv("channel", "import", "patch.yaml", code=5).stderr
    assert expected in stderr
    assert KEY not in stderr
    assert not config_file.exists()


def test_probe_detects_a_model_that_ignores_images(dshv, fake_server, configure_channels):
    def read_number(request):
        assert not any(letter.isdigit() for letter in request.text)
        Image.open(io.BytesIO(request.images[0])).save("seen.png")
        return dshv("ocr", "seen.png").stdout

    configure_channels(
        sharp=fake_server(read_number).make_channel_config(),
        blind=fake_server('{"number": "1000"}').make_channel_config(),
    )
    result = dshv("channel", "test", code=4)
    assert result.stdout.startswith("sharp: ok, served-model read the image")
    assert "blind: invalid reply: the model did not read the image" in result.stderr


@pytest.mark.parametrize("protocol", ["openai", "genlang", "anthropic", "aicode"])
def test_glance_falls_back_on_every_fault_and_stores_no_key(
    dshv, fake_server, configure_channels, draw_text, project, home, protocol
):
    faults = {
        "refused": ErrorResponse(401, f"bad key {KEY}"),
        "limited": ErrorResponse(429, KEY, headers={"Retry-After": "30"}),
        "down": ErrorResponse(503, KEY),
        "stalled": STALL,
        "dropped": DISCONNECT,
        "error_in_body": ErrorResponse(500, KEY, status_in_body_only=True),
        "empty": "",
        "blocked": ModelResponse("no", finish_reason="blocked"),
        "thinking": ModelResponse(thinking="hmm", finish_reason="length"),
        "looping": "a cat and " * 400,
        "good": f"A sign, {KEY}",
    }
    secret = {"refresh_token" if protocol == "aicode" else "key": KEY}
    channel_configs = {
        name: fake_server(response).make_channel_config(protocol, **secret) for name, response in faults.items()
    }
    configure_channels(**channel_configs | {"stalled": channel_configs["stalled"] | {"timeout": 0.2}})
    draw_text("Open", "sign.png")
    result = dshv("glance", "sign.png", "-p", "What is it?", "--detail", "fast", "--json")
    record = json.loads(result.stdout)
    assert (record["channel"], record["query_answer"]) == ("good", "A sign, [redacted]")
    assert [attempt["channel"] for attempt in record["attempts"]] == list(faults)
    named = dshv("glance", "sign.png", "-p", "And now?", "--channel", "refused", "--json", code=4)
    assert [attempt["channel"] for attempt in json.loads(named.stdout)["attempts"]] == ["refused"]
    assert KEY not in result.stdout + result.stderr + named.stdout + named.stderr
    assert sqlite3.connect(".dshv/evidence.db").execute("select count(*) from evidence").fetchone()[0]
    written = [
        path for path in (*project.rglob("*"), *home.rglob("*")) if path.is_file() and path.name != "config.toml"
    ]
    assert not [path for path in written if KEY.encode() in path.read_bytes()]


def test_doctor_with_no_config_suggests_a_key_that_it_finds(dshv, project, config_file):
    report = dshv("doctor", env={"ARK_API_KEY": KEY}).stdout
    assert "ok   ocr" in report
    assert "dshv channel add ark" in report
    assert not config_file.exists()
    assert not (project / ".dshv").exists()


def test_doctor_names_each_fault_and_sends_nothing(dshv, fake_server, configure_channels, project):
    server = fake_server()
    configure_channels(
        good=server.make_channel_config(key=KEY),
        keyless=server.make_channel_config(key_env="MY_KEY"),
        typo=server.make_channel_config(modle="m"),
    )
    (project / ".dshv").mkdir()
    (project / ".dshv/evidence.db").write_text("not a database" * 100)
    report = dshv("doctor", "--json", code=5).stdout
    failures = [finding for finding in map(json.loads, report.splitlines()) if finding["status"] == "fail"]
    for finding, named in zip(failures, ["evidence.db", "MY_KEY", "modle"], strict=True):
        assert named in finding["text"]
        assert finding["remedy"]
    assert KEY not in report
    assert not server.requests


def test_doctor_continues_after_an_invalid_config(dshv, config_file):
    config_file.write_text("ordr = []")
    report = dshv("doctor", code=5).stdout
    assert "ordr" in report
    assert "ok   store" in report
