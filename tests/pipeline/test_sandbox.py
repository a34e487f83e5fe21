import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from dsh_vision import CLIPBOARD, Config, Failure, Request, Session, run, run_one
from dsh_vision.errors import ConfigError, InputError, UsageError
from dsh_vision.pipeline import sandbox

SAMPLE = Path(__file__).parents[2] / "docs" / "sample.png"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A directory of each kind, with the sample image. The working directory is not the project."""
    for name in "work", "temp", "dsh/attachments", "shots", "private", "work-too":
        (tmp_path / name).mkdir(parents=True)
        shutil.copy(SAMPLE, tmp_path / name / "a.png")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setattr(sandbox, "SHARED_TEMPORARY_DIRECTORIES", [])  # contains `tmp_path`
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh"))
    monkeypatch.chdir(tmp_path / "private")
    (tmp_path / "work/link.png").symlink_to(tmp_path / "private/a.png")
    (tmp_path / "work/linked_directory").symlink_to(tmp_path / "private")
    (tmp_path / "work/loop").symlink_to("loop")
    return tmp_path.resolve()


@pytest.fixture
def sandboxed_session(root):
    return Session(project=root / "work", config=Config(allowed_image_dirs=[root / "shots"]), confined=True)


@pytest.mark.parametrize("path", ["a.png", "../temp/a.png", "../dsh/attachments/a.png", "../shots/a.png"])
def test_paths_are_relative_to_the_project(root, sandboxed_session, path):
    record = run_one(Request("ocr", [path]), sandboxed_session)
    assert record.images[0].path == str((root / "work" / path).resolve())
    assert "4821" in record.base_evidence.ocr


@pytest.mark.parametrize(
    "path",
    [
        *("../private/a.png", "../private/absent.png", "../private", "../work-too/a.png", "~/a.png", "a\0.png"),
        *("link.png", "linked_directory/a.png", "linked_directory", "loop/../link.png", "@x/../link.png"),
    ],
)
@pytest.mark.parametrize("mode", ["ocr", "glance", "region", "compare"])
def test_outside_paths_are_refused(sandboxed_session, mode, path):
    with pytest.raises(InputError, match="outside the allowed directories"):
        run_one(Request(mode, [path], region="top"), sandboxed_session)


@pytest.mark.parametrize("reference", ["HTTP://127.0.0.1:{}/a.png", "ftp://127.0.0.1:{}/a.png", "-"])
def test_urls_and_stdin_are_refused(sandboxed_session, reference):
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(InputError, match="model cannot"):
        run_one(Request("ocr", [reference.format(server.getsockname()[1])]), sandboxed_session)


def test_clipboard_and_pipes_are_refused(root, sandboxed_session):
    with pytest.raises(InputError, match="clipboard"):
        run_one(Request("ocr", [CLIPBOARD]), sandboxed_session)
    os.mkfifo(root / "work/pipe")
    with pytest.raises(InputError, match="not a regular file"):
        run_one(Request("ocr", ["pipe"]), sandboxed_session)


def test_outside_symlink_in_a_directory_fails_alone(sandboxed_session):
    read, refused = run(Request("ocr", ["."]), sandboxed_session)
    assert "4821" in read.base_evidence.ocr
    assert isinstance(refused, Failure)
    assert "outside the allowed directories" in refused.error


def test_home_directory_is_not_a_project(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root))
    with pytest.raises(InputError, match="outside"):
        run_one(Request("ocr", ["private/a.png"]), Session(project=root, confined=True))


def test_id_opens_pasted_images_but_not_outside_files(root, sandboxed_session):
    user_session = Session(project=root / "work")
    outside = run_one(Request("ocr", [root / "private/a.png"]), user_session)
    with pytest.raises(InputError, match="outside"):
        run_one(Request("ocr", [f"@{outside.id}"]), sandboxed_session)
    pasted = run_one(Request("ocr", [SAMPLE.read_bytes() + b"\0"]), user_session)
    assert run_one(Request("ocr", [f"@{pasted.id}"]), sandboxed_session).id == pasted.id


def test_save_only_creates_new_files_in_the_project(root, sandboxed_session):
    def save_crop(path):
        run_one(Request("region", ["a.png"], region="top", save=Path(path)), sandboxed_session)

    save_crop("crop.png")
    assert (root / "work/crop.png").exists()
    for path in "crop.png", "linked_directory/new.png", "../shots/new.png", "link.png":
        with pytest.raises(InputError, match=r"outside|overwrite"):
            save_crop(path)
    assert not list(root.glob("*/new.png"))


def test_unconfigured_preset_is_refused(sandboxed_session):
    with pytest.raises(UsageError, match="no channel named openai"):
        run(Request("glance", ["a.png"], channel="openai"), sandboxed_session)


def test_project_dotenv_cannot_select_the_config(root, monkeypatch):
    (root / "work/.env").write_text('export DSHV_CONFIG="./theirs.toml"\n')
    assert Session(project=root / "work", confined=True).sandbox  # the host did not load it
    monkeypatch.setenv("DSHV_CONFIG", "./theirs.toml")
    with pytest.raises(ConfigError, match="cannot choose the config"):
        Session(project=root / "work", confined=True)


@pytest.mark.skipif(os.name != "posix", reason="needs /tmp")
def test_tmp_is_allowed_when_tmpdir_is_elsewhere(home, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        path = Path(shutil.copy(SAMPLE, directory))
        assert Session(confined=True).sandbox.resolve_image(str(path)) == path.resolve()


def test_pasted_references_are_checked_after_resolution(root, sandboxed_session):
    resolve_image = sandboxed_session.sandbox.resolve_image
    (root / "work/a\u202fPM.png").write_bytes(b"")
    (root / "work/b\u202fPM.png").symlink_to(root / "private/a.png")
    assert resolve_image((root / "work/a.png").as_uri()) == root / "work/a.png"
    assert resolve_image("a PM.png") == root / "work/a\u202fPM.png"
    assert resolve_image("data:image/png;base64,YWJj") == b"abc"
    for reference in (root / "private/a.png").as_uri(), "b PM.png":
        with pytest.raises(InputError, match="outside the allowed directories"):
            resolve_image(reference)


@pytest.mark.parametrize("field", ["report", "debug_directory"])
def test_other_output_paths_are_sandboxed(sandboxed_session, field):
    with pytest.raises(InputError, match="outside the project"):
        run(Request("compare", ["a.png", "a.png"], **{field: Path("../private/new")}), sandboxed_session)
