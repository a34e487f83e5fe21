"""The scripts in completions/, in the real shells."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from dsh_vision.store import Cache, Store
from tests.store.helpers import make_record
from tests.waiting import WAIT_TIMEOUT_SECONDS

SCRIPTS = Path(__file__).parents[2] / "completions"


@pytest.fixture
def expected_completions(dshv_command, configure_channels, monkeypatch):
    """Map each typed command line to the expected completion of its last word."""
    monkeypatch.setenv("PATH", f"{Path(dshv_command).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    configure_channels(mine={"type": "ide", "exe": "absent"})
    Path("picture.png").touch()
    saved = Cache(Store(), pytest.fail).save_record(make_record("Hello")).id[:12]
    return {
        "dshv gla": "glance",
        "dshv cache pru": "prune",
        "dshv ocr --clip": "--clipboard",
        "dshv ocr --format mark": "markdown",
        "dshv ocr --detail=de": "--detail=deep",
        "dshv glance -p 'What is it?' --channel mi": "mine",
        "dshv channel add deeps": "deepseek",
        "dshv channel remove ": "mine",
        "dshv ocr @": f"@{saved}",
        f"dshv compare picture.png @{saved[:3]}": f"@{saved}",
        "dshv cache show ": saved,
        "dshv ocr pict": "picture.png",
    }


def require_shell(shell):
    if not shutil.which(shell) or (os.name == "nt" and shell != "pwsh"):
        pytest.skip(f"needs {shell}")


def get_output(*command):
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", check=True, timeout=WAIT_TIMEOUT_SECONDS
    ).stdout


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", f"source '{SCRIPTS}/dshv.bash'"),
        ("zsh -f", f"bindkey -e; fpath=('{SCRIPTS}' $fpath); autoload -Uz compinit; compinit -u"),
        ("zsh -f", 'bindkey -e; eval "$(dshv completion zsh)"'),
    ],
    ids=["bash", "zsh-autoloaded", "zsh-evaluated"],
)
def test_tab_completes_in_bash_and_zsh(expected_completions, shell, setup):
    if "eval" in setup:  # the same script as in the file, so only its loading needs a test
        expected_completions = {"dshv gla": "glance"}
    require_shell(shell.split()[0])
    import pexpect

    with pexpect.spawn(shell, encoding="utf-8", dimensions=(24, 300), timeout=WAIT_TIMEOUT_SECONDS) as terminal:
        terminal.sendline(f"{setup}; last() {{ printf '<%s>\\n' \"${{@: -1}}\"; }}; last ready")
        terminal.expect("<ready>")
        for typed, word in expected_completions.items():
            terminal.sendline(f"{typed}\t\x01last ")  # Ctrl-A goes to the start of the line
            terminal.expect(r"<([^<>%]*)>\r")
            assert terminal.match[1] == word
        terminal.sendline("exit")  # pexpect would otherwise wait half a second
        terminal.expect(pexpect.EOF)
        terminal.wait()


def test_fish(expected_completions):
    require_shell("fish")
    for typed, word in expected_completions.items():
        output = get_output("fish", "-N", "-c", "source $argv[1]; complete -C $argv[2]", SCRIPTS / "dshv.fish", typed)
        assert [line.partition("\t")[0] for line in output.splitlines()] == [word]


def test_powershell(expected_completions):
    require_shell("pwsh")
    lines = [typed.replace("@", "'@").replace("'", "''") for typed in expected_completions]
    script = f". '{SCRIPTS / 'dshv.ps1'}'\n" + "\n".join(
        f"(TabExpansion2 '{line}' '{line}'.Length).CompletionMatches.CompletionText" for line in lines
    )
    Path("try.ps1").write_text(script, "utf-8")
    output = get_output("pwsh", "-NoProfile", "-File", "try.ps1").replace(f".{os.sep}", "").split()
    assert output == [f"'{word}'" if word.startswith("@") else word for word in expected_completions.values()]


def test_completion_ignores_invalid_config_and_creates_no_store(dshv, config_file, project):
    config_file.write_text("not TOML")
    for words in "dshv\nocr\n--channel\nd\n", "dshv\nocr\n@\n", "dshv\nabsent\nx\n":
        result = dshv("completion", "--suggest", stdin=words)
        assert result.stdout == result.stderr == ""
    assert not (project / ".dshv").exists()
