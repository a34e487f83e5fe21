import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

import pytest
from PIL import Image

from tests.waiting import WAIT_TIMEOUT_SECONDS

SAMPLE = Path(__file__).parents[2] / "docs/sample.png"
SLOW_MODULES = {"numpy", "PIL", "cv2", "onnxruntime", "httpx", "rich", "pypdfium2", "tomllib", "pydantic"}
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX pipes, signals and terminals")


@pytest.fixture
def shot(draw_text):
    draw_text("Hello world", "shot.png")
    return Path("shot.png")


@pytest.fixture
def pdf(draw_text):
    draw_text("First page").save("two.pdf", save_all=True, append_images=[draw_text("Second page")], resolution=200)
    return "two.pdf"


def parse_records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def get_stored_texts():
    with closing(sqlite3.connect(".dshv/evidence.db")) as db:
        return [text for (text,) in db.execute("SELECT ocr FROM evidence")]


def get_imported_modules(dshv, *args):
    lines = dshv(*args, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_sample_matches_the_readme_in_any_locale(dshv):
    text = dshv("ocr", SAMPLE, env={"PYTHONIOENCODING": "gbk", "LC_ALL": "C"}).stdout
    assert "上传失败" in text
    output = (SAMPLE.parents[1] / "README.md").read_text("utf-8").split("```text\n")[2].split("```")[0]
    assert text.replace("\n\n", "\n") == output.replace("\n\n", "\n")


def test_cached_record_is_printed_in_each_format_with_the_new_name(dshv, shot):
    result = dshv("ocr", "--channel", "local", shot)
    assert (result.stdout, result.stderr) == ("Hello world\n", "")
    shutil.copy(shot, "副 本.png")
    (hit,) = parse_records(dshv("ocr", "--json", "副 本.png"))
    assert list(hit)[:3] == ["complexity", "base_evidence", "query_answer"]
    assert (hit["cache_hit"], hit["images"][0]["path"]) == (True, "副 本.png")
    assert dshv("ocr", "--format", "markdown", shot).stdout == hit["measured"]["markdown"].rstrip("\n") + "\n"
    header, row = (line.split("\t") for line in dshv("ocr", "--format", "tsv", shot).stdout.splitlines())
    assert header == ["path", "page", "left", "top", "right", "bottom", "confidence", "text"]
    assert row[:6] + row[7:] == ["shot.png", "1", *map(str, hit["measured"]["lines"][0]["box"]), "Hello world"]
    assert get_stored_texts() == ["Hello world"]


def test_no_cache_skips_the_store_and_refresh_recomputes(dshv, shot):
    assert "dsh_vision.store" not in get_imported_modules(dshv, "ocr", "--no-cache", shot)
    assert not Path(".dshv").exists()
    _, fresh, hit = (parse_records(dshv("ocr", "--json", *flags, shot))[0] for flags in ([], ["--refresh"], []))
    assert (fresh["cache_hit"], hit["cache_hit"], hit["id"]) == (False, True, fresh["id"])


def test_every_page_is_read_and_a_cache_hit_imports_no_slow_module(dshv, pdf):
    expected = "==> two.pdf (page 1 of 2) <==\nFirst page\n\n==> two.pdf (page 2 of 2) <==\nSecond page\n"
    assert dshv("ocr", pdf).stdout == expected
    loaded = get_imported_modules(dshv, "ocr", "--format", "tsv", "--channel", "local", pdf)
    assert "dsh_vision.store" in loaded
    assert not loaded & SLOW_MODULES
    first, second = parse_records(dshv("ocr", "--json", pdf))
    assert dshv("ocr", f"@{second['id'][:8]}").stdout.splitlines()[1:] == ["Second page"]
    dshv("cache", "forget", "--record-only", first["id"])
    assert [record["cache_hit"] for record in parse_records(dshv("ocr", "--json", pdf))] == [False, True]


def test_stdin_image_can_be_read_again_by_id(dshv, shot):
    (record,) = parse_records(dshv("ocr", "--json", "-", stdin=shot.read_bytes()))
    shot.unlink()
    assert dshv("ocr", "--refresh", f"@{record['images'][0]['sha256'][:12]}").stdout == "Hello world\n"


def test_batch_continues_after_a_corrupt_file(dshv, draw_text):
    draw_text("Alpha", "shots/a.png")
    draw_text("Gamma", "shots/c/c.jpg")
    draw_text("Delta", "@2x.png")
    Path("shots/b.png").write_bytes(Path("shots/a.png").read_bytes()[:200])
    result = dshv("ocr", "--json", "shots", "@2x.png", "@ffff", code=3)
    alpha, failure, gamma, delta, unknown = parse_records(result)
    assert [record["base_evidence"]["ocr"] for record in (alpha, gamma, delta)] == ["Alpha", "Gamma", "Delta"]
    assert (Path(failure["path"]), unknown["path"]) == (Path("shots/b.png"), "@ffff")
    assert "truncated" in failure["error"]
    assert failure["error"] in result.stderr


def test_no_text_exits_0_with_a_note(dshv):
    Image.new("RGB", (80, 80), "teal").save("blank.gif", append_images=[Image.new("RGB", (80, 80))], save_all=True)
    result = dshv("ocr", "blank.gif")
    assert result.stdout == ""
    assert "No text" in result.stderr
    assert "first frame" in result.stderr


def test_corrupt_store_only_warns(dshv, shot):
    Path(".dshv").mkdir()
    Path(".dshv/evidence.db").write_bytes(b"not a database" * 100)
    result = dshv("ocr", shot)
    assert result.stdout == "Hello world\n"
    assert "is corrupt" in result.stderr


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["ocr"], 2, "No image"),
        (["ocr", "a.png", "--channel", "nowhere"], 2, "nowhere"),
        (["ocr", "a.png", "--format", "xml"], 2, "xml"),
        (["orc"], 2, "ocr"),
        (["ocr", "\x1b[2J.png"], 3, "\\x1b[2J.png"),
        (["ocr", "-"], 3, "empty"),
    ],
)
def test_invalid_arguments(dshv, args, code, message):
    result = dshv(*args, code=code)
    assert result.stdout == ""
    assert message in result.stderr


