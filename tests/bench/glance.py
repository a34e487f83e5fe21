"""dshv's own time for a question, beside `llm -a`: `python -m tests.bench.glance PHOTO [LLM]`.

Both ask one loopback server that answers at once. LLM is the path of the `llm` command (PyPI `llm`). Each figure is the
median of whole processes, run alternately.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import tomlkit

from tests.fake_server import FakeServer

RUN_COUNT = 7
QUESTION = "What is this?"
ANSWER = "a photo"


def main(photo, llm="llm"):
    server = FakeServer({"complexity": "simple", "base_evidence": {"summary": "A scene"}, "query_answer": ANSWER})
    glance = [shutil.which("dshv", path=sysconfig.get_path("scripts")), "glance", photo, "-p", QUESTION]
    commands = {
        "dshv glance": glance,
        "dshv glance, repeated": glance,
        "llm -a": [llm, "-m", "instant", "--no-stream", "-a", photo, QUESTION],
    }
    times = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "config.toml").write_text(
            tomlkit.dumps({"order": ["fake"], "channels": {"fake": server.make_channel_config()}})
        )
        model = {"model_id": "instant", "model_name": "instant", "api_base": f"{server.url}/v1", "vision": True}
        (directory / "extra-openai-models.yaml").write_text(json.dumps([model]))
        env = {key: value for key, value in os.environ.items() if not key.upper().endswith(("_KEY", "_PROXY"))}
        env |= {"DSHV_CONFIG": str(directory / "config.toml"), "XDG_DATA_HOME": name, "LLM_USER_PATH": name}
        for run in range(RUN_COUNT + 1):
            env["DSHV_DB"] = str(directory / f"{run}.db")  # an empty store: nothing is cached
            for label, command in commands.items():
                start = time.perf_counter()
                result = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
                times[label].append(time.perf_counter() - start)
                assert ANSWER in result.stdout, result.stderr
    server.close()
    for label, seconds in times.items():
        print(f"{label:24}{statistics.median(seconds[1:]) * 1000:6.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
