"""Run any program that prints an answer, in a private directory that contains only the images."""

import os
import re
from pathlib import Path

from dsh_vision.channels.backends.agent_commands import INVOCATION_BUILDERS, AgentRequest, Invocation
from dsh_vision.channels.redaction import redact_message
from dsh_vision.channels.targets import Target
from dsh_vision.channels.transport import process
from dsh_vision.channels.types import ChannelError, EncodedImage, Question, Reply
from dsh_vision.polling import Deadline

RECURSION_GUARD_VARIABLE = "DSHV_INSIDE_CHANNEL"  # detects recursion through a wrapper script

_DEFAULT_ARGS = "-p {prompt}"
_ARGUMENT_PATTERN = r"""(?:"[^"]*"|'[^']*'|[^ \t])+"""
_QUOTED_PATTERN = r""""([^"]*)"|'([^']*)'"""
_STDERR_TAIL_CHARACTERS = 300


def send_question(target: Target, question: Question, images: list[EncodedImage], deadline: Deadline) -> Reply:
    settings, program = target.settings, resolve_program(target)
    build_invocation = INVOCATION_BUILDERS.get(settings.preset or "") if settings.args is None else None
    with process.create_private_directory() as scratch_directory:
        directory = scratch_directory / "images"
        directory.mkdir()
        paths = write_images(images, directory)
        request = AgentRequest(
            question.text, images, paths, target.model, directory, scratch_directory, os.environ | settings.env
        )
        invocation = build_invocation(request) if build_invocation else _build_template_invocation(target, request)
        if program.suffix.lower() in (".cmd", ".bat") and any(
            re.search(r'[\n"%&|<>^]', arg) for arg in invocation.args
        ):
            cause = f"running {program.name}: cmd.exe would interpret parts of the prompt as commands"
            raise ChannelError(cause, "Remove {prompt} from `args` to send it on stdin, or set `exe` to an .exe file.")
        env = request.env | invocation.env | {RECURSION_GUARD_VARIABLE: "1", "PWD": str(directory)}
        result = process.run_process(
            [program, *invocation.args], deadline, cwd=directory, env=env, stdin=invocation.stdin
        )
    try:
        reply = invocation.parse_output(result.stdout)
    except ValueError as error:
        reply = Reply(text="", refusal=str(error))
    if result.exit_code or (reply.refusal and not reply.text):
        output_tail = redact_message(result.stderr or result.stdout, target)[-_STDERR_TAIL_CHARACTERS:]
        cause = f"running {program.name}: exit code {result.exit_code}: {reply.refusal or output_tail}"
        raise ChannelError(cause, f"Run `{settings.exe}` directly, and check that it is signed in and up to date.")
    return reply


def resolve_program(target: Target) -> Path:
    exe = target.settings.exe
    program = process.find_program(exe)
    names = {Path(exe).stem.lower(), program.resolve().stem.lower() if program else "", *_split_args(target)}
    if RECURSION_GUARD_VARIABLE in os.environ or names & {"dshv", "dsh_vision"}:
        raise ChannelError(
            f"running {exe}: dshv cannot be its own channel", "Set `exe` to a program with a vision model."
        )
    if program is None:
        raise ChannelError(
            f"running {exe}: no such program", "Install it, or set the channel's `exe` to its full path."
        )
    return program


def write_images(images: list[EncodedImage], directory: Path) -> list[Path]:
    paths = [directory / f"image-{number}.{image.format}" for number, image in enumerate(images, 1)]
    for path, image in zip(paths, images, strict=True):
        path.write_bytes(image.data)
    return paths


def _split_args(target: Target) -> list[str]:
    """Split `args` as the dsh-vision plugin does: quotes group, and backslashes in Windows paths are literal."""
    args = _DEFAULT_ARGS if target.settings.args is None else target.settings.args
    if isinstance(args, list):
        return args
    return [
        re.sub(_QUOTED_PATTERN, lambda match: match[1] or match[2] or "", template)
        for template in re.findall(_ARGUMENT_PATTERN, args)
    ]


def _build_template_invocation(target: Target, request: AgentRequest) -> Invocation:
    """Split `args`, then substitute in a single pass, so that prompt text cannot add arguments or placeholders."""
    references = [target.settings.image_ref.replace("{path}", str(path)) for path in request.paths]
    prompt, templates = request.build_prompt(references), _split_args(target)

    def substitute(template: str, image: Path | None) -> str:
        values = {"prompt": prompt, "model": request.model, "image": str(image)}
        return re.sub(r"\{(prompt|model|image)\}", lambda match: values[match[1]], template)

    args = [
        substitute(template, image)
        for template in templates
        for image in (request.paths if "{image}" in template else [None])
    ]
    return Invocation(args, stdin="" if any("{prompt}" in template for template in templates) else prompt)
