import json
import shutil
import subprocess
from pathlib import Path

import pytest

from dsh_vision.store import Cache, Store
from tests.store.helpers import make_record


@pytest.fixture
def saved(project, home):
    cache = Cache(Store(), pytest.fail)
    return [
        cache.save_record(make_record(f"行 {number} \x1b[2J\x9b [bold]保存", path=f"shot{number}.png"))
        for number in range(14)
    ]


def test_init_and_path(dshv, project, home):
    inner = project / "inner"
    inner.mkdir()
    assert dshv("cache", "path", cwd=inner).stdout == f"{project / '.dshv' / 'evidence.db'}\n"
    assert dshv("cache", "init", cwd=inner).stdout == f"{inner / '.dshv' / 'evidence.db'}\n"
    assert Store(inner).path.is_relative_to(inner)
    dshv("cache", "init", cwd=home, code=2)


def test_list_search_show_manifest_and_stats(dshv, saved):
    listing = dshv("cache", "list", "-n", 2)
    assert [line[:12] for line in listing.stdout.splitlines()] == [saved[13].id[:12], saved[12].id[:12]]
    matches = dshv("cache", "search", "保存", "shot7").stdout
    assert matches.startswith(saved[7].id[:12]) and matches.count("\n") == 1
    shown = dshv("cache", "show", saved[0].id[:10]).stdout
    assert "行 0 \\x1b[2J\\x9b [bold]保存" in shown
    manifest = dshv("cache", "manifest").stdout
    assert [line[5:17] for line in manifest.splitlines()[2:]] == [item.id[:12] for item in saved[2:]]
    as_json = dshv("cache", "show", saved[0].id, "--json").stdout
    assert json.loads(as_json)["base_evidence"]["ocr"] == saved[0].base_evidence.ocr
    assert not {"\x1b", "\x9b"} & set(listing.stdout + matches + shown + manifest + as_json)
    assert json.loads(dshv("cache", "stats", "--json").stdout)["records"] == 14
    dshv("cache", "show", "zz", code=3)


def test_export_and_import(dshv, saved):
    dshv("cache", "export", "all.jsonl")
    dshv("cache", "export", "all.jsonl", code=3)
    other = {"DSHV_DB": "other.db"}
    result = dshv("cache", "import", "-", "absent", stdin=b"oops\n" + Path("all.jsonl").read_bytes(), env=other, code=3)
    assert "Imported 14 records" in result.stdout
    assert "stdin, line 1" in result.stderr and "Cannot read absent" in result.stderr
    assert dshv("cache", "export", env=other).stdout == dshv("cache", "export").stdout


def test_forget_prune_and_clear(dshv, saved):
    assert dshv("cache", "forget", saved[0].id[:12], "--record-only").stdout == "Forgot 1 record.\n"
    assert dshv("cache", "prune", "--older-than", "1d").stdout == "Forgot 0 records.\n"
    dshv("cache", "prune", "--older-than", "30", code=2)
    dshv("cache", "clear", code=2)
    dshv("cache", "clear", stdin="n\n", code=2)
    assert dshv("cache", "clear", stdin="y\n").stdout == "Forgot 13 records.\n"


def test_forget_asks_before_deleting_an_unnamed_model_answer(dshv, saved):
    Cache(Store(), pytest.fail).save_record(make_record(channel="mine", query_answer="a cat"))
    refused = dshv("cache", "forget", saved[0].id, code=2)
    assert "Forget 15 records, including 1 with a model's answer?" in refused.stderr
    dshv("cache", "forget", saved[0].images[0].sha256, "--record-only", code=2)
    assert Store().get_stats().records == 15
    assert dshv("cache", "forget", saved[0].id, stdin="y\n").stdout == "Forgot 15 records.\n"


def test_search_without_a_match_suggests_words(dshv, saved):
    assert dshv("cache", "search", "boold").stderr == "dshv: No record matches. Nearest words: bold\n"


def test_corrupt_store_exits_with_5(dshv, saved):
    Store().path.write_bytes(b"damaged" * 100)
    assert "corrupt" in dshv("cache", "list", code=5).stderr


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 shell")
def test_the_sql_recipes_run_in_the_plain_shell(saved):
    page = (Path(__file__).parents[2] / "docs" / "evidence.md").read_text(encoding="utf-8")
    recipes = page.partition("```sql")[2].partition("```")[0]
    result = subprocess.run(["sqlite3", "-bail", Store().path], input=recipes.encode(), capture_output=True, check=True)
    assert "行 13" in result.stdout.decode()


def test_concurrent_commands_share_a_new_store(dshv_command, draw_text):
    for number in range(8):
        draw_text(f"Job {number} done", f"{number}.png")
    children = [
        subprocess.Popen([dshv_command, "ocr", f"{number}.png"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        for number in range(8)
    ]
    assert [(child.communicate()[1], child.returncode) for child in children] == [(b"", 0)] * 8
    assert {item.base_evidence.ocr for item in Store().list_records(99)} == {
        f"Job {number} done" for number in range(8)
    }


def test_killing_the_command_during_a_write(dshv, dshv_command, saved):
    lines = (json.dumps({"mode": "ocr", "query_answer": f"{number} " * 500}) for number in range(5000))
    Path("many.jsonl").write_text("\n".join(lines))
    journal = Path(f"{Store().path}-journal")
    with subprocess.Popen([dshv_command, "cache", "import", "many.jsonl"]) as child:
        while not journal.exists() and child.poll() is None:  # on a loaded machine the write can finish between polls
            pass
        child.kill()
    remaining_ids = {json.loads(line)["id"] for line in dshv("cache", "export").stdout.splitlines()}
    assert remaining_ids >= {item.id for item in saved}
