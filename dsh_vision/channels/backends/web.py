"""Doubao's web page, through the queue of `dshv bridge`."""

import msgspec

from dsh_vision.channels.targets import Target
from dsh_vision.channels.transport import bridge_client
from dsh_vision.channels.types import ChannelError, EncodedImage, Question, Reply, make_timeout_error
from dsh_vision.polling import Deadline

# The page renders Markdown, which alters backslashes, asterisks and spaces outside a code block.
_CODE_BLOCK_INSTRUCTION = "Put your whole reply in one fenced code block."
_MODEL = "doubao-web"  # the page has no model selection, so --model must not be reported as the model used


class _JobResult(msgspec.Struct):
    text: str = ""
    error: str = ""


class _SubmitResponse(msgspec.Struct):
    result: _JobResult | None = None
    error: str = ""


def send_question(target: Target, question: Question, images: list[EncodedImage], deadline: Deadline) -> Reply:
    """Submit a job that lives as long as this request. No failure is retried: the page may have received the job."""
    endpoint = require_active_queue()
    labels = [f"Attachment {number}: {image.label}" for number, image in enumerate(images, 1) if image.label]
    job = {
        "prompt": "\n\n".join(filter(None, [_CODE_BLOCK_INSTRUCTION, "\n".join(labels), question.text])),
        "images": [{"b64": image.data, "mime": image.mime_type} for image in images],
    }
    try:
        response_body = endpoint.send_request(f"/{endpoint.secret}/submit", deadline, msgspec.json.encode(job))
        response = msgspec.json.decode(response_body, type=_SubmitResponse)
    except TimeoutError as error:
        raise make_timeout_error("waiting for the bridge") from error
    except (OSError, msgspec.DecodeError) as error:
        raise ChannelError("waiting for the bridge: it stopped", "Start it again with `dshv bridge run`.") from error
    result = response.result or _JobResult(error=response.error or "waiting for the bridge: no result was returned")
    if result.error:
        cause, _, remedy = result.error.partition("\n")
        raise ChannelError(cause, remedy)
    return Reply(text=result.text, model=_MODEL)


def require_active_queue() -> bridge_client.QueueEndpoint:
    queue = bridge_client.find_running_queue()
    if not queue:
        raise ChannelError("looking for the bridge: it is not running", bridge_client.START_HINT)
    endpoint, status = queue
    if not status.driver:
        remedy = "Run `dshv bridge run --queue URL` where the browser is; `dshv bridge serve` printed the URL."
        raise ChannelError("looking for the bridge: no driver is polling its queue", remedy)
    return endpoint
