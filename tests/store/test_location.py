import os

import pytest

from dsh_vision.store.location import get_data_directory, locate_store


def test_the_nearest_project_wins(project):
    deep = project / "a" / "b"
    deep.mkdir(parents=True)
    assert locate_store(deep) == project / ".dshv" / "evidence.db"
    (project / "a" / ".git").write_text("gitdir: elsewhere")  # a worktree or submodule
    assert locate_store(deep) == project / "a" / ".dshv" / "evidence.db"


def test_home_is_not_a_project(home):
    (home / ".git").mkdir()
    assert locate_store(home / "Downloads") == get_data_directory() / "evidence.db"


def test_dshv_db_overrides_the_location(monkeypatch, project):
    monkeypatch.setenv("DSHV_DB", "证据 #1?.db")
    assert locate_store() == project / "证据 #1?.db"


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_directory_is_private_and_ignored_by_git(store):
    store.create_file()
    assert (store.path.parent / ".gitignore").read_text() == "*\n"
    assert [path.stat().st_mode & 0o777 for path in (store.path.parent, store.path)] == [0o700, 0o600]
