"""A static file server on the loopback interface."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@contextmanager
def serve_files(mounts: Mapping[str, Path]) -> Iterator[str]:
    """Serve each file or directory of `mounts` under its name, and yield the base URL."""

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            name, *parts = Path(super().translate_path(path)).relative_to(self.directory).parts or ("",)
            return str(mounts[name].joinpath(*parts)) if name in mounts else ""

        def log_message(self, format: str, *args: object) -> None:
            """Suppress the request log."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
