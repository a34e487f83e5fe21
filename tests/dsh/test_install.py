import tomllib

import pytest
import yaml

from dsh_vision.dsh.installer import install_plugin, uninstall_plugin

PLUGIN_ROW = {"insert": [{"id": "dshv", "name": "dshv-dsh-plugin"}]}
LIMITS = {"normalizedImageMaxPixels": "64000000", "normalizedImageMaxBytes": "20971520"}
COMMENTED = "# 我的 rows\n- id: a  # why\n  disabled: !!js '!ctx.get(\"x\")'\n\n# the end\n"


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def load_rows(path):
    return yaml.load(path.read_bytes(), yaml.BaseLoader)


def test_commands_report_their_changes_and_uninstall_reverts_them(dshv, dsh_home):
    output = dshv("dsh", "install", env={"PATH": ""}).stdout
    assert f"Changed {dsh_home / 'cordis.patch.yml'}" in output and "normalizedImageMaxPixels" in output
    assert load_rows(dsh_home / "cordis.patch.yml") == [PLUGIN_ROW, {"id": "attachment-local", "config": LIMITS}]
    assert "up to date" in dshv("dsh", "install").stdout
    assert dshv("dsh", "uninstall").stdout.count("Removed") == 2
    assert not list(dsh_home.iterdir())
    assert "is not in" in dshv("dsh", "uninstall").stdout


@pytest.mark.parametrize(
    "text",
    [
        COMMENTED,
        "\ufeff" + COMMENTED.replace("\n", "\r\n"),
        "# Yours.\n[]\n",
        "---\n  - id: a\n    text: |\n      # no comment\n...\n",
        "- id: a",
        '[\n  {"id": "a"}\n]\n',
    ],
)
def test_uninstall_restores_the_file_byte_for_byte(dsh_home, text):
    patch = write_file(dsh_home / "cordis.patch.yml", text)
    user_rows = load_rows(patch)
    assert list(install_plugin(dsh_home)) and not list(install_plugin(dsh_home))
    assert load_rows(patch)[0] == PLUGIN_ROW and load_rows(patch)[2:] == user_rows
    list(uninstall_plugin(dsh_home))
    assert patch.read_bytes() == text.encode()


@pytest.mark.parametrize("relative_path", ["cordis.patch.yml", "profiles/web/cordis.patch.yml"])
@pytest.mark.parametrize("config", ["\n    # mine\n    KEY: 5", " {KEY: 5}"])
@pytest.mark.parametrize("key", ["maxImagesPerMessage", "normalizedImageMaxPixels"])
def test_user_image_settings_are_preserved(dsh_home, relative_path, config, key):
    patch = write_file(dsh_home / relative_path, f"- id: attachment-local\n  config:{config.replace('KEY', key)}\n")
    user_rows = load_rows(patch)
    assert list(install_plugin(dsh_home)) and not list(install_plugin(dsh_home))
    applied = [row for path in (patch, dsh_home / "cordis.patch.yml") for row in load_rows(path) if "config" in row]
    assert applied[-1]["config"] == LIMITS | {key: "5"}
    list(uninstall_plugin(dsh_home))
    assert load_rows(patch) == user_rows


def test_uninstall_keeps_later_rows_and_resets_the_default_model(dsh_home):
    list(install_plugin(dsh_home))
    patch = dsh_home / "cordis.patch.yml"
    write_file(patch, patch.read_text() + "- id: later\n")
    settings = write_file(dsh_home / "settings.yaml", "agent-default-model:\n  provider: dshv  # mine\n  model: m\n")
    profile = write_file(
        dsh_home / "profiles/web/cordis.patch.yml", "- {id: agent-default-model, config: {provider: 'dshv-x'}}\n"
    )
    list(uninstall_plugin(dsh_home))
    assert patch.read_text() == "- id: later\n"
    assert settings.read_text() == "agent-default-model:\n  provider: deepseek-official  # mine\n  model: m\n"
    assert load_rows(profile)[0]["config"] == {"provider": "x"}


@pytest.mark.parametrize(
    ("text", "expected_error"), [("- a: [\n", "not valid YAML at line 2"), ("a: 1\n", "not a list of rows")]
)
def test_invalid_file_is_reported_and_nothing_changes(dshv, dsh_home, text, expected_error):
    patch = write_file(dsh_home / "cordis.patch.yml", text)
    assert expected_error in dshv("dsh", "install", code=5).stderr
    assert list(dsh_home.iterdir()) == [patch] and patch.read_text() == text


@pytest.mark.parametrize(
    "credentials", ["DEEPSEEK_API_KEY: sk-held\n", "version: 1\nrefs:\n  DEEPSEEK_API_KEY: sk-held\n"]
)
def test_deepseek_is_configured_only_with_consent(dshv, dsh_home, config_file, credentials):
    write_file(dsh_home / ".credentials.yaml", credentials)
    assert "--deepseek" in dshv("dsh", "install", stdin="y\n").stderr
    assert not config_file.exists()
    result = dshv("dsh", "install", "--deepseek")
    assert tomllib.loads(config_file.read_text()) == {
        "order": ["deepseek"],
        "channels": {"deepseek": {"key": "sk-held"}},
    }
    assert "sk-held" not in result.stdout + result.stderr


def test_gateway_key_is_sent_only_to_the_gateway(dshv, fake_server, screenshot):
    gateway = fake_server({"query_answer": "A build."})
    assert "holds no" in dshv("dsh", "install", "--deepseek", code=5).stderr
    dshv(
        "dsh",
        "install",
        "--deepseek",
        env={"DEEPSEEK_API_KEY": "sk-held", "DEEPSEEK_BASE_URL": f"{gateway.url}/anthropic"},
    )
    assert dshv("glance", screenshot, "-p", "What?").stdout == "A build.\n"
    assert gateway.requests[0].headers["Authorization"] == "Bearer sk-held"


def test_doubao_is_offered_only_without_a_channel(dshv, configure_channels, fake_server):
    assert "dshv bridge login" in dshv("dsh", "install").stderr
    configure_channels(primary=fake_server().make_channel_config())
    assert "Doubao" not in dshv("dsh", "install").stderr
