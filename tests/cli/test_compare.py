"""`dshv compare`, through the installed command."""

import io
import json
import os
import re
from pathlib import Path

import pytest
from PIL import Image, ImageCms, ImageDraw

from dsh_vision import DshvError, Request, run, run_one
from dsh_vision.evidence import Change
from dsh_vision.formatting.changes import format_change
from tests.images.test_document import make_display_p3_profile


@pytest.fixture(autouse=True)
def screenshots(project, draw_text):
    for name, total, clock in ("a", "48,246", "10:15"), ("b", "48,241", "10:15"), ("c", "48,241", "10:47"):
        draw_text(f"Monthly usage of the service\nTotal {total} requests\nUpdated {clock}", f"{name}.png")


def test_changes_are_listed_and_check_exits_with_1(dshv):
    output = dshv("compare", "a.png", "b.png", "--check", code=1).stdout
    assert output.startswith('text      "Total 48,246 requests" -> "Total 48,241 requests"   at ')
    record = json.loads(dshv("compare", "a.png", "b.png", "--json").stdout)
    assert (record["cache_hit"], record["measured"]["verdict"]) == (True, "different")


def test_identical_pixels_load_no_engine(dshv):
    Image.open("a.png").save("copy.bmp")
    result = dshv("compare", "a.png", "copy.bmp", "--check", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.stdout == "No changes.\n"
    assert "dsh_vision.diff.engine" in result.stderr
    assert "onnxruntime" not in result.stderr


def test_a_display_p3_copy_is_same_but_its_unconverted_values_differ(dshv):
    image = Image.open("a.png").convert("RGB")
    ImageDraw.Draw(image).rectangle((0, 0, image.width, 6), "#1f883d")
    ImageDraw.Draw(image).rectangle((0, image.height - 6, image.width, image.height), "#ff0000")
    image.save("srgb.png")
    profile = make_display_p3_profile()
    converted = ImageCms.profileToProfile(image, ImageCms.createProfile("sRGB"), io.BytesIO(profile))
    converted.save("p3.png", icc_profile=profile)
    converted.save("untagged.png", icc_profile=None)
    assert dshv("compare", "srgb.png", "p3.png", "--check").stdout == "No changes.\n"
    assert run_one(Request("compare", ["srgb.png", "untagged.png"])).measured.verdict == "different"


def test_each_image_is_compared_with_its_predecessor(dshv):
    sections = dshv("compare", "a.png", "b.png", "b.png", "c.png").stdout.split("\n\n")
    assert "48,246" in sections[0]
    assert sections[1] == "==> b.png -> b.png <==\nNo changes."
    assert "10:47" in sections[2]


@pytest.mark.parametrize("region", ["Updated", "0,0.62,1,1"])
def test_ignore(dshv, region):
    record = json.loads(dshv("compare", "a.png", "c.png", "--ignore", region, "--json").stdout)
    assert [change["after"] for change in record["measured"]["changes"]] == ["Total 48,241 requests"]


def test_ignore_is_repeatable_and_reports_unmatched_words(dshv):
    result = dshv(
        "compare", "a.png", "c.png", "--check", "--ignore", "Updated", "--ignore", "Total", "--ignore", "Zebra"
    )
    assert 'No text matches "Zebra"' in result.stderr


def test_save_numbers_the_changes_on_a_cache_hit(dshv):
    dshv("compare", "a.png", "b.png")
    assert dshv("compare", "a.png", "b.png", "--save", "diff.png").stdout.startswith("1  text")
    image = Image.open("diff.png")
    assert image.width > 2 * Image.open("a.png").width
    assert (235, 120, 0) in {color for _, color in image.getcolors(1 << 20)}


def test_bad_input(dshv):
    assert "two or more" in dshv("compare", "a.png", code=2).stderr
    assert "gone.png" in dshv("compare", "a.png", "gone.png", "--check", code=3).stderr
    assert "overwrite" in dshv("compare", "a.png", "b.png", "--save", "b.png", code=2).stderr


def test_a_model_is_asked_only_with_a_question(dshv, fake_server, configure_channels):
    server = fake_server({"query_answer": "The total fell."})
    configure_channels(mine=server.make_channel_config())
    dshv("compare", "a.png", "b.png")
    assert not server.requests
    assert dshv("compare", "a.png", "b.png", "-p", "What happened?").stdout == "The total fell.\n"
    (request,) = server.requests
    assert len(request.images) == 3
    for part in "Before", "After", "Close-up", '"Total 48,246 requests" -> "Total 48,241 requests"', "What happened?":
        assert part in request.text


def test_long_line_is_truncated_around_its_edit_and_escaped():
    start, end = "far " * 20, " away" * 20
    change = Change(kind="text", before=f"{start}1{end}", after=f'{start}"\x1b{end}', confidence=1)
    assert format_change(change).count("…") == 4
    assert '\\"\\u001b' in format_change(change)


@pytest.mark.parametrize(("suffix", "noun"), [("pdf", "page"), ("tiff", "page"), ("gif", "frame")])
def test_every_page_and_the_page_count_are_compared(project, suffix, noun):
    first, second, edited = (Image.open(f"{name}.png") for name in "abc")
    for name, pages in ("old", [second]), ("new", [edited, first]):
        first.save(f"{name}.{suffix}", save_all=True, append_images=pages)
    record = run_one(Request("compare", [f"old.{suffix}", f"new.{suffix}"], save=project / "diff.png"))
    edit, count = record.measured.changes
    assert (edit.page, edit.after) == (2, "Updated 10:47")
    assert (count.kind, count.page, count.how) == ("added", 3, f"2 {noun}s -> 3 {noun}s")
    assert record.base_evidence.uncertainty == []


def test_ignored_words_cover_their_whole_button():
    for name, x in ("old", 30), ("new", 31):
        image = Image.open("a.png").crop((0, 0, 420, 260))
        draw = ImageDraw.Draw(image)
        draw.rectangle((0, 140, 420, 260), "white")
        draw.rounded_rectangle((x, 170, x + 220, 220), 6, "#1f883d")
        draw.text((x + 110, 195), "Save changes", "white", anchor="mm", font_size=22)
        image.save(f"{name}.png")

    def get_kinds(**options):
        return [
            change.kind for change in run_one(Request("compare", ["old.png", "new.png"], **options)).measured.changes
        ]

    assert get_kinds() == ["moved"]
    assert get_kinds(ignore=["Save changes"]) == []
    assert get_kinds(ignore_kinds=["moved"]) == []
    assert get_kinds(ignore_kinds=["text"]) == ["moved"]


def test_debug_writes_each_stage(dshv, project):
    dshv("compare", "a.png", "b.png", "--debug", "stages")
    timings = {timing["stage"]: timing for timing in json.loads((project / "stages/timings.json").read_text())}
    assert timings["segment_pair"]["counts"]["elements"] > 0
    for stage in "segment_pair", "align_elements", "classify_changes", "find_residual_changes", "group_changes":
        (path,) = project.glob(f"stages/*-{stage}.png")
        assert Image.open(path).width == 2 * Image.open("b.png").width
        assert timings[stage]["milliseconds"] >= 0


@pytest.fixture
def directories(project):
    files = {"old": {"same": "a", "sub/edited": "a", "gone": "c"}, "new": {"same": "a", "sub/edited": "b", "<i>": "c"}}
    for directory, names in files.items():
        (project / directory / "sub").mkdir(parents=True)
        for name, source in names.items():
            (project / f"{source}.png").copy(
                project / directory / f"{name if os.name == 'posix' else name.strip('<>')}.png"
            )


@pytest.mark.usefixtures("directories")
def test_directories_are_paired_by_relative_path(dshv, project):
    added, missing, edited, summary = dshv("compare", "old", "new", "--check", code=1).stdout.split("\n\n")
    assert added.startswith("added     new")
    assert missing == f"missing   {Path('old/gone.png')}"
    assert '<==\ntext      "Total 48,246 requests" -> "Total 48,241 requests"' in edited
    assert summary == "4 files: 1 different, 1 added, 1 missing, 1 same.\n"
    dshv("compare", "old", "new", "--check", "--ignore", "Total", "--ignore-kind", "added", "--ignore-kind", "removed")
    (project / "new/gone.png").write_bytes(b"not an image")
    lines = [json.loads(line) for line in dshv("compare", "old", "new", "--json", code=3).stdout.splitlines()]
    assert [line.get("measured", {}).get("verdict") for line in lines] == ["different", None, "same", "different"]


@pytest.mark.usefixtures("directories")
def test_report_is_self_contained_and_escaped(project):
    list(run(Request("compare", ["old", "new"], report=project / "report.html")))
    page = (project / "report.html").read_text(encoding="utf-8")
    assert "<h1>3 of 4 comparisons to review</h1>" in page
    assert "&quot;Total 48,246 requests&quot; -&gt;" in page
    assert "<i>.png" not in page
    assert re.findall(r'src="(.{10})', page) == ["data:image"] * 4


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (["empty", "empty"], {}, "contain no images"),
        (["empty", "a.png"], {}, "only empty is a directory"),
        (["empty", "empty"], {"save": Path("diff.png")}, "--report"),
        (["a.png", "b.png"], {"report": Path("b.png")}, "HTML"),
        (["a.png", "b.png"], {"ignore_kinds": ["color"]}, "no change kind"),
    ],
)
def test_invalid_options_are_refused(project, images, options, message):
    (project / "empty").mkdir()
    with pytest.raises(DshvError, match=message):
        list(run(Request("compare", images, **options)))
