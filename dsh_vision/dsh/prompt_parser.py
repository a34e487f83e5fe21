"""Parse the single prompt argument of an IDE CLI into vision arguments and image paths."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dsh_vision.dsh.vision_call import VisionArguments
from dsh_vision.evidence import Detail, Mode

type FilePredicate = Callable[[str], bool]

# The dsh-vision plugin's template. Only `region` and `request` are free text, and they may contain any delimiter.
_PLUGIN_TEMPLATE = re.compile(
    r"你是视觉证据提取器。.*\n\n"
    r"(?P<detail>.*)\n\n"
    r"(?:重点检查指定区域 (?P<region>(?s:.*?))；同时给出足够的全图定位信息。|(?P<mode>.*))\n\n"
    r"complexity (?P<triage>必须判断为)?.*\n\n"
    r"(?:.+\n\n)*?"
    r'\{"complexity":.*\n\n'
    r"用户要求：(?P<request>(?s:.*))"
)
_IMAGE_LIST = re.compile(r"(?P<body>(?s:.*))\n\n图片：(?P<list>(?:\n\d+\. .+)+)\s*")
_DETAIL_BY_PREFIX: dict[str, Detail] = {"快速检查": "fast", "逐区细查": "deep"}
_MODE_BY_PREFIX: dict[str, Mode] = {"以 OCR": "ocr", "比较 ": "compare"}
_UNSPECIFIED_REGION = "未标注"
_DEFAULT_REQUESTS = ("用中文详细描述图片内容", "请用中文详细描述图片内容。", "请用中文描述图片内容。")

# A path ends with an image extension, or with the SHA-256 file name of a DSH attachment.
_PATH_END = re.compile(
    r"(?:\.(?:png|jpe?g|webp|gif|bmp|tiff?|hei[cf]|avif|pdf)|[/\\][0-9a-f]{64})(?![\w/\\-]|\.\w)", re.ASCII | re.I
)
_PATH_START = re.compile(r"(?<![\w./\\~-])\S|(?<=[^\0-\x7f])\S", re.ASCII)
_LAST_TOKEN = re.compile(r"[^\s\"'`(<\[“‘（：，]*$")
_MAX_PATH_CHARS = 400


class ParsedPrompt(NamedTuple):
    arguments: VisionArguments
    image_paths: list[str]
    is_triage: bool = False


def parse_prompt(prompt: str, is_file: FilePredicate) -> ParsedPrompt:
    """Parse the plugin's template or free text. `is_file` disambiguates where a path starts."""
    list_match = _IMAGE_LIST.fullmatch(prompt)
    if not list_match:
        question, paths = _extract_inline_paths(prompt, is_file)
        return ParsedPrompt(VisionArguments(prompt=question), paths)
    entries = [row.partition(". ")[2] for row in list_match["list"].split("\n")[1:]]
    paths = [entry if is_file(entry) else entry.removeprefix("@") for entry in entries]
    match = _PLUGIN_TEMPLATE.fullmatch(list_match["body"])
    if not match:
        return ParsedPrompt(VisionArguments(prompt=list_match["body"]), paths)

    region = "" if match["region"] in (None, _UNSPECIFIED_REGION) else match["region"]
    mode: Mode | None = "region" if region else _find_by_prefix(_MODE_BY_PREFIX, match["mode"] or "")
    detail: Detail = "auto" if match["triage"] else _find_by_prefix(_DETAIL_BY_PREFIX, match["detail"]) or "standard"
    # The plugin substitutes a default request for an empty one. Only `glance` needs it to produce a result.
    question = "" if mode and match["request"] in _DEFAULT_REQUESTS else match["request"]
    arguments = VisionArguments(mode=mode or "glance", prompt=question, detail=detail, region=region)
    return ParsedPrompt(arguments, paths, bool(match["triage"]))


def _find_by_prefix[T](values: dict[str, T], text: str) -> T | None:
    return next((value for prefix, value in values.items() if text.startswith(prefix)), None)


def _extract_inline_paths(prompt: str, is_file: FilePredicate) -> tuple[str, list[str]]:
    """Return `prompt` with `[Image N]` in place of each path, and the paths. Paths alone give an empty question."""
    paths: list[str] = []
    text_segments, question, offset = [], "", 0
    for end in (match.end() for match in _PATH_END.finditer(prompt)):
        start = _find_path_start(prompt, max(offset, end - _MAX_PATH_CHARS), end, is_file)
        if start is None:
            continue
        if (path := prompt[start:end]) not in paths:
            paths.append(path)
        text_segments.append(prompt[offset:start].removesuffix("@"))
        question += f"{text_segments[-1]}[Image {paths.index(path) + 1}]"
        offset = end
    has_question = re.search(r"\w", "".join(text_segments) + prompt[offset:])
    return (question + prompt[offset:]).strip() if has_question else "", paths


def _find_path_start(prompt: str, min_start: int, end: int, is_file: FilePredicate) -> int | None:
    """Find the longest existing path that ends at `end`, else a token that starts with `@` or contains a slash."""
    for start in (match.start() for match in _PATH_START.finditer(prompt, min_start, end)):
        if is_file(prompt[start:end]):
            return start
    token = _LAST_TOKEN.search(prompt, min_start, end)
    if token and re.search(r"^@|[/\\]", token[0]):
        return token.start() + token[0].startswith("@")
    return None  # for example, a file name that the question only mentions
