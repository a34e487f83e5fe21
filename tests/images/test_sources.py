import base64
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image

from dsh_vision.errors import InputError
from dsh_vision.images import download
from dsh_vision.images.document import Document
from dsh_vision.images.limits import MAX_BYTES
from dsh_vision.images.references import CLIPBOARD
from dsh_vision.images.sources import expand_directory, read_source


@pytest.fixture
def png():
    Image.new("RGB", (30, 20), "red").save("red.png")
    return Path("red.png").read_bytes()


@pytest.fixture
def install_program(project, monkeypatch):
    """Put a shell script on the PATH as a fake of the program `name`."""
    if os.name == "nt":
        pytest.skip("the fake program is a shell script")
    monkeypatch.setenv("PATH", str(project), prepend=os.pathsep)

    def install(name, script):
        (project / name).write_text(f"#!/bin/sh\n{script}\n")
        (project / name).chmod(0o755)

    return install


@pytest.fixture
def server(png):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            route = self.path.partition("?")[0]
            self.send_response({"/moved": 302, "/gone": 404}.get(route, 200))
            self.send_header("Location", "/shot")
            if route == "/huge":
                self.send_header("Content-Length", str(MAX_BYTES + 1))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(b"<!DOCTYPE html><p>Sign in" if route == "/page" else png)
                while route == "/endless":
                    self.wfile.write(bytes(1 << 20))
                while route == "/slow":
                    self.wfile.write(b".")
                    time.sleep(0.02)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def test_format_is_detected_from_content(png):
    Path("截 图.jpg").write_bytes(png)
    assert read_source("截 图.jpg").format == "PNG"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"BMW is a make of car, not a bitmap", "not an image"),
        (b"A PDF starts with %PDF-1.7 and so on", "not an image"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"<?xml version='1.0'?><svg/>", "SVG"),
        ("\ufeff?PNG\r\n".encode("utf-16-le"), "saved as text"),
    ],
)
def test_non_image_content_is_described(content, cause):
    Path("a.png").write_bytes(content)
    with pytest.raises(InputError, match=f"a.png: .*{cause}"):
        read_source("a.png")


def test_oversized_file_is_rejected():
    with Path("big.png").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="100 MB"):
        read_source("big.png")


def test_directory_is_expanded_in_name_order(png):
    files = {"b.png": png, "a/z": png, "c.txt": b"notes", "d.png": b"", ".git/x.png": png, "._b.png": b"\0"}
    for name, data in files.items():
        path = Path("shots", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    assert expand_directory("shots") == [Path("shots/a/z"), Path("shots/b.png"), Path("shots/d.png")]


def test_directory_without_images_is_reported():
    Path("none").mkdir()
    with pytest.raises(InputError, match="no readable images"):
        read_source(*expand_directory("none"))


def test_redirect_is_followed_and_name_omits_credentials(server, png):
    source = read_source(server.replace("//", "//me:secret@") + "/moved?token=secret")
    assert (source.data, source.name, source.is_ephemeral) == (png, f"{server}/moved", True)


@pytest.mark.parametrize(
    ("route", "cause"), [("gone", "404"), ("page", "web page"), ("huge", "100 MB"), ("endless", "100 MB")]
)
def test_bad_response_is_reported(server, route, cause):
    with pytest.raises(InputError, match=cause):
        read_source(f"{server}/{route}")


def test_slow_download_times_out(server, monkeypatch):
    monkeypatch.setattr(download, "MAX_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(InputError, match=r"within 0\.3 s"):
        read_source(f"{server}/slow")


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xclip")), reason="needs Xvfb and xclip")
def test_x11_clipboard_is_read(png, monkeypatch):
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-noreset"], stdout=subprocess.PIPE, text=True) as x_server:
        try:
            monkeypatch.setenv("DISPLAY", f":{x_server.stdout.readline().strip()}")
            with pytest.raises(InputError, match="holds no image"):
                read_source(CLIPBOARD)
            subprocess.run(["xclip", "-selection", "clipboard", "-t", "image/png", "red.png"], check=True)
            while subprocess.run(["xclip", "-selection", "clipboard", "-o", "-t", "TARGETS"]).returncode:
                assert x_server.poll() is None
            assert Document(read_source(CLIPBOARD)).decode_page().tolist() == [[[255, 0, 0]] * 30] * 20
        finally:
            x_server.terminate()


def test_windows_clipboard_is_read_under_wsl(png, install_program, monkeypatch):
    install_program("powershell.exe", "cat red.png")
    monkeypatch.setenv("WSL_DISTRO_NAME", "Debian")
    assert read_source(CLIPBOARD).data == png


def test_file_copied_in_finder_is_read_instead_of_its_icon(png, install_program, monkeypatch):
    install_program("osascript", 'case "$2" in *furl*) echo "$PWD/red.png";; *) echo icon;; esac')
    monkeypatch.setattr(sys, "platform", "darwin")
    assert read_source(CLIPBOARD).data == png


def test_file_uri_names_a_file_or_directory(png, project):
    path = Path("red.png").rename(project / "截图 #1 100%.png")
    for uri in path.as_uri(), path.as_uri().replace("file://", "file://localhost"):
        assert (read_source(uri).file, read_source(uri).name) == (path, str(path))
    assert expand_directory(project.as_uri()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="Windows opens it as a UNC path")
def test_file_uri_with_remote_host_is_rejected():
    with pytest.raises(InputError, match="remote host"):
        read_source("file://host.invalid/a.png")


def test_data_url_is_decoded_and_name_omits_payload(png):
    url = f"data:image/png;base64,{base64.encodebytes(png).decode()}"
    assert (read_source(url).data, read_source(url).name) == (png, "data:image/png")
    with pytest.raises(InputError, match=r"^data:image/png: invalid data URL"):
        read_source("data:image/png;base64,iVBOR")


@pytest.mark.skipif(sys.platform != "linux", reason="WSL is Linux")
@pytest.mark.parametrize("reference", [r"C:\My shots\a.png", "C:/My shots/a.png", "file:///C:/My%20shots/a.png"])
def test_windows_path_is_converted_under_wsl(png, install_program, reference):
    install_program("wslpath", 'case "$2" in C:?"My shots"?a.png) echo "$PWD/red.png";; *) exit 1;; esac')
    assert read_source(reference).data == png


def test_plain_space_matches_the_narrow_space_of_a_macos_screenshot(png):
    path = Path("red.png").rename("Screenshot 2026-01-09 at 9.41.00\u202fPM.png")
    typed_name = path.name.replace("\u202f", " ")
    assert read_source(typed_name).name == path.name
    Path(typed_name).write_bytes(png)
    assert read_source(typed_name).name == typed_name
