"""The bridge's latency overhead: `python -m tests.bench.bridge`.

Real Chromium shows the fake Doubao page. A question is timed at the client, from submission to the reply, minus the
time that the page spends streaming. Each figure is a median.
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from dsh_vision.channels import Question
from dsh_vision.channels.backends import web
from dsh_vision.channels.targets import make_target
from dsh_vision.channels.types import EncodedImage
from dsh_vision.polling import Deadline
from tests.bridge.fake_doubao import BridgeProcess, FakeDoubao, build_evidence, format_code_block
from tests.browser import CHROMIUM
from tests.conftest import COMMAND

RUN_COUNT = 5
STREAMING_SECONDS = 0.5
SAMPLE = Path(__file__).parents[2] / "docs" / "sample.png"
LONG_PROMPT = "请逐字核对这一行里的每一个字，不要遗漏任何标点。请注意换行\n" * 100
CASES = {  # label -> (prompt, image count, padded image size in bytes)
    "1 image, one line": ("这是什么？", 1, 0),
    "8 images, 3,000 characters": (LONG_PROMPT, 8, 0),
    "8 images of 1.7 MB, the most": (LONG_PROMPT, 8, 1_700_000),
}


def stream_reply(_):
    reply = format_code_block(build_evidence("答案"))
    yield reply[:20]
    time.sleep(STREAMING_SECONDS)
    yield reply[20:]


def measure_overhead(prompt, image_count, image_bytes, idle_seconds):
    images = [EncodedImage("", "png", SAMPLE.read_bytes().ljust(image_bytes, b"\0"))] * image_count
    time.sleep(idle_seconds)
    start = time.perf_counter()
    reply = web.send_question(
        make_target("web", {}), Question(text=prompt, images=[]), images, Deadline.from_timeout(60)
    )
    assert "答案" in reply.text
    return time.perf_counter() - start - STREAMING_SECONDS


def measure_command(channel, exit_code):
    start = time.perf_counter()
    result = subprocess.run([COMMAND, "glance", SAMPLE, "--no-cache", "--channel", channel], capture_output=True)
    assert result.returncode == exit_code, result.stderr
    return time.perf_counter() - start


def print_median(label, measure, *args):
    print(f"{label:56}{statistics.median(measure(*args) for _ in range(RUN_COUNT)) * 1000:6.0f} ms", flush=True)


def main():
    for variant in "testid", "tiptap":
        site = FakeDoubao()
        site.variant, site.generate_reply, site.upload_seconds = variant, stream_reply, 0
        with tempfile.TemporaryDirectory() as directory:
            browser = ["--headless", "--browser", CHROMIUM]
            bridge = BridgeProcess(Path(directory), "run", "--port", 0, *browser, site=site)
            os.environ.update(bridge.env)
            try:
                bridge.wait_for_state("ready")
                for label, case in CASES.items():
                    print_median(f"{variant}: {label}", measure_overhead, *case, 0.4)
                print_median(f"{variant}: 1 image, straight after another", measure_overhead, "这是什么？", 1, 0, 0)
            finally:
                bridge.stop()
                site.close()
    print_median("dshv glance --channel local", measure_command, "local", 0)
    print_median("dshv glance --channel web, with no bridge: exit 4", measure_command, "web", 4)


if __name__ == "__main__":
    main()
