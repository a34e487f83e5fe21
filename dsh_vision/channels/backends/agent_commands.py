"""Build each coding agent's command line, with its tools disabled, and parse its output.

Text in an image can be a prompt injection, so every tool that an agent's options can disable is disabled.
Prompts use stdin where possible: on Windows, npm launchers are batch files, which corrupt arguments.
"""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from dsh_vision.channels.types import EncodedImage, Reply

_GEMINI_POLICY = """
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = "read_file"
decision = "allow"
priority = 999
"""
_CODEX_TOOLS = (
    *("shell_tool", "unified_exec", "view_image", "image_generation", "browser_use", "computer_use"),
    *("apps", "plugins", "hooks", "goals", "multi_agent", "sleep_tool", "tool_suggest", "code_mode_host"),
)
_OPEN_IMAGES_INSTRUCTION = "Open each of these images with your file-reading tool before you answer:"


class AgentRequest(Struct, frozen=True):
    """`paths` are the files of `images` in `working_directory`. `scratch_directory` is for other files."""

    question: str
    images: list[EncodedImage]
    paths: list[Path]
    model: str
    working_directory: Path
    scratch_directory: Path
    env: dict[str, str]

    @property
    def text(self) -> str:
        """The escaped question: agents interpret `@path` as an attachment, and leading punctuation as a command."""
        text = _escape_mentions(self.question.replace("\0", ""))
        return text if text[:1].isalnum() else f"Question:\n{text}"

    @property
    def file_names(self) -> list[str]:
        return [path.name for path in self.paths]

    def build_prompt(self, references: list[str], heading: str = "Images:") -> str:
        lines = [f"{number}. {reference}" for number, reference in enumerate(references, 1)]
        labels = [f"{n}: {_escape_mentions(image.label)}" for n, image in enumerate(self.images, 1) if image.label]
        paragraphs = [[self.text], ["What the images are:", *labels] if labels else [], [heading, *lines]]
        return "\n\n".join("\n".join(paragraph) for paragraph in paragraphs if paragraph)

    def build_model_arguments(self) -> list[str]:
        return ["--model", self.model] if self.model else []


class Invocation(Struct, frozen=True):
    """`parse_output` converts stdout to a reply, or raises `ValueError` with the failure that the agent reported."""

    args: list[str]
    stdin: str = ""
    env: dict[str, str] = {}
    parse_output: Callable[[str], Reply] = lambda stdout: Reply(text=stdout)


def _escape_mentions(text: str) -> str:
    return re.sub(r"(?<![A-Za-z0-9])@(?=\S)|@(?=[/~.\\\"])", "＠", text)


def _build_claude_invocation(request: AgentRequest) -> Invocation:
    from dsh_vision.channels.backends.anthropic import build_user_message

    args = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--tools", ""]
    args += ["--safe-mode", "--strict-mcp-config", "--no-session-persistence", *request.build_model_arguments()]
    line = json.dumps({"type": "user", "message": build_user_message(request.text, request.images)})
    return Invocation(args, stdin=line + "\n", parse_output=_parse_result_events)


def _build_gemini_invocation(request: AgentRequest) -> Invocation:
    """Gemini CLI ignores `@image`, so `read_file` stays enabled. It is restricted to the working directory."""
    policy = request.scratch_directory / "policy.toml"
    policy.write_text(_GEMINI_POLICY, "utf-8")
    args = [
        "--skip-trust",
        "--policy",
        str(policy),
        "--extensions",
        "none",
        "-o",
        "json",
        *request.build_model_arguments(),
    ]
    return Invocation(
        args,
        stdin=request.build_prompt(request.file_names, _OPEN_IMAGES_INSTRUCTION),
        parse_output=_parse_gemini_output,
    )


def _build_qwen_invocation(request: AgentRequest) -> Invocation:
    """Excluding tools enables others, so `--max-tool-calls 0` ends the run before any tool call instead."""
    args = ["--safe-mode", "--approval-mode", "plan", "--max-tool-calls", "0", "--chat-recording=false", "-o", "json"]
    prompt = request.build_prompt([f"@{name}" for name in request.file_names])
    return Invocation([*args, *request.build_model_arguments()], stdin=prompt, parse_output=_parse_result_events)


def _build_codex_invocation(request: AgentRequest) -> Invocation:
    """Use `-c` rather than `--disable`, which fails on a feature that the installed release does not have."""
    args = [
        "exec",
        "--skip-git-repo-check",
        "--ephemeral",
        "--json",
        "-s",
        "read-only",
        *request.build_model_arguments(),
    ]
    feature_flags = [f"features.{tool}" for tool in _CODEX_TOOLS] + ["agents.enabled"]
    with suppress(OSError, ValueError):  # MCP servers can only be disabled individually
        config = Path(request.env.get("CODEX_HOME") or Path.home() / ".codex", "config.toml").read_text("utf-8-sig")
        feature_flags += [f"mcp_servers.{name}.enabled" for name in tomllib.loads(config).get("mcp_servers", {})]
    for setting in "web_search=disabled", *(f"{flag}=false" for flag in feature_flags):
        args += ["-c", setting]
    args += [argument for name in request.file_names for argument in ("-i", name)]
    return Invocation(
        [*args, "--", "-"], stdin=request.build_prompt(request.file_names), parse_output=_parse_codex_output
    )


