"""Reading an image from the system clipboard."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import ImageGrab, UnidentifiedImageError

from dsh_vision.errors import InputError

_POWERSHELL_SCRIPT = """
Add-Type -AssemblyName System.Windows.Forms, System.Drawing
$image = [Windows.Forms.Clipboard]::GetImage()
if ($image) {
    $png = New-Object IO.MemoryStream
    $image.Save($png, [Drawing.Imaging.ImageFormat]::Png)
    $png.WriteTo([Console]::OpenStandardOutput())
}
"""
# Plain text can also be coerced to a file URL, so the script first checks that the clipboard declares one.
_APPLESCRIPT = "if (clipboard info for «class furl») is not {} then POSIX path of (the clipboard as «class furl»)"
_TIMEOUT_SECONDS = 30


def read_clipboard() -> bytes | Path:
    """Return the encoded image on the clipboard, or the path of a copied file."""
    powershell = "WSL_DISTRO_NAME" in os.environ and shutil.which("powershell.exe")
    try:
        data = _read_with_powershell(powershell) if powershell else _get_finder_file() or _read_with_pillow()
    except NotImplementedError as error:
        raise InputError("clipboard: no program to read it with", "Install wl-clipboard or xclip.") from error
    except (OSError, subprocess.SubprocessError) as error:
        raise InputError(f"clipboard: cannot be read: {error}", "Save the image and give its path.") from error
    if not data:
        raise InputError("clipboard: holds no image", "Copy an image or take a screenshot, then try again.")
    return data


def _read_with_powershell(powershell: str) -> bytes:
    """Read the Windows clipboard from WSL."""
    return _run_program(powershell, "-NoProfile", "-NonInteractive", "-STA", "-Command", _POWERSHELL_SCRIPT)


def _get_finder_file() -> Path | None:
    """Return the file copied in macOS Finder, for which the clipboard's image data is only the file's icon."""
    output = _run_program("osascript", "-e", _APPLESCRIPT).removesuffix(b"\n") if sys.platform == "darwin" else b""
    return Path(os.fsdecode(output)) if output else None


def _run_program(*command: str) -> bytes:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS).stdout


def _read_with_pillow() -> bytes | Path:
    try:
        content = ImageGrab.grabclipboard()
    except UnidentifiedImageError:  # xclip returns text regardless of the requested type
        return b""
    if not content:
        return b""
    if isinstance(content, list):  # files copied in Explorer
        return Path(content[0])
    png = io.BytesIO()
    content.save(png, "PNG", compress_level=1, exif=content.getexif())
    return png.getvalue()
