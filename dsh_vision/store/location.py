"""The location of the store, and the creation of owner-only files."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from dsh_vision.config import expand_user

STORE_DIRECTORY_NAME = ".dshv"
STORE_FILE_NAME = "evidence.db"

_GIT_TIMEOUT_SECONDS = 10


def get_data_directory() -> Path:
    """Return the user's data directory, into which no repository can put files."""
    return user_data_path("dshv", appauthor=False)


def locate_store(start_directory: Path | None = None) -> Path:
    """Return the store path for `start_directory`, by default the working directory. Creates nothing."""
    if configured_path := os.environ.get("DSHV_DB"):
        return expand_user(configured_path).resolve()
    with suppress(OSError):  # a deleted working directory is in no project
        start_directory = (start_directory or Path.cwd()).resolve()
        for directory in (start_directory, *start_directory.parents):
            markers = directory / STORE_DIRECTORY_NAME, directory / ".git"
            if can_be_project(directory) and any(map(_is_trusted_marker, markers)):
                return directory / STORE_DIRECTORY_NAME / STORE_FILE_NAME
    return get_data_directory().resolve() / STORE_FILE_NAME


def can_be_project(directory: Path) -> bool:
    """Return False for the home and root directories, whose store would receive the records of everything below."""
    return directory not in (directory.parent, expand_user("~").resolve())


def _is_trusted_marker(marker: Path) -> bool:
    if not os.path.lexists(marker):
        return False
    # In a shared directory such as /tmp, another user could create a marker and collect this user's records.
    is_shared = marker.parent.stat().st_mode & stat.S_ISVTX
    return sys.platform == "win32" or not is_shared or marker.lstat().st_uid == os.getuid()


def is_tracked_by_git(store_path: Path) -> bool:
    """Return whether `store_path` is a project's store that is in the index of the enclosing git repository."""
    root = next((directory for directory in store_path.parents if os.path.lexists(directory / ".git")), None)
    if root is None or store_path.parent.name != STORE_DIRECTORY_NAME:
        return False
    import shutil
    import subprocess

    # Absolute candidates only: on Windows, a bare name is first looked up in the working directory.
    candidates = (Path(entry, "git") for entry in os.get_exec_path() if Path(entry).is_absolute())
    if not (git := next(filter(None, map(shutil.which, map(str, candidates))), None)):
        return False
    # `core.fsmonitor` would run a program named in the repository's config. A git hook's variables name another index.
    command = [git, "-c", "core.fsmonitor=", "--literal-pathspecs", "ls-files", "--", str(store_path.relative_to(root))]
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    with suppress(OSError, subprocess.SubprocessError):
        result = subprocess.run(
            command, cwd=root, env=environment, input=b"", capture_output=True, timeout=_GIT_TIMEOUT_SECONDS
        )
        return bool(result.stdout)
    return False


def create_private_directory(directory: Path) -> Path:
    """Create `directory` with owner-only permissions unless it exists, and return it."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def create_private_file(path: Path, content: bytes = b"") -> None:
    """Create a file with owner-only permissions. An existing file or link at `path` is left unchanged."""
    with suppress(FileExistsError), open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
