"""Real DeepSeek Harness with a scripted model on loopback."""

import base64
import json
import re
from contextlib import contextmanager

from tests.fake_server import ModelResponse, RawResponse
from tests.waiting import WAIT_TIMEOUT_SECONDS

DISABLE_TELEMETRY = [
    {"id": row, "config": {"enabled": False}} for row in ("session-log-deepseek", "plugin-package-inventory-deepseek")
]
EAGER_COMPACTION = {"id": "compaction-basic", "config": {"thresholdRatio": 0.012, "retainTokens": 200}}


class Harness:
    """`script` holds the model's next replies: text, a response, or a (tool, arguments) tuple. The default is "ok"."""

    def __init__(self, fake_server, home, project):
        self.home, self.project = home, project
        self.script = []
        self.server = fake_server(self._create_response)

    @property
    def turns(self):
        """The conversation's requests, without those for titles and compaction."""
        return [item for item in self._message_requests if item.body.get("tools") and item not in self.compactions]

    @property
    def compactions(self):
        return [item for item in self._message_requests if item.headers.get("x-deepseek-harness-compact")]

    @property
    def _message_requests(self):
        return [request for request in self.server.requests if request.path.endswith("/messages")]

    @contextmanager
    def start_dsh(self, *rows, provider="dshv", model="deepseek-v4-pro"):
        from deepseek_harness import DeepSeekHarness

        patch = self.home.parent / "test.patch.yml"
        patch.write_text(json.dumps([*DISABLE_TELEMETRY, *rows]))
        with DeepSeekHarness(
            provider=provider,
            model=model,
            cwd=str(self.project),
            dsh_home=str(self.home),
            patches=(str(patch),),
            base_url=self.server.url,
            api_key="test-key",
            env={"DSH_TELEMETRY_DISABLED": "1"},
            initialize_timeout_seconds=WAIT_TIMEOUT_SECONDS,
            request_timeout_seconds=WAIT_TIMEOUT_SECONDS,
        ) as dsh:
            yield dsh

    def send_message(self, session, text, *images):
        blocks = [
            {"type": "image", "data": base64.b64encode(path.read_bytes()).decode(), "mimeType": "image/png"}
            for path in images
        ]
        result = session.run([{"type": "text", "text": text}, *blocks])
        assert result.finish_reason == "completed", result.events[-3:]

    def run_turn(self, session, text, *images, script=()):
        """Run a turn to its end, and return the model's last request."""
        self.script += script
        self.send_message(session, text, *images)
        assert not self.script
        return self.turns[-1]

    def call_tool(self, session, tool, **arguments):
        """Make the model call `tool`, and return the text and the error flag of the result that it receives."""
        request = self.run_turn(session, "Go on.", script=[(tool, arguments)])
        results = [
            block
            for message in request.body["messages"]
            if isinstance(message["content"], list)
            for block in message["content"]
            if block["type"] == "tool_result"
        ]
        content = results[-1]["content"]
        text = content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)
        return text, bool(results[-1].get("is_error"))

    def _create_response(self, request):
        if not request.path.endswith("/messages"):
            return RawResponse({}, 404)  # with no Files API, DSH sends images inline
        if request.headers.get("x-deepseek-harness-compact") or not request.body.get("tools"):
            return ModelResponse("They talked.")
        step = self.script.pop(0) if self.script else "ok"
        return _create_tool_call(f"call_{len(self.server.requests)}", *step) if isinstance(step, tuple) else step


def _create_tool_call(call_id, name, arguments):
    """Return an SSE response with a signed thinking block and a tool call, as DeepSeek's models send."""
    usage = {"input_tokens": 11, "output_tokens": 7}
    blocks = [
        ({"type": "thinking", "thinking": ""}, [("thinking", "thinking", "Hm."), ("signature", "signature", "signed")]),
        (
            {"type": "tool_use", "id": call_id, "name": name, "input": {}},
            [("input_json", "partial_json", json.dumps(arguments))],
        ),
    ]
    events = [{"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": usage}}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [
            {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", key: value}}
            for kind, key, value in deltas
        ]
        events.append({"type": "content_block_stop", "index": index})
    events += [
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ]
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return RawResponse(body.encode(), headers={"Content-Type": "text/event-stream"})


def parse_records(text):
    return [json.loads(match) for match in re.findall(r"<dsh-vision-evidence>\n(.*)\n</dsh-vision-evidence>", text)]
