"""A fake vision service on loopback that implements every supported HTTP protocol and injects faults.

    def test_example(fake_server, configure_channels):        # fixtures in conftest.py
        server = fake_server(ErrorResponse(503), "a cat")     # responses in order; the last one repeats
        configure_channels(primary=server.make_channel_config())
        ...
        assert "what animal" in server.requests[0].text and len(server.requests[0].images) == 1

A response is reply text, a dict (sent as JSON reply text), a `ModelResponse`, `ErrorResponse` or `RawResponse`, a
connection fault such as `STALL`, or a function from the `RecordedRequest` to one of these. The request path selects
the protocol.
"""

import base64
import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL = object()  # accept the request and never respond
SLOW_BODY = object()  # send the body one byte at a time, indefinitely
SLOW_HEADERS = object()  # send a header one byte at a time, indefinitely
DISCONNECT = object()  # close the connection before the response
TRUNCATED_BODY = object()  # close the connection in the middle of the body
ACCESS_TOKEN = "access-token-0123456789"


@dataclass
class ModelResponse:
    """A well-formed reply. `finish_reason` is "stop", "length" or "blocked"; `tool_call` is (name, arguments)."""

    text: str = ""
    finish_reason: str = "stop"
    thinking: str = ""
    delay_seconds: float = 0
    tool_call: tuple | None = None


@dataclass
class ErrorResponse:
    """An error response. With `status_in_body_only`, the HTTP status is 200."""

    status: int
    message: str = "it went wrong"
    headers: dict = field(default_factory=dict)
    extra_fields: dict = field(default_factory=dict)
    status_in_body_only: bool = False


