import random

import pytest

from dsh_vision.dsh.prompt_parser import parse_prompt
from dsh_vision.dsh.vision_call import VisionArguments
from tests.dsh.plugin_prompts import DELIMITERS, build_plugin_prompt

TOKENS = [*DELIMITERS, "\n", "\n\n", " ", "why?", "按钮", "--help", "@a.png", "1. b.png", "\n\n图片：\n1. /decoy.png"]


def reject_all_paths(_):
    return False


def generate_text(rng, tokens=TOKENS):
    return "x" + "".join(rng.choices(tokens, k=rng.randrange(9)))


def test_plugin_template_round_trips_with_any_free_text():
    rng = random.Random(6)
    for _ in range(3000):
        mode, detail = (
            rng.choice(["glance", "ocr", "region", "compare"]),
            rng.choice(["auto", "fast", "standard", "deep"]),
        )
        request, region = generate_text(rng), generate_text(rng) if mode == "region" else ""
        names = ["/tmp/ide-1.png", r"C:\Users\Li Lei\Temp\ide-2.jpg", "/tmp/图片：/3. a @b.webp"]
        images = rng.choices(names, k=rng.randint(1, 8))
        prefix = rng.choice(["", "@"])
        prompt = build_plugin_prompt([prefix + image for image in images], request, mode, detail, region)
        expected = VisionArguments(mode=mode, prompt=request, detail=detail, region=region)
        assert parse_prompt(prompt, reject_all_paths) == (expected, images, detail == "auto"), prompt


def test_paths_are_found_in_any_sentence():
    rng = random.Random(7)
    files = [
        "a.png",
        "data.png",
        "my shot 2.PNG",
        "/tmp/x y/z.jpeg",
        "截图.png",
        "@2x.png",
        "./d/e.png.webp",
        "/o/" + "ab" * 32,
    ]
    templates = ["{} ", "@{} ", '"{}" ', "`{}`, ", "({}). ", "请看{}里面 ", "看@{}，", "{}\n", "{}. "]
    for _ in range(2000):
        expected_paths = rng.sample(files, rng.randint(1, 4))
        prompt = "Is logo.png in " + "and ".join(rng.choice(templates).format(name) for name in expected_paths)
        arguments, images, is_triage = parse_prompt(prompt, files.__contains__)
        assert images == expected_paths and not is_triage, prompt
        assert arguments.prompt.startswith("Is logo.png in") and arguments.prompt.count("[Image ") == len(
            expected_paths
        )


def test_any_text_parses():
    rng = random.Random(8)
    full_prompt = build_plugin_prompt(["a.png"], "why?", "region", "auto", "top")
    for _ in range(2000):
        start, end = sorted(rng.choices(range(len(full_prompt)), k=2))
        prompt = full_prompt[:start] + generate_text(rng) + full_prompt[end:]
        assert all(image and image in prompt for image in parse_prompt(prompt, reject_all_paths)[1])


@pytest.mark.parametrize(
    ("prompt", "question", "images"),
    [
        ("@a.png", "", ["a.png"]),
        ("a.png, a.png", "", ["a.png"]),
        ("Is a.png like @gone.png?", "Is [Image 1] like [Image 2]?", ["a.png", "gone.png"]),
        ("Read http://127.0.0.1/b.png", "Read [Image 1]", ["http://127.0.0.1/b.png"]),
        ("Read data.png", "Read data.png", []),
        ("Why?\n\n图片：\n1. @a.png", "Why?", ["a.png"]),
    ],
)
def test_plain_prompts(prompt, question, images):
    assert parse_prompt(prompt, "a.png".__eq__) == (VisionArguments(prompt=question), images, False)


@pytest.mark.parametrize(
    ("mode", "region", "expected"),
    [("ocr", "", VisionArguments(mode="ocr")), ("region", "未标注", VisionArguments(prompt="用中文详细描述图片内容"))],
)
def test_plugin_default_request_and_region(mode, region, expected):
    prompt = build_plugin_prompt(["a.png"], "用中文详细描述图片内容", mode, "auto", region)
    assert parse_prompt(prompt, reject_all_paths)[0] == expected
