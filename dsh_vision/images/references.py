"""Image references as users paste them: `file://` URIs, `data:` URLs, Windows paths and retyped file names."""

import os
import re
import sys
import unicodedata
from contextlib import suppress
from enum import Enum
from pathlib import Path, PureWindowsPath

from dsh_vision.errors import InputError

STDIN = "-"

_WINDOWS_PATH = r"(?i)[a-z]:[\\/]|\\\\wsl(?:\$|\.localhost)\\"
_DATA_URL_HEADER = re.compile(r"data:(?:[\w.+-]+/[\w.+-]+)?(?=[^,]{0,200},)", re.IGNORECASE)
_WSLPATH_TIMEOUT_SECONDS = 10


class Clipboard(Enum):
    """Not a string, so that no file name and no argument chosen by a model can refer to the clipboard."""

    CLIPBOARD = "clipboard"


CLIPBOARD = Clipboard.CLIPBOARD


class Upload(bytes):
    """A file's bytes with the name to use in results and messages."""

    name: str
    page: int | None = None  # 1-based page to process; None selects all pages


# A string is interpreted like a command-line argument: `-`, a URL, `@ID` or a path. A Path is always a literal path.
ImageRef = str | Path | bytes | Clipboard


def is_url(reference: str) -> bool:
    """Return whether `reference` is an HTTP or HTTPS URL."""
    return reference[:8].lower().startswith(("http://", "https://"))


def get_display_name(reference: ImageRef) -> str:
    """Return the name of an image for results and messages, without a URL's credentials, query or payload."""
    if isinstance(reference, bytes):
        return reference.name if isinstance(reference, Upload) else "bytes"
    if isinstance(reference, Clipboard):
        return reference.value
    if isinstance(reference, str) and (header := _DATA_URL_HEADER.match(reference)):
        return header[0]
    name = str(reference).encode(errors="replace").decode()  # a file name need not be valid Unicode; JSON must be
    if is_url(name):
        scheme, _, rest = name.partition("#")[0].partition("?")[0].partition("://")
        host, slash, path = rest.partition("/")
        return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"
    return name


def parse_reference(reference: ImageRef) -> ImageRef:
    """Convert a `data:` URL to an `Upload`, and a `file:` URI or a Windows path under WSL to a local path string.

    Other references are returned unchanged. Does not access the referenced file, so a sandbox can call it first.
    """
    if not isinstance(reference, str):
        return reference
    if _DATA_URL_HEADER.match(reference):
        return _decode_data_url(reference)
    if reference[:6].lower() == "file:/":
        reference = _convert_file_uri(reference)
    if sys.platform == "linux" and re.match(_WINDOWS_PATH, reference):
        return _convert_windows_path(reference)
    return reference


def find_equivalent_file(path: Path) -> Path:
    """Return `path` if it exists, or else the only sibling whose name differs just in Unicode normalization.

    macOS puts U+202F before AM and PM in screenshot names, and users and models type a plain space.
    """
    if not os.path.lexists(path):
        with suppress(OSError, ValueError):
            name = unicodedata.normalize("NFKC", path.name)
            matches = [entry for entry in path.parent.iterdir() if unicodedata.normalize("NFKC", entry.name) == name]
            if len(matches) == 1:
                return matches[0]
    return path


def resolve_reference(reference: ImageRef) -> ImageRef:
    """Apply `parse_reference` and `find_equivalent_file` to a string that does not name an existing file."""
    if not isinstance(reference, str) or reference == STDIN or is_url(reference) or os.path.lexists(reference):
        return reference
    parsed = parse_reference(reference)
    if isinstance(parsed, str) and (path := find_equivalent_file(Path(parsed))) != Path(parsed):
        return path
    return parsed


def _decode_data_url(url: str) -> Upload:
    from urllib.request import DataHandler, Request

    name = get_display_name(url)
    try:
        upload = Upload(DataHandler().data_open(Request(url)).read())
    except ValueError as error:
        raise InputError(f"{name}: invalid data URL ({error})", "Copy the whole URL again.") from error
    upload.name = name
    return upload


def _convert_file_uri(uri: str) -> str:
    from urllib.parse import unquote, urlsplit

    remedy = "Give the path of the image file."
    try:
        if sys.platform == "win32":
            return str(Path.from_uri(uri))
        parts = urlsplit(uri)
    except ValueError as error:
        raise InputError(f"{uri}: invalid file URI ({error})", remedy) from error
    path = unquote(parts.path, errors="surrogateescape")
    if re.match(_WINDOWS_PATH, windows_path := f"//{parts.netloc}{path}".replace("/", "\\")):
        return windows_path
    if parts.netloc.lower() not in ("", "localhost"):
        raise InputError(f"{uri}: the file URI names the remote host {parts.netloc}", remedy)
    return path[1:] if re.match(_WINDOWS_PATH, path[1:]) else path


def _convert_windows_path(windows_path: str) -> str:
    """Return the WSL path for `windows_path`; outside WSL, return it unchanged."""
    import shutil
    import subprocess

    if wslpath := shutil.which("wslpath"):  # knows the configured mount points
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            command = [wslpath, "-u", windows_path]
            output = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=_WSLPATH_TIMEOUT_SECONDS)
            return os.fsdecode(output).removesuffix("\n")
    elif "WSL_DISTRO_NAME" in os.environ and windows_path[1] == ":":
        return str(Path("/mnt", windows_path[0].lower(), *PureWindowsPath(windows_path).parts[1:]))
    return windows_path
