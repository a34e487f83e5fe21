"""Time each command through each interface, at the usual size and ten times that: python -m tests.bench.timing

Prints Markdown. Each measurement is one run on an empty store, and "hit" repeats it at the usual size. "Growth" is the
ratio of the two CPU times, which should not exceed 10. The CLI and `-p` are whole processes; the others are warm.
By default only the screen passes through every interface, which takes about four minutes on two cores. Needs Linux.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from dsh_vision.store import Store
from tests.bench.interfaces import CLIENT_TYPES
from tests.bench.processes import SAMPLE, enter_empty_project, print_header, print_row, print_table

COMMANDS = ("ocr", "glance", "region", "compare")
CONCURRENT_PHOTO_COUNT = 4


class InputSpec(NamedTuple):
    description: str  # at the usual size, and at ten times that
    default_commands: tuple[str, ...] = ("ocr",)


INPUTS = {
    "screen": InputSpec("Screen, 30 and 300 lines", COMMANDS),
    "snippet": InputSpec("Snippet, 1 and 10 lines"),
    "photo": InputSpec("Photo, 4.8 and 48 MP", ("ocr", "glance")),
    "cells": InputSpec("Sheet, 528 and 5,184 cells"),
    "labels": InputSpec("500 and 5,000 labels"),
    "halftone": InputSpec("Halftone, 1.5 MP and 5K"),
    "scan": InputSpec("Scanned PDF, 3 and 30 pages"),
    "directory": InputSpec("Directory, 100 and 1,000 snippets"),
}


def write_input(name, size_factor, directory):
    from tests.bench import inputs  # only in the worker: a child's peak memory includes its parent's

    return inputs.write_input(name, size_factor, directory)


def list_cases(name, is_exhaustive):
    """Return the (command, interface) pairs to measure on the input `name`."""
    commands = COMMANDS if is_exhaustive and name not in ("scan", "directory") else INPUTS[name].default_commands
    interfaces = CLIENT_TYPES if is_exhaustive or name == "screen" else ["CLI"]
    return [(command, item) for command in commands for item in interfaces if item != "-p" or command == "glance"]


def measure_on_empty_store(client, command, paths, **options):
    Store().delete_all()
    return client.measure(command, paths, **options)


def format_usage(usage):
    return f"{usage.seconds:.2f}", f"{usage.cpu_seconds:.2f}", f"{usage.peak_mb:.0f}"


def report_concurrent_photos(client, photo: Path):
    copies = [photo.with_name(f"copy-{index}.jpg") for index in range(CONCURRENT_PHOTO_COUNT)]
    for index, copy in enumerate(copies):
        copy.write_bytes(photo.read_bytes() + bytes(index))  # trailing bytes change the hash
    usage = measure_on_empty_store(client, "ocr", copies, concurrency=len(copies))
    print_table(f"{len(copies)} large photos at once over MCP", ["s", "CPU s", "MB"], [format_usage(usage)])


def main(args):
    with enter_empty_project() as project, ExitStack() as stack:
        drawing_worker = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        sample = SAMPLE.copy_into(project)

        @cache
        def get_paths(name, size_factor):
            return drawing_worker.submit(write_input, name, size_factor, project).result()

        @cache
        def get_client(interface):
            client = CLIENT_TYPES[interface](stack)
            # These load the models, and optimize them on their first use. Cut text needs the neural detector.
            measure_on_empty_store(client, "glance", [sample])
            measure_on_empty_store(client, "region", get_paths("snippet", 1)[:1])
            return client

        large_columns = [f"{column}, {args.factor}x" for column in ("s", "CPU s", "MB")]
        columns = ["Input", "Command", "Interface", "s", "CPU s", "MB", "Hit, ms", *large_columns, "Growth"]
        print_header("Time and peak memory", columns)
        for name in args.inputs:
            for command, interface in list_cases(name, args.all):
                client, image_count = get_client(interface), 2 if command == "compare" else 1
                paths, large_paths = (get_paths(name, factor)[:image_count] for factor in (1, args.factor))
                usage, hit = measure_on_empty_store(client, command, paths), client.measure(command, paths)
                large_usage = measure_on_empty_store(client, command, large_paths)
                figures = [*format_usage(usage), f"{hit.seconds * 1000:.0f}", *format_usage(large_usage)]
                growth = f"{large_usage.cpu_seconds / usage.cpu_seconds:.1f}"
                print_row([INPUTS[name].description, f"`{command}`", interface, *figures, growth])
        if "photo" in args.inputs:
            report_concurrent_photos(get_client("MCP"), get_paths("photo", args.factor)[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--all", action="store_true", help="every command and interface on every input")
    parser.add_argument("--factor", type=int, default=10, help="the size of the large inputs")
    main(parser.parse_args())