def _build_opencode_invocation(request: AgentRequest) -> Invocation:
    args = ["run", "--pure", "--title", "dshv", *request.build_model_arguments()]
    args += [argument for name in request.file_names for argument in ("-f", name)]
    user_config = next(iter(_extract_json_objects(request.env.get("OPENCODE_CONFIG_CONTENT", ""))), {})
    deny_all = {"permission": {"*": "deny"}}
    config = user_config | deny_all | {"share": "disabled", "agent": {"dshv": deny_all | {"mode": "primary"}}}
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    return Invocation([*args, "--agent", "dshv"], stdin=request.build_prompt(request.file_names), env=env)


def _build_agy_invocation(request: AgentRequest) -> Invocation:
    """agy cannot disable tools, but headless mode denies those that need approval.

    Its workspace is only what `--add-dir` names, not the working directory.
    """
    prompt = request.build_prompt([str(path) for path in request.paths], _OPEN_IMAGES_INSTRUCTION)
    args = [
        "--add-dir",
        str(request.working_directory),
        *request.build_model_arguments(),
        "--output-format",
        "json",
        "-p",
        prompt,
    ]
    return Invocation(args, parse_output=_parse_agy_output)


INVOCATION_BUILDERS = {
    "claude": _build_claude_invocation,
    "gemini": _build_gemini_invocation,
    "qwen": _build_qwen_invocation,
    "codex": _build_codex_invocation,
    "opencode": _build_opencode_invocation,
    "agy": _build_agy_invocation,
}


def _extract_json_objects(stdout: str) -> list[dict[str, Any]]:
    """Return the JSON objects that start a line, alone or in an array, skipping notices between them."""
    values: list[Any] = []
    end = 0
    for start in re.finditer(r"(?m)^[\[{]", stdout):
        if start.start() >= end:
            with suppress(ValueError):
                value, end = json.JSONDecoder().raw_decode(stdout, start.start())
                values += value if isinstance(value, list) else [value]
    return [value for value in values if isinstance(value, dict)]


def _get_nested(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _build_reply(text: Any, usage: Any, model: Any = "", *, error: Any = None, is_truncated: bool = False) -> Reply:
    if error:
        raise ValueError(_get_nested(error, "message") or error)
    input_tokens, output_tokens = (
        count if isinstance(count := _get_nested(usage, f"{direction}_tokens"), int) else None
        for direction in ("input", "output")
    )
    return Reply(
        text=str(text or ""),
        model=str(model or ""),
        is_truncated=is_truncated,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
    )


def _find_last_event(events: list[dict[str, Any]], *event_types: str) -> dict[str, Any]:
    return next((event for event in reversed(events) if not event_types or event.get("type") in event_types), {})


def _parse_result_events(stdout: str) -> Reply:
    events = _extract_json_objects(stdout)
    result, model = (
        _find_last_event(events, "result"),
        _get_nested(_find_last_event(events, "assistant"), "message", "model"),
    )
    text = str(result.get("result") or "")
    failed = result.get("is_error") or text.startswith("[API Error")
    error = failed and (result.get("error") or text or result.get("subtype"))
    return _build_reply(
        text, result.get("usage"), model, error=error, is_truncated=result.get("stop_reason") == "max_tokens"
    )


def _parse_gemini_output(stdout: str) -> Reply:
    result = _find_last_event(_extract_json_objects(stdout))
    skipped_images = result.get("response") and not _get_nested(result, "stats", "tools", "totalSuccess")
    models = _get_nested(result, "stats", "models") or {}
    model = next(reversed(models), "")
    tokens = _get_nested(models, model, "tokens")
    usage = {"input_tokens": _get_nested(tokens, "prompt"), "output_tokens": _get_nested(tokens, "candidates")}
    error = result.get("error") or (skipped_images and "it answered without opening the images")
    return _build_reply(result.get("response"), usage, model, error=error)


def _parse_codex_output(stdout: str) -> Reply:
    events = _extract_json_objects(stdout)
    message = _find_last_event(
        [event["item"] for event in events if isinstance(event.get("item"), dict)], "agent_message"
    )
    turn = _find_last_event(events, "turn.completed", "turn.failed")
    return _build_reply(message.get("text"), turn.get("usage"), error=turn.get("error"))


def _parse_agy_output(stdout: str) -> Reply:
    result = _find_last_event(_extract_json_objects(stdout))
    status = result.get("status", "SUCCESS")
    # The status is SUCCESS even after a denial, when the response may have been written without the images.
    denial = result.get("denied_actions") and f"permission denied for {json.dumps(result['denied_actions'])}"
    error = result.get("error") or (status != "SUCCESS" and status) or denial
    return _build_reply(result.get("response"), result.get("usage"), error=error)