def test_invalid_config_exits_5(dshv, shot, config_file):
    config_file.write_text("model_dir = 'x'")
    assert "model_dir" in dshv("ocr", shot, code=5).stderr


def test_version(dshv):
    assert dshv("--version").stdout == f"dshv {version('dshv')}\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_non_unicode_file_name(dshv, shot):
    name = shot.rename(os.fsdecode("截图.png".encode("gbk")))
    (record,) = parse_records(dshv("ocr", "--json", name))
    assert [record["base_evidence"]["ocr"]] == get_stored_texts() == ["Hello world"]


@posix_only
def test_results_stream_and_sigint_exits_130(spawn, dshv_command, shot):
    process = spawn(dshv_command, "ocr", "--json", shot, "-")
    assert "Hello world" in process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=WAIT_TIMEOUT_SECONDS)[1], process.returncode) == ("", 130)


@posix_only
def test_terminal_shows_a_progress_bar(dshv_command, pdf):
    screen, terminal = os.openpty()
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([dshv_command, "ocr", pdf], stdout=subprocess.PIPE, stderr=terminal, env=env) as process:
        os.close(terminal)
        output = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                output += chunk
        os.close(screen)
        assert b"50%" in output
        assert b"\x1b" not in process.stdout.read()


def test_debug_writes_each_stage_even_for_a_cached_image(dshv, shot, pdf):
    dshv("ocr", shot)
    assert dshv("ocr", shot, "--debug", "stages").stdout == "Hello world\n"
    assert len(json.loads(Path("stages/timings.json").read_text())) > 1
    assert {Image.open(path).width for path in Path("stages").glob("*.png")} == {Image.open(shot).width}
    dshv("ocr", pdf, "--debug", "pages")
    assert sorted(path.parent.name for path in Path("pages").glob("*/timings.json")) == [
        "image-1-page-1",
        "image-1-page-2",
    ]


def test_pages_selects_pages_in_every_mode(dshv, pdf):
    assert dshv("ocr", pdf, "--pages", "2").stdout == "==> two.pdf (page 2 of 2) <==\nSecond page\n"
    for arguments in ["glance", pdf], ["region", pdf, "0,0,1,1"]:
        (record,) = parse_records(dshv(*arguments, "--pages", "2-9", "--json"))
        assert (record["base_evidence"]["ocr"], record["images"][0]["page"]) == ("Second page", 2)
    assert "no page 3" in dshv("ocr", pdf, "--pages", "3", code=3).stderr
