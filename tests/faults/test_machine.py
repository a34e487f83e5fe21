"""Full disks, missing permissions, broken streams and non-UTF-8 locales."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.fake_server import ModelResponse

NOT_ROOT = "--map-user=1000 --map-group=1000"
FILL_DISK = "cat /dev/zero > disk/filler 2>/dev/null"


@pytest.fixture
def run_on_small_disk(run_shell):
    Path("disk").mkdir()
    mount = "mount -t tmpfs -o size=1m tmpfs disk || exit 99"
    return lambda script, code=0: run_shell(f"{mount}; {script}", code, unshare="--map-root-user --mount")


def test_full_disk_only_warns(run_on_small_disk, screenshot):
    variables = "DSHV_DB=disk/e.db XDG_DATA_HOME=$PWD/disk/data XDG_CACHE_HOME=$PWD/disk/cache TMPDIR=$PWD/disk"
    result = run_on_small_disk(
        f"{FILL_DISK}; {variables} dshv ocr - < {screenshot} && find disk -name '.dshv-*' -o -name '*.onnx'"
    )
    assert result.stdout == "Disk is full\n"
    assert "is on a full disk" in result.stderr


def test_full_disk_preserves_existing_files_and_leaves_no_partial_file(run_on_small_disk, screenshot):
    result = run_on_small_disk(
        f"echo old > disk/crop.png; echo '# mine' > disk/c.toml; {FILL_DISK}\n"
        f"dshv region {screenshot} left --save disk/crop.png; echo $?\n"
        "dshv cache export disk/all.jsonl; echo $?\n"
        "DSHV_CONFIG=disk/c.toml dshv channel add ollama; echo $?\n"
        "cat disk/crop.png disk/c.toml; ls -A disk | grep -v lock"
    )
    assert result.stdout.splitlines() == ["3", "3", "5", "old", "# mine", "c.toml", "crop.png", "filler"]
    assert result.stderr.count("No space left on device") == 3


def test_a_read_only_store_still_gives_hits_and_results(run_shell, screenshot, draw_text):
    draw_text("Another", "new.png")
    script = f"dshv ocr {screenshot}; chmod -R a-w .dshv ~; dshv ocr --json {screenshot}\n"
    script += "dshv ocr new.png && dshv cache clear --yes"
    result = run_shell(script, 5, unshare=NOT_ROOT)
    assert '"cache_hit":true' in result.stdout and result.stdout.endswith("Another\n")
    assert result.stderr.count("readonly database") == 2


def test_permission_errors_name_the_file(run_shell, screenshot):
    script = f"mkdir .dshv in; cp {screenshot} in/a.png; cp {screenshot} in/b.png; chmod 0 .dshv in/a.png; dshv ocr in"
    result = run_shell(script, 3, unshare=NOT_ROOT)
    assert "Disk is full" in result.stdout
    assert "a.png: Permission denied" in result.stderr and "cannot be used: Permission denied" in result.stderr


@pytest.mark.parametrize("version", [2, 4])
def test_nothing_is_added_to_a_store_that_git_tracks(run_shell, screenshot, draw_text, version):
    draw_text("My password", "secret.png")
    track = f"git init -q; dshv ocr {screenshot}; git add -f .dshv; git update-index --index-version {version}"
    result = run_shell(f"{track}; dshv ocr secret.png && git diff --exit-code")
    assert result.stdout.endswith("My password\n")
    remedy = result.stderr.partition("To untrack it: ")[2]
    assert "secret.png" in run_shell(f"{remedy}dshv ocr secret.png; dshv cache search password").stdout


@pytest.mark.parametrize("command", ["ocr shot.png", "cache path", "--version", "--help"])
def test_unwritable_stdout_exits_with_5(run_shell, screenshot, command):
    assert "Cannot write the output: No space left" in run_shell(f"dshv {command} > /dev/full", 5).stderr


@pytest.mark.parametrize("command", ["ocr shot.png", "compare shot.png shot.png --check", "cache path"])
def test_closed_pipe_exits_with_141(dshv_command, screenshot, command):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([dshv_command, *command.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize("streams", ["2>/dev/full", "2>&- <&-"])
def test_broken_stderr_does_not_affect_stdout(run_shell, screenshot, streams):
    assert run_shell(f"dshv ocr gone.png {screenshot} {streams}", 3).stdout == "==> shot.png <==\nDisk is full\n"


def test_deleted_working_directory(run_shell, screenshot, project):
    result = run_shell(f"mkdir a; cd a; rmdir ../a; dshv ocr {project / screenshot} && dshv cache init", 5)
    assert result.stdout == "Disk is full\n" and "working directory no longer exists" in result.stderr


@pytest.fixture(params=["C", "zh_CN.GBK"])
def encoding(request, tmp_path, monkeypatch):
    """Set the locale, and return the encoding of command-line arguments in it."""
    monkeypatch.setenv("LC_ALL", request.param)
    monkeypatch.delenv("PYTHONUTF8", raising=False)
    if request.param == "C":
        return "utf-8"
    build = ["localedef", "-i", "POSIX", "-f", "GBK", tmp_path / request.param]
    if shutil.which("localedef"):
        subprocess.run(build, capture_output=True)
    if not (tmp_path / request.param / "LC_CTYPE").exists():
        pytest.skip("needs the locales package")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    return "gbk"


def test_chinese_and_spaces_in_paths_and_arguments(dshv, encoding, monkeypatch):
    def encode_argument(text):
        return os.fsdecode(text.encode(encoding))

    directory = Path(encode_argument("我的 项目")).absolute()
    (directory / ".git").mkdir(parents=True)
    monkeypatch.setenv("XDG_DATA_HOME", str(directory / encode_argument("数 据")))
    monkeypatch.chdir(directory)
    shutil.copy(Path(__file__).parents[2] / "docs/sample.png", encode_argument("截 图.png"))
    result = dshv(
        "region", encode_argument("截 图.png"), encode_argument("上传失败"), "--save", encode_argument("局 部.png")
    )
    assert result.stdout.startswith("上传失败\tat ")
    assert [line.split()[1] for line in result.stderr.splitlines()] == ["colours:"]
    assert Path(encode_argument("局 部.png")).exists()
    assert "截 图.png" in dshv("cache", "search", encode_argument("上传")).stdout


@pytest.mark.parametrize("options", ["", "--no-cache"])
def test_suggested_command_for_low_confidence_text_runs(run_shell, draw_text, fake_server, configure_channels, options):
    from PIL import ImageFilter

    name = "it's $weak.png"
    draw_text("Illegible scrawl of minims", size=14).filter(ImageFilter.GaussianBlur(2)).save(name)
    configure_channels(mine=fake_server(ModelResponse("a reading")).make_channel_config())
    advice = run_shell(f"dshv ocr {options} {shlex.quote(name)}").stderr.partition("read it: ")[2]
    assert "a reading" in run_shell(advice).stdout
