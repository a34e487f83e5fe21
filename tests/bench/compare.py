"""Time `dshv compare` beside pixelmatch, odiff and reg-cli, whole process, and score it on rendered pairs.

npm install --prefix PEERS pixelmatch odiff-bin reg-cli
python -m tests.bench.compare speed PEERS/node_modules/.bin BEFORE.png AFTER.png
python -m tests.bench.compare directories PEERS/node_modules/.bin DOM_BENCHMARK_DIRECTORY
python -m tests.bench.compare growth
python -m tests.bench.compare accuracy --seeds 0 120
"""

import argparse
import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
import time
from itertools import cycle
from pathlib import Path
from random import Random

import numpy as np
from msgspec.structs import replace

from dsh_vision.diff.engine import compare_images
from dsh_vision.formatting.changes import format_change
from dsh_vision.ocr.engine import Engine
from tests.bench.screens import pairs
from tests.bench.screens.appearance import choose_appearance

DSHV = [shutil.which("dshv", path=sysconfig.get_path("scripts")), "compare", "--channel", "local", "--no-cache"]


def measure_median_seconds(commands, runs):
    """Return the wall and CPU seconds of `commands`, interleaved to share the load. The first round is a warm-up."""
    seconds = {name: [] for name in commands}
    for _ in range(runs + 1):
        for name, command in commands.items():
            start = get_clocks()
            subprocess.run(command, capture_output=True, check=command[0] == DSHV[0])  # the peers exit with the verdict
            seconds[name].append(get_clocks() - start)
    return {name: np.median(times[1:], axis=0) for name, times in seconds.items()}


def get_clocks():
    times = os.times()
    return np.array([time.perf_counter(), times.children_user + times.children_system])


def measure_speed(args):
    commands = {"dshv": DSHV, "odiff": [args.peers / "odiff"]}
    if args.odiff:
        commands["odiff native"] = [args.odiff]
    if args.before.suffix == ".png":
        commands["pixelmatch"] = [args.peers / "pixelmatch"]
    commands = {name: [*command, args.before, args.after] for name, command in commands.items()}
    print_times(measure_median_seconds(commands, args.runs))


def print_times(times):
    first_seconds, _ = next(iter(times.values()))
    for name, (seconds, cpu_seconds) in times.items():
        print(f"{name:14}{seconds:6.2f} s  {seconds / first_seconds:5.2f}x the first  {cpu_seconds:6.2f} s of CPU")


def measure_directories(args):
    """200 screenshots from a `compare_dom` capture, of which every tenth has an edit. odiff runs on all cores."""
    edits = [pair for pair in json.loads((args.captures / "expected.json").read_bytes()) if "kind" in pair]
    with tempfile.TemporaryDirectory() as directory:
        old, new = Path(directory, "old"), Path(directory, "new")
        old.mkdir(), new.mkdir()
        for index, pair in zip(range(200), cycle(edits)):
            edited = edits[index // 10 % len(edits)] if index % 10 == 0 else None
            (args.captures / (edited["before"] if edited else pair["after"])).copy(old / f"{index}.png")
            (args.captures / (edited or pair)["after"]).copy(new / f"{index}.png")
        odiff = (
            f"ls {old} | xargs -P {os.process_cpu_count()} -I % {args.odiff or args.peers / 'odiff'} {old}/% {new}/%"
        )
        commands = {
            "dshv": [*DSHV, old, new],
            "odiff": ["sh", "-c", odiff],
            "reg-cli": [args.peers / "reg-cli", new, old, Path(directory, "diff"), "-J", Path(directory, "reg.json")],
        }
        print_times(measure_median_seconds(commands, args.runs))


def measure_growth(args):
    """The same three edits on a page, and on one ten times as tall."""
    appearance = replace(choose_appearance(Random(0)), scale=1, font_size=14, line_height=1.5)
    with tempfile.TemporaryDirectory() as directory:
        commands = {}
        with pairs.open_renderer() as render:
            for rows in 120, 1200:
                extra, *old = pairs.make_entries(Random(rows), rows + 1)
                new = [*old[:2], extra, *old[2:-3], *old[-2:]]
                new[rows // 2] = replace(new[rows // 2], number="12,345")
                files = [Path(directory, f"{rows}-{side}.png") for side in "ab"]
                for entries, file in zip((old, new), files, strict=True):
                    image, _ = render(pairs.build_plain_page(entries, ""), appearance)
                    image.save(file)
                commands[f"{image.width} x {image.height}"] = [*DSHV, *files]
        print_times(measure_median_seconds(commands, args.runs))


def measure_accuracy(args):
    engine = Engine()
    total = found = spurious = 0
    with pairs.open_renderer() as render:
        for seed in range(*args.seeds):
            before, after, edits = pairs.make_pair(render, seed)
            changes = compare_images(
                np.asarray(before), np.asarray(after), engine.read_page, is_lossy=after.format == "JPEG"
            ).changes
            missed, extra_changes = pairs.find_mismatches(changes, edits)
            for fault in [*(f"missed {edit}" for edit in missed), *map(format_change, extra_changes)]:
                print(f"seed {seed}: {fault}")
            total, found, spurious = total + len(edits), found + len(edits) - len(missed), spurious + len(extra_changes)
    print(f"found {found}/{total} spurious {spurious}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--odiff", help="odiff's native binary, to bypass its Node.js launcher")
    commands = parser.add_subparsers(required=True)
    for function in measure_speed, measure_directories, measure_growth, measure_accuracy:
        commands.add_parser(function.__name__.removeprefix("measure_")).set_defaults(run=function)
    for name in "peers", "before", "after":
        commands.choices["speed"].add_argument(name, type=Path)
    for name in "peers", "captures":
        commands.choices["directories"].add_argument(name, type=Path)
    commands.choices["accuracy"].add_argument("--seeds", type=int, nargs=2, default=(0, 120))
    arguments = parser.parse_args()
    arguments.run(arguments)
