"""`dshv ocr` beside RapidOCR and tesseract, as Markdown tables: python -m tests.bench.ocr DIRECTORY

DIRECTORY holds KIND-N.png or .jpg. Accuracy is reported where KIND-N.txt has the text, or KIND-N.tsv a table's cells.
Needs Linux or macOS, and tesseract with its chi_sim data.

single      one process for each image, no cache, the tools in turn; means over images
              cer       character errors, order included, white space folded, at most 100% for an image
              words     expected words that are missing, in any order (a Chinese character is a word)
              lines     code-* and terminal-*: lines that are exact, indentation included
              cells     cells in the right row and column of a Markdown table
              s, CPU s  wall and CPU seconds (geometric means)
              MB        the highest peak of memory
batch       all images in one process
confidence  the ratio of wrong lines, and of right lines, that dshv flags as low-confidence
changed     a screenshot with one changed line against the first, in a warm process
hit         a cache hit against importing typer
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, mean, median

import dsh_vision
from dsh_vision.ocr.page import LOW_CONFIDENCE
from tests.bench import text_metrics
from tests.bench.processes import DSHV, enter_empty_project, print_table, run_command

DSHV_OCR = [DSHV, "ocr", "--channel", "local"]
TESSERACT_OPTIONS = {
    "tesseract": ["-l", "eng+chi_sim"],
    "tesseract-eng": ["-l", "eng"],
    # As one block: better on tables and code, worse on columns.
    "tesseract-psm6": ["-l", "eng+chi_sim", "--psm", "6", "-c", "preserve_interword_spaces=1"],
}
TOOLS = ("dshv", "rapidocr", *TESSERACT_OPTIONS)
SECTIONS = ("single", "batch", "confidence", "changed", "hit")
METRICS = {  # name -> (aggregation, format)
    "cer": (mean, ".2%"),
    "words": (mean, ".2%"),
    "lines": (mean, ".1%"),
    "cells": (mean, ".1%"),
    "failed": (sum, "d"),
    "s": (geometric_mean, ".2f"),
    "CPU s": (geometric_mean, ".2f"),
    "MB": (max, ".0f"),
}
HIT_RUN_COUNT = 21
CHANGED_RUN_COUNT = 7


def build_command(tool: str, images: list[Path]) -> list:
    if tool == "dshv":
        return [*DSHV_OCR, "--no-cache", *images]
    if tool == "rapidocr":
        return [sys.executable, "-P", Path(__file__).with_name("rapidocr_peer.py"), *images]
    Path("images.txt").write_text("\n".join(map(str, images)))
    # Its threads only slow it down on a few cores.
    return ["env", "OMP_THREAD_LIMIT=1", "tesseract", "images.txt", "-", *TESSERACT_OPTIONS[tool]]


def measure_image(tool: str, image: Path) -> dict[str, float]:
    command = build_command(tool, [image])
    result = run_command(command, check=False)
    metrics = {"failed": result.has_failed, "s": result.seconds, "CPU s": result.cpu_seconds, "MB": result.peak_mb}
    if image.with_suffix(".txt").exists():
        metrics |= text_metrics.score_text(image, result.output)
    if image.with_suffix(".tsv").exists():
        markdown_result = run_command([*command, "--format", "markdown"], check=False) if tool == "dshv" else result
        metrics["cells"] = text_metrics.score_cells(image, markdown_result.output)
    return metrics


def summarize_metric(results, metric) -> str:
    aggregate, number_format = METRICS[metric]
    values = [result[metric] for result in results if metric in result]
    return format(aggregate(values), number_format) if values else ""


def report_single_images(images, tools):
    results_by_kind = defaultdict(lambda: defaultdict(list))
    for image in images:
        for tool in tools:
            metrics = measure_image(tool, image)
            for kind in (image.stem.rsplit("-", 1)[0], None):
                results_by_kind[kind][tool].append(metrics)
    overall = results_by_kind.pop(None)
    seconds = {tool: geometric_mean(result["s"] for result in overall[tool]) for tool in tools}
    metrics = [metric for metric in METRICS if summarize_metric(overall[tools[0]], metric)]
    rows = [
        [tool, *(summarize_metric(overall[tool], metric) for metric in metrics), f"{duration / seconds[tools[0]]:.2f}x"]
        for tool, duration in seconds.items()
    ]
    print_table(f"{len(images)} images, one process each", ["Tool", *metrics, f"Time against {tools[0]}"], rows)
    for metric in ("cer", "words", "lines", "cells", "s"):
        rows = [
            [kind, *(summarize_metric(results[tool], metric) for tool in tools)]
            for kind, results in results_by_kind.items()
        ]
        if rows := [row for row in rows if row[1]]:
            print_table(f"{metric} by kind", ["Kind", *tools], rows)


def report_batch(images, tools):
    results = {tool: run_command(build_command(tool, images)) for tool in tools}
    base_seconds = results[tools[0]].seconds
    rows = [
        [tool, f"{seconds:.1f}", f"{cpu_seconds:.1f}", f"{peak_mb:.0f}", f"{seconds / base_seconds:.2f}x"]
        for tool, (_, seconds, cpu_seconds, peak_mb, _) in results.items()
    ]
    print_table(f"{len(images)} images in one process", ["Tool", "s", "CPU s", "MB", f"Time against {tools[0]}"], rows)


def report_confidence(images):
    flags = {"wrong": [], "right": []}
    for record in map(json.loads, run_command([*build_command("dshv", images), "--json"]).output.splitlines()):
        image = Path(record["images"][0]["path"])
        for line in record["measured"]["lines"]:
            verdict = "right" if text_metrics.is_line_correct(image, line["text"]) else "wrong"
            flags[verdict].append(line["confidence"] < LOW_CONFIDENCE)
    rows = [
        [verdict, len(flagged), sum(flagged), f"{mean(flagged):.1%}" if flagged else ""]
        for verdict, flagged in flags.items()
    ]
    print_table(f"Lines with confidence below {LOW_CONFIDENCE}", ["Lines", "Count", "Flagged", "Ratio"], rows)


def report_changed_line():
    from dsh_vision.store import Store
    from tests.bench.inputs import write_input

    session, paths = dsh_vision.Session(), write_input("screen", 2, Path.cwd())

    def measure_seconds(path):
        started_at = time.perf_counter()
        dsh_vision.run_one(dsh_vision.Request("ocr", [path]), session)
        return time.perf_counter() - started_at

    def measure_pair():
        Store().delete_all()
        return list(map(measure_seconds, paths))

    measure_pair()  # loads the models
    first, second = map(median, zip(*(measure_pair() for _ in range(CHANGED_RUN_COUNT)), strict=True))
    row = [f"{first * 1000:.0f}", f"{second * 1000:.0f}", f"{second / first:.2f}"]
    print_table(f"One changed line, warm (median of {CHANGED_RUN_COUNT})", ["First, ms", "Changed, ms", "Ratio"], [row])


def report_cache_hit(image: Path):
    run_command([*DSHV_OCR, image])
    if not json.loads(run_command([*DSHV_OCR, "--json", image]).output)["cache_hit"]:
        raise SystemExit("The second request of an image was no cache hit.")
    times = [
        (run_command([*DSHV_OCR, image]).seconds, run_command([sys.executable, "-c", "import typer"]).seconds)
        for _ in range(HIT_RUN_COUNT)
    ]
    dshv_seconds, import_seconds = map(median, zip(*times, strict=True))
    row = [f"{dshv_seconds * 1000:.0f}", f"{import_seconds * 1000:.0f}", f"{dshv_seconds / import_seconds:.2f}"]
    print_table(f"A cache hit (median of {len(times)})", ["dshv, ms", "import typer, ms", "Ratio"], [row])


def report_sections(images, sections, tools):
    for tool in tools:  # untimed: fills the disk cache, and stops here if a tool is not installed
        run_command(build_command(tool, images[:1]))
    if "single" in sections:
        report_single_images(images, tools)
    if "batch" in sections:
        report_batch(images, tools)
    if "confidence" in sections and (labelled := [image for image in images if image.with_suffix(".txt").exists()]):
        report_confidence(labelled)
    if "hit" in sections:
        report_cache_hit(images[0])
    if "changed" in sections:  # last, because it loads the models, and a child's peak memory includes its parent's
        report_changed_line()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=["dshv", "rapidocr", "tesseract", "tesseract-eng"])
    parser.add_argument("--only", default="*", help="a glob on image names, such as 'code-*'")
    args = parser.parse_args()
    images = sorted(path.resolve() for path in args.directory.glob(args.only) if path.suffix in (".png", ".jpg"))
    if not images:
        parser.error(f"{args.directory} has no matching .png or .jpg file")
    with enter_empty_project():
        report_sections(images, args.sections, args.tools)


if __name__ == "__main__":
    main()