@dataclass
class RawResponse:
    """An arbitrary response. `body` is bytes or a JSON-serializable value."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    path: str
    headers: object
    raw_body: bytes

    @property
    def body(self):
        return json.loads(self.raw_body)

    @property
    def text(self):
        """All text parts, including image labels, joined by newlines."""
        return "\n".join(node["text"] for node in _iter_objects(self.body) if isinstance(node.get("text"), str))

    @property
    def images(self):
        """The bytes of each image, in order."""
        encoded_images = []
        for node in _iter_objects(self.body):
            if node.keys() & {"media_type", "mimeType"} and "data" in node:
                encoded_images.append(node["data"])
            encoded_images += [
                v.partition(",")[2] for v in node.values() if isinstance(v, str) and v.startswith("data:image/")
            ]
        return [base64.b64decode(data) for data in encoded_images]


def _iter_objects(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _iter_objects(item)


class FakeServer(ThreadingHTTPServer):
    """Records model calls in `requests` and Code Assist token and account calls in `auth_requests`."""

    request_queue_size = 64

    def __init__(self, *responses, model="served-model", tls_context=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls_context else 'http'}://127.0.0.1:{self.server_port}"
        self.responses = list(responses or ["ok"])
        self.model = model
        self.requests, self.auth_requests = [], []
        self.token_response = RawResponse({"access_token": ACCESS_TOKEN, "expires_in": 3600})
        self.account_response = RawResponse(
            {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "their-project"}
        )
        self.closing = threading.Event()
        self.client_disconnected = threading.Event()  # set when a client disconnects from a slow response
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def make_channel_config(self, type="openai", **settings):
        """Return a `[channels.NAME]` table that targets this server."""
        table = {"type": type, "base_url": self.url + ("/v1" if type == "openai" else ""), "model": "asked-model"}
        if type == "aicode":
            table |= {"token_url": f"{self.url}/token", "client_id": "id", "client_secret": "s", "refresh_token": "r"}
        return table | settings

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def select_response(self, request):
        if request.path.endswith(("/token", ":loadCodeAssist")):
            self.auth_requests.append(request)
            return self.token_response if request.path.endswith("/token") else self.account_response
        if "ountTokens" in request.path or "count_tokens" in request.path:
            return RawResponse({"totalTokens": 1, "input_tokens": 1})
        with self._lock:
            self.requests.append(request)
            response = self.responses.pop(0) if len(self.responses) > 1 else self.responses[0]
        response = response(request) if callable(response) else response
        response = json.dumps(response, ensure_ascii=False) if isinstance(response, dict) else response
        return ModelResponse(response) if isinstance(response, str) else response


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = RecordedRequest(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.select_response(request)
        with suppress(ConnectionError):
            if isinstance(response, ModelResponse):
                self.server.closing.wait(response.delay_seconds)
                response = _encode_response(response, request, self.server.model)
            elif isinstance(response, ErrorResponse):
                error = {"code": response.status, "message": response.message} | response.extra_fields
                response = RawResponse(
                    {"error": error}, 200 if response.status_in_body_only else response.status, response.headers
                )
            if isinstance(response, RawResponse):
                self._send_raw(response)
            else:
                self._inject_fault(response)

    def _send_raw(self, raw):
        body = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | raw.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _inject_fault(self, fault):
        if fault is STALL:
            self.server.closing.wait()
        elif fault is TRUNCATED_BODY:
            self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n{"choi')
        elif fault is not DISCONNECT:
            try:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n" + (b"\r\n" if fault is SLOW_BODY else b"X-Slow: "))
                while not self.server.closing.wait(0.05):
                    self.wfile.write(b" ")
            finally:
                self.server.client_disconnected.set()
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)


def _encode_response(reply, request, model):
    if "enerateContent" in request.path:
        body = _build_gemini_body(reply, model)
        if "alt=sse" in request.path:
            return _encode_event_stream([body])
        return RawResponse({"response": body} if "v1internal" in request.path else body)
    if "/responses" in request.path:
        return _encode_event_stream(_iter_responses_api_events(reply))
    build_body, iter_events = (
        (_build_anthropic_body, _iter_anthropic_events)
        if "/messages" in request.path
        else (_build_openai_body, _iter_openai_events)
    )
    body = build_body(reply, model)
    return _encode_event_stream(iter_events(body)) if request.body.get("stream") else RawResponse(body)


def _encode_event_stream(events):
    lines = ((f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events)
    return RawResponse("".join(lines).encode(), headers={"Content-Type": "text/event-stream"})


def _build_gemini_body(reply, model):
    parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
    half = len(reply.text) // 2
    parts += [{"text": text} for text in (reply.text[:half], reply.text[half:]) if text]
    if reply.tool_call:
        parts.append({"functionCall": {"name": reply.tool_call[0], "args": reply.tool_call[1]}})
    reason = {"stop": "STOP", "length": "MAX_TOKENS", "blocked": "SAFETY"}[reply.finish_reason]
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 7, "totalTokenCount": 18},
        "modelVersion": model,
    }


def _build_openai_body(reply, model):
    message = {"role": "assistant", "content": reply.text} | (
        {"reasoning_content": reply.thinking} if reply.thinking else {}
    )
    reason = "content_filter" if reply.finish_reason == "blocked" else reply.finish_reason
    if reply.tool_call:
        function = {"name": reply.tool_call[0], "arguments": json.dumps(reply.tool_call[1])}
        message["tool_calls"], reason = (
            [{"index": 0, "id": "c1", "type": "function", "function": function}],
            "tool_calls",
        )
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18},
    }


def _iter_openai_events(body):
    choice = body["choices"][0]
    for delta, reason in (choice["message"], None), ({}, choice["finish_reason"]):
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        yield body | {"object": "chat.completion.chunk", "choices": choices}


def _build_anthropic_body(reply, model):
    thinking = [{"type": "thinking", "thinking": reply.thinking}] if reply.thinking else []
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [*thinking, {"type": "text", "text": reply.text}],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens", "blocked": "refusal"}[reply.finish_reason],
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }


def _iter_anthropic_events(body):
    text = body["content"][-1]["text"]
    yield {"type": "message_start", "message": body | {"content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": body["usage"]}
    yield {"type": "message_stop"}


def _iter_responses_api_events(reply):
    item = {
        "type": "message",
        "role": "assistant",
        "id": "m1",
        "content": [{"type": "output_text", "text": reply.text}],
    }
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
    yield {"type": "response.created", "response": {"id": "r1"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "r1", "usage": usage}}
