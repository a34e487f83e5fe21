"""The Antigravity app: start a conversation with `agentapi`, then poll its transcript for the answer."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from dsh_vision.channels.backends.agent_commands import AgentRequest
from dsh_vision.channels.backends.antigravity_discovery import LanguageServer, discover_servers
from dsh_vision.channels.backends.ide import write_images
from dsh_vision.channels.redaction import register_secret
from dsh_vision.channels.targets import Target
from dsh_vision.channels.transport import process
from dsh_vision.channels.types import ChannelError, EncodedImage, Question, Reply, make_timeout_error
from dsh_vision.polling import Deadline

# Idle time after which an error or a truncated answer is final: the agent may recover or write the full transcript.
IDLE_TIMEOUT_SECONDS = 8.0

_DEFAULT_PROJECT = "dshv"
_PARENT_CONVERSATION_VARIABLES = ("ANTIGRAVITY_CONVERSATION_ID", "ANTIGRAVITY_SOURCE_METADATA")
_SIGN_IN_REMEDY = "Check that Antigravity is running, signed in and has quota left."


class _Conversation(Struct, rename="camel"):
    conversation_id: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+$")]


class _Response(Struct, rename="camel"):
    new_conversation: _Conversation


class _AgentApiOutput(Struct):
    response: _Response


class _Step(Struct):
    source: str = ""
    type: str = ""
    status: str = "DONE"
    content: str | None = None
    error: Any = None
    tool_calls: list[Any] | None = None
    truncated_fields: Any = None
    model: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def is_answer(self) -> bool:
        """Whether this is a final model response rather than a message that precedes a tool call."""
        has_text = (self.source, self.type) == ("MODEL", "PLANNER_RESPONSE") and bool((self.content or "").strip())
        return has_text and not self.tool_calls and self.status == "DONE"


class _ConversationStartError(ChannelError):
    """The server did not accept the question, so another server can be tried."""


def send_question(target: Target, question: Question, images: list[EncodedImage], deadline: Deadline) -> Reply:
    failure = ChannelError("looking for Antigravity: it is not running", "Start the app and sign in.")
    for server in discover_servers(deadline):
        register_secret(server.token)
        try:
            return _run_conversation(target, server, question, images, deadline)
        except _ConversationStartError as error:
            failure = error
    raise failure


def _run_conversation(
    target: Target, server: LanguageServer, question: Question, images: list[EncodedImage], deadline: Deadline
) -> Reply:
    settings = target.settings
    app_dir = settings.app_dir or server.app_dir
    workspace = settings.workspace or app_dir.parent / "dshv"
    project = settings.project or _DEFAULT_PROJECT
    try:
        workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        _register_project(project, server.get_file_uri(workspace, deadline), app_dir.parent / "config" / "projects")
    except OSError as error:
        raise ChannelError(
            f"preparing the project: {error}", "Check the channel's `workspace` and `app_dir`."
        ) from error
    with process.create_private_directory(workspace) as directory:  # the images must exist until the answer arrives
        paths = write_images(images, directory)
        request = AgentRequest(
            question.text, images, paths, target.model, directory, directory, _build_environment(server, project)
        )
        prompt = request.build_prompt([f"![{path.stem}]({server.get_file_uri(path, deadline)})" for path in paths])
        conversation_id = _start_conversation(settings.exe or server.exe, request, prompt, deadline)
        step = _wait_for_answer(app_dir / "brain" / conversation_id / ".system_generated" / "logs", deadline)
    return Reply(
        text=step.content or "",
        model=step.model or _get_model_tier(target.model),
        is_truncated=_is_truncated(step),
        input_tokens=step.input_tokens,
        output_tokens=step.output_tokens,
    )


def _register_project(project: str, directory_uri: str, projects_directory: Path) -> None:
    """Create the project that a conversation requires, without write access. An existing project is not modified."""
    resources = {"resources": [{"gitFolder": {"folderUri": directory_uri}}]}
    projects_directory.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), (projects_directory / f"{project}.json").open("xb") as file:
        file.write(msgspec.json.encode({"id": project, "name": project, "projectResources": resources}))


def _build_environment(server: LanguageServer, project: str) -> dict[str, str]:
    variables = {
        "ANTIGRAVITY_LS_ADDRESS": server.address,
        "ANTIGRAVITY_CSRF_TOKEN": server.token,
        "ANTIGRAVITY_PROJECT_ID": project,
    }
    if server.on_windows:  # a Windows process inherits only the variables listed in WSLENV
        variables["WSLENV"] = ":".join([*variables, os.environ.get("WSLENV", "")]).rstrip(":")
    return {name: value for name, value in os.environ.items() if name not in _PARENT_CONVERSATION_VARIABLES} | variables


def _get_model_tier(model: str) -> str:
    return "pro" if "pro" in model.lower() else "flash_lite" if "lite" in model.lower() else "flash"


def _start_conversation(exe: str, request: AgentRequest, prompt: str, deadline: Deadline) -> str:
    program = process.find_program(exe)
    if program is None or program.suffix.lower() in (".cmd", ".bat"):  # cmd.exe would run parts of the prompt
        raise _ConversationStartError(
            f"starting a conversation: cannot run {exe}", "Set the channel's `exe` to language_server."
        )
    subcommand = [] if program.stem == "agentapi" else ["agentapi"]
    command = [str(program), *subcommand, "new-conversation", f"--model={_get_model_tier(request.model)}", prompt]
    result = process.run_process(command, deadline, cwd=request.working_directory, env=request.env)
    try:
        return msgspec.json.decode(result.stdout, type=_AgentApiOutput).response.new_conversation.conversation_id
    except msgspec.DecodeError as error:
        output = result.stdout or result.stderr or f"exit code {result.exit_code}"
        raise _ConversationStartError(f"starting a conversation: {output}", _SIGN_IN_REMEDY) from error


def _wait_for_answer(log_directory: Path, deadline: Deadline) -> _Step:
    steps: list[_Step] = []
    changed_at = time.monotonic()
    for interval_seconds in deadline.iter_poll_intervals():
        latest_steps = _read_steps(log_directory / "transcript_full.jsonl") or _read_steps(
            log_directory / "transcript.jsonl"
        )
        if latest_steps != steps:
            steps, changed_at = latest_steps, time.monotonic()
        is_idle = time.monotonic() - changed_at > IDLE_TIMEOUT_SECONDS
        answer = next((step for step in steps if step.is_answer), None)
        if answer and (is_idle or not _is_truncated(answer)):
            return answer
        if is_idle and steps and (failure := _get_failure_message(steps[-1])):
            raise ChannelError(f"waiting for the answer: {failure}", _SIGN_IN_REMEDY)
        time.sleep(interval_seconds)
    if not steps:
        raise ChannelError(
            f"waiting for the answer: timed out, with no transcript in {log_directory}", "Check `app_dir`."
        )
    raise make_timeout_error("waiting for the answer")


def _read_steps(transcript: Path) -> list[_Step]:
    """Parse `transcript`, skipping invalid lines: the last line may be partially written."""
    steps = []
    with suppress(OSError):
        for line in transcript.read_bytes().splitlines():
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                steps.append(msgspec.json.decode(line, type=_Step))
    return steps


def _is_truncated(step: _Step) -> bool:
    return "content" in str(step.truncated_fields) or "<truncated " in (step.content or "")


def _get_failure_message(last_step: _Step) -> str:
    if last_step.error or "ERROR" in last_step.type or last_step.status in ("ERROR", "CANCELED"):
        return str(last_step.error or last_step.content or last_step.status)
    return ""
