"""Seeded mutations of every external input give a result or a `DshvError`. DSHV_MUTATIONS sets their number."""

import faulthandler
import io
import json
import os
import random
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageFilter

from dsh_vision import DshvError, Request, Session, run
from dsh_vision.dsh.ide_cli import answer_prompt
from dsh_vision.formatting.text import format_json_line
from tests.dsh.plugin_prompts import build_plugin_prompt
from tests.fake_server import ModelResponse, RawResponse
from tests.waiting import WAIT_TIMEOUT_SECONDS

MUTATIONS_PER_TEST = int(os.environ.get("DSHV_MUTATIONS", "120")) // 5

FORMATS = ["PNG", "JPEG", "WebP", "GIF", "BMP", "TIFF", "AVIF", "PDF"]
EVIDENCE = {"summary": "A pet", "ocr": "汤姆", "layout": [], "entities": ["cat", {"a": 1}], "uncertainty": []}
REPLY = json.dumps({"query_answer": "a cat", "complexity": "simple", "base_evidence": EVIDENCE})
REGIONS = ["10,10,120,60", "0.1,0.2,0.8,0.9", "[0 0 1 1]", "top right", "右上角", "Disk is", "text:full"]
FRAGMENTS = [
    *"{}[]\"'\\,:@/~.-*( \n\0\x1b\u202e\ufeff，９²٣😀\udcff",
    *["\\ud83d", "\\u0000", "null", "NaN", "1e999", "9" * 400, "<think>", "```", "../", "a" * 300, ".png", "[" * 2000],
]


def mutate_sequence(rng, original, make_fragment):
    for _ in range(rng.choice([1, 1, 2, 6])):
        start = int(len(original) * rng.random() ** rng.choice([1, 4]))  # headers are at the front
        end = start + rng.choice([0, 1, 4, 40])
        new = make_fragment()
        head, span, tail = original[:start], original[start:end], original[end:]
        overwritten = head + new + original[start + len(new) :]
        original = rng.choice([overwritten] * 3 + [head, head + tail, head + new + tail, head + span * 50 + tail])
    return original


def mutate_text(rng, original):
    return mutate_sequence(rng, original, lambda: rng.choice(FRAGMENTS))


def mutate_bytes(rng, original):
    return mutate_sequence(
        rng, original, lambda: rng.choice([rng.randbytes(1), b"\0", b"\xff\xff", b"\x7f\xff\xff\xff"])
    )


def encode_image(image, image_format="PNG"):
    file = io.BytesIO()
    image.save(file, image_format, **({"creationDate": None, "modDate": None} if image_format == "PDF" else {}))
    return file.getvalue()


def run_seeds(run_case, regression_seeds=()):
    """Call `run_case` with each seed. Some must succeed, or only input validation was exercised."""
    success_count = 0
    for seed in {*range(MUTATIONS_PER_TEST), *regression_seeds}:
        faulthandler.dump_traceback_later(
            WAIT_TIMEOUT_SECONDS, exit=True, file=sys.__stderr__
        )  # for each seed, not for them all
        try:
            for result in run_case(random.Random(seed)):
                format_json_line(result).encode()
                success_count += not getattr(result, "error", "")
        except DshvError as error:
            assert error.cause and error.exit_code in (2, 3, 4), seed
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert success_count


def run_random_mode(rng, image, other):
    mode = rng.choice(["ocr", "glance", "region", "compare"])
    images = [other, image] if mode == "compare" else [image]
    return run(Request(mode, images, region=rng.choice(REGIONS[1:]), no_cache=True))


def test_image_files(draw_text):
    image = draw_text("Disk is full")
    files = [encode_image(image, image_format) for image_format in FORMATS] + [
        encode_image(image.convert(mode)) for mode in ("P", "RGBA")
    ]
    files.append((Path(__file__).parents[1] / "images/tiled.heic").read_bytes())
    run_seeds(lambda rng: run_random_mode(rng, mutate_bytes(rng, rng.choice(files)), files[0]))


def test_pixels():
    original = Image.open(Path(__file__).parents[2] / "docs/sample.png").convert("RGB")

    def distort_image(rng, image):
        width, height = image.size
        side = rng.choice([1, 2, 7, 33, 200])
        return rng.choice(
            [
                lambda: image.resize((side, height)),
                lambda: image.resize((width, side)),
                lambda: image.resize((width * 2, height * 2)),
                lambda: image.rotate(rng.choice([2, 45, 90, 180]), expand=True),
                lambda: image.crop((side, -side, width + side, height)),
                lambda: image.filter(rng.choice([ImageFilter.BLUR, ImageFilter.CONTOUR])),
                lambda: image.convert("1").convert("RGB"),
                lambda: Image.blend(image, Image.frombytes("RGB", image.size, rng.randbytes(width * height * 3)), 0.3),
            ]
        )()

    def run_case(rng):
        left, top = rng.randrange(300), rng.randrange(400)
        part = original.crop((left, top, left + rng.choice([1, 3, 20, 300]), top + rng.choice([1, 3, 20, 150])))
        return run_random_mode(rng, encode_image(distort_image(rng, distort_image(rng, part))), encode_image(part))

    run_seeds(run_case, regression_seeds=[81])


def test_model_replies(screenshot, fake_server, configure_channels):
    server = fake_server()
    configure_channels(
        **{kind: server.make_channel_config(kind, key="planted-key") for kind in ("openai", "anthropic", "genlang")}
    )
    envelope = {
        "choices": [{"message": {"content": REPLY}, "finish_reason": "stop"}],
        "content": [{"type": "text", "text": REPLY}],
        "candidates": [{"content": {"parts": [{"text": REPLY}]}}],
        "usage": {"prompt_tokens": 1, "input_tokens": 1},
    }

    def run_case(rng):
        body = mutate_text(rng, json.dumps(envelope)).encode(errors="surrogateescape")
        server.responses = [
            RawResponse(body)
            if rng.random() < 0.3
            else ModelResponse(mutate_text(rng, REPLY), rng.choice(["stop", "length"]))
        ]
        channel = rng.choice(["openai", "anthropic", "genlang"])
        return run(Request("ocr", [screenshot], prompt=f"What {rng.random()}?", channel=channel))

    run_seeds(run_case)


def test_regions(screenshot, draw_text):
    draw_text("Disk is fine", "other.png")

    def run_case(rng):
        region = mutate_text(rng, rng.choice(REGIONS))
        requests = [
            ("region", [screenshot], {"region": region}),
            ("compare", [screenshot, "other.png"], {"ignore": [region]}),
        ]
        mode, images, options = rng.choice(requests)
        return run(Request(mode, images, **options), Session(warn=pytest.fail))

    run_seeds(run_case)


def test_target_prompts(screenshot):
    prompts = [
        f"What is in @{screenshot}?",
        f"请看 ./{screenshot} 和 ~/{screenshot}",
        build_plugin_prompt([screenshot], "why?", "region", "auto", "top"),
        build_plugin_prompt([f"@{screenshot}", screenshot], "什么变了？", "compare", "deep", ""),
    ]
    run_seeds(lambda rng: [answer_prompt(mutate_text(rng, rng.choice(prompts)), pytest.fail)])
