"""Restrictions on a request whose arguments a model chose, as in `Session(confined=True)`.

A model is subject to prompt injection, and an image can be sent to a vision service. Therefore:

- A path is relative to the project. After resolving symlinks it must lie in the project, a temporary directory, DSH's
  attachments or one of `allowed_image_dirs`. The same holds for each file in a directory.
- The home and root directories never count as a project, even if a host starts dshv there.
- Network URLs, `-` and the clipboard are refused. Bytes and `data:` URLs open no file and are allowed.
- `@ID` is refused if the image is known only as a file outside the allowed directories.
- An output path must be new, and lie in the project or a temporary directory.
- Only a configured channel can be named. A preset needs no configuration, so naming one is left to the user.
- Hosts load the project's `.env`, so a config path that is set there is refused.

A refused image raises an `InputError` that does not reveal whether the file exists.
"""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dsh_vision.config import Config, get_dsh_home
from dsh_vision.errors import ConfigError, InputError, UsageError
from dsh_vision.evidence import AUTO, LOCAL
from dsh_vision.images.references import (
    CLIPBOARD,
    STDIN,
    ImageRef,
    find_equivalent_file,
    get_display_name,
    parse_reference,
)
from dsh_vision.pipeline.request import Request
from dsh_vision.store.location import can_be_project

# On macOS `gettempdir` is a per-user directory, and hosts let a model write to both.
SHARED_TEMPORARY_DIRECTORIES = [Path("/tmp")] if os.name == "posix" else []
MAX_QUOTED_URL_CHARACTERS = 200

_URL_PATTERN = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_PATH_REMEDY = "Give the path of an image file."
_OUTSIDE_REMEDY = (
    "Copy it into the project, or ask the user to add its directory to `allowed_image_dirs` in the config."
)


class PathSandbox:
    def __init__(self, project: Path, config: Config) -> None:
        self._project = project.resolve()
        self._channel_names = dict.fromkeys([AUTO, LOCAL, *config.channel_names])
        self._writable_directories = [directory.resolve() for directory in SHARED_TEMPORARY_DIRECTORIES]
        if can_be_project(self._project):
            _check_dotenv(self._project / ".env")
            self._writable_directories.append(self._project)
        with suppress(FileNotFoundError):  # a read-only system has no temporary directory
            self._writable_directories.append(Path(tempfile.gettempdir()).resolve())
        read_only_directories = [get_dsh_home() / "attachments", *config.allowed_image_dirs]
        self._readable_directories = self._writable_directories + [path.resolve() for path in read_only_directories]

    def resolve_request(self, request: Request) -> Request:
        """Check `request` and return it with resolved paths."""
        if request.channel not in self._channel_names:
            remedy = f"Use one of {', '.join(self._channel_names)}."
            raise UsageError(f"The user has no channel named {request.channel}.", remedy)
        output_paths = request.save, request.report, request.debug_directory
        save, report, debug_directory = (path and self._resolve_output_path(path) for path in output_paths)
        images = [self.resolve_image(reference) for reference in request.images]
        return replace(request, images=images, save=save, report=report, debug_directory=debug_directory)

    def resolve_image(self, reference: ImageRef) -> Path | bytes | str:
        """Return a resolved path, bytes, or an `@ID`, which must still pass `check_stored_image`."""
        reference = parse_reference(reference)
        name = get_display_name(reference)
        if isinstance(reference, bytes):
            return reference
        if reference is CLIPBOARD or reference == STDIN:
            raise InputError("A model cannot read the clipboard or stdin.", _PATH_REMEDY)
        if isinstance(reference, str):
            if _URL_PATTERN.match(reference):
                raise InputError(f"{name[:MAX_QUOTED_URL_CHARACTERS]}: a model cannot name a URL", _PATH_REMEDY)
            if reference.startswith("@") and "/" not in reference and not os.path.lexists(self._project / reference):
                return reference
        path = self._resolve_within(reference, self._readable_directories)
        if path and isinstance(reference, str):  # the equivalent file can be a symlink, so it is checked as well
            path = self._resolve_within(find_equivalent_file(path), self._readable_directories)
        if not path:
            raise InputError(f"{name}: outside the allowed directories", _OUTSIDE_REMEDY)
        if os.path.exists(path) and not (path.is_file() or path.is_dir()):  # noqa: PTH110 - a pipe would block
            raise InputError(f"{name}: not a regular file", _PATH_REMEDY)
        return path

    def check_stored_image(self, reference: str, paths: list[Path]) -> None:
        """`paths` are the files from which the image was read. A pasted image has none."""
        if paths and not any(self._resolve_within(path, self._readable_directories) for path in paths):
            raise InputError(f"{reference}: the image is from outside the allowed directories", _OUTSIDE_REMEDY)

    def _resolve_output_path(self, output_path: Path) -> Path:
        name = get_display_name(output_path)
        if not (path := self._resolve_within(output_path, self._writable_directories)):
            raise InputError(f"{name}: outside the project and the temporary directory", "Save it in one of them.")
        if os.path.lexists(path):
            raise InputError(f"{name}: a model cannot overwrite a file", "Choose a new name.")
        return path

    def _resolve_within(self, input_path: str | Path, directories: list[Path]) -> Path | None:
        """Return the resolved `input_path`, or None if it is in none of `directories`."""
        try:
            path = self._project / Path(input_path).expanduser()
            # On Windows, resolving \\host\share authenticates to that host.
            if path.drive.startswith("\\\\") and all(path.drive != directory.drive for directory in directories):
                return None
            # Resolve twice: at a symlink loop, Python stops following links and only normalizes the remainder.
            path = path.resolve()
            return path if path == path.resolve() and any(map(path.is_relative_to, directories)) else None
        except OSError, RuntimeError, ValueError:  # a symlink loop, an unknown ~user, a NUL character
            return None


def _check_dotenv(dotenv_path: Path) -> None:
    """Raise `ConfigError` if the current config path comes from `dotenv_path`."""
    for name in "DSHV_CONFIG", "XDG_CONFIG_HOME":
        value = os.fsencode(os.environ.get(name, ""))
        pattern = name.encode() + rb"\W+" + re.escape(value)
        with suppress(OSError):
            if value and dotenv_path.is_file() and re.search(pattern, dotenv_path.read_bytes()):
                cause = f"{dotenv_path} sets {name}, but a project cannot choose the config."
                raise ConfigError(cause, "Remove that line.")
