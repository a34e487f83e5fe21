"""The panel's routes. All require the token, except for the static assets."""

import hmac
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from dsh_vision import http_server
from dsh_vision.errors import DshvError, InputError, StoreError, UsageError
from dsh_vision.evidence import LOCAL, Failure
from dsh_vision.http_server import create_json_response, create_response
from dsh_vision.panel import vision_api
from dsh_vision.panel.history import list_history
from dsh_vision.panel.uploads import UnsupportedFormatError, UploadCache, UploadExpiredError
from dsh_vision.pipeline import CancellationToken, Session, run
from dsh_vision.pipeline.session_provider import SessionProvider

logger = logging.getLogger(__name__)

MAX_BODY_BYTES = 48 << 20

_STATIC_DIRECTORY = Path(__file__).parent / "static"
# Not `mimetypes`, whose table can be wrong on Windows.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_DEFAULT_HISTORY_ROWS = 50
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[\w.\[\]:-]+", re.ASCII)

# (exception type, HTTP status, code), most specific first. The page selects its translated message by the code.
_ERROR_TABLE: list[tuple[type[DshvError], int, str]] = [
    (UploadExpiredError, 410, "upload_expired"),
    (UnsupportedFormatError, 400, "unsupported_format"),
    (InputError, 400, "invalid_input"),
    (UsageError, 400, "invalid_request"),
    (StoreError, 500, "store_error"),
    (DshvError, 500, "config_error"),
]


class _Context(NamedTuple):
    request: Request
    body: bytes
    session: Session
    uploads: UploadCache
    cancellation: CancellationToken


def create_app(session_provider: SessionProvider, token: str) -> ASGIApp:
    uploads = UploadCache()

    def is_authorized(request: Request) -> bool:
        provided = request.query_params.get("token") or request.headers.get("authorization", "").partition(" ")[2]
        return hmac.compare_digest(provided.encode(), token.encode())

    def create_route(method: str, path: str, handler: Callable[[_Context], Response]) -> Route:
        async def handle_request(request: Request) -> Response:
            if not is_authorized(request):
                message = "The token is wrong or missing.\nUse the URL that dshv serve printed."
                return create_json_response({"error": message, "code": "unauthorized"}, 401)
            body, cancellation = await request.body(), CancellationToken()

            def run_handler() -> Response:
                return handler(_Context(request, body, session_provider.get_session(), uploads, cancellation))

            try:
                return await http_server.run_until_disconnect(
                    request, lambda: run_in_threadpool(run_handler), cancellation.cancel
                )
            except DshvError as error:
                status, code = next(row[1:] for row in _ERROR_TABLE if isinstance(error, row[0]))
                logger.debug("%s %s failed with %s: %s", method, path, code, error.cause)
                return create_json_response({"error": str(error), "code": code}, status)

        return Route(path, handle_request, methods=[method])

    def serve_page(request: Request) -> Response:
        """The page holds no data. With a stale token it loads too, and explains the 401 in the user's language."""
        html, parent_origin = (_STATIC_DIRECTORY / "index.html").read_bytes(), request.query_params.get("embed", "")
        if not is_authorized(request):
            return create_response(html, "text/html", 401)
        frame_ancestor = parent_origin if _ORIGIN.fullmatch(parent_origin) else "'none'"
        return create_response(html, "text/html", frame_ancestor=frame_ancestor)

    routes = [
        create_route("POST", "/api/vision", _run_vision),
        create_route("POST", "/api/uploads", _add_upload),
        create_route("GET", "/api/uploads/{id}/pages/{page:int}", _render_page),
        create_route("GET", "/api/channels", _list_channels),
        create_route("GET", "/api/records", _list_records),
        create_route("GET", "/api/records/{id}", _get_record),
        create_route("GET", "/api/images/{id}", _get_image),
        Route("/", serve_page),
        *(_create_asset_route(path) for path in _STATIC_DIRECTORY.iterdir() if path.suffix in _MEDIA_TYPES),
    ]
    return http_server.create_app(routes, max_body_bytes=MAX_BODY_BYTES, allow_same_origin=True)


def _create_asset_route(path: Path) -> Route:
    return Route(f"/static/{path.name}", lambda _: create_response(path.read_bytes(), _MEDIA_TYPES[path.suffix]))


def _run_vision(context: _Context) -> Response:
    records = []
    for result in run(vision_api.parse_request(context.body, context.uploads), context.session, context.cancellation):
        if isinstance(result, Failure):
            raise InputError(result.error)
        records.append(result)
    body = vision_api.build_response(records)
    return create_json_response(body, 502 if "error" in body else 200)


def _add_upload(context: _Context) -> Response:
    name = context.request.query_params.get("name", "image")
    return create_json_response(context.uploads.add_file(name, context.body)._asdict())


def _render_page(context: _Context) -> Response:
    parameters = context.request.path_params
    return create_response(context.uploads.render_page(parameters["id"], parameters["page"]), "image/png")


def _list_channels(context: _Context) -> Response:
    """List the configured channels. The page adds `auto` and `local` itself."""
    return create_json_response([name for name in context.session.config.channel_names if name != LOCAL])


def _list_records(context: _Context) -> Response:
    query = context.request.query_params
    limit = query.get("limit", str(_DEFAULT_HISTORY_ROWS))
    if not re.fullmatch(r"[1-9][0-9]{0,5}", limit):
        raise UsageError("`limit` must be an integer from 1 to 999999.")
    return create_json_response(list_history(context.session.cache.store, query.get("q", "").split(), int(limit)))


def _get_record(context: _Context) -> Response:
    record = context.session.cache.store.get_record(context.request.path_params["id"])
    return create_json_response(vision_api.build_response([record]))


def _get_image(context: _Context) -> Response:
    image = context.session.cache.store.get_images(context.request.path_params["id"])[0]
    return create_response(image.data, "application/octet-stream")
