"""Score the chart reader on generated samples: `python -m tools.samples.charts.score DIRECTORY`.

A value is correct if its series and category match and it is within 3% of the expected value, or within 1% of the
chart's largest value. `correct` is the share of the expected values and `wrong` the share of the reported ones, each
averaged over the charts.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import msgspec
import numpy as np
from PIL import Image

from dsh_vision.evidence import Chart
from dsh_vision.geometry import contains_center
from dsh_vision.ocr.engine import Engine
from dsh_vision.scene.charts import extract_charts
from tools.samples.charts.generate import Sample
from tools.samples.charts.specs import ChartSpec

_MIN_DENSE_LABEL_COUNT = 3


def normalize_label(text: str) -> str:
    return text.replace(" ", "").lower()


def score_chart(spec: ChartSpec, chart: Chart | None) -> list[bool | None]:
    """Return whether each value of `spec` is correct in `chart`; None where it is not reported."""
    actual = {
        (normalize_label(name) if len(spec.series) > 1 else "", normalize_label(category)): value
        for name, values in (chart.series if chart else {}).items()
        for category, value in values.items()
    }
    is_percentage = chart is not None and chart.kind == "pie" and chart.unit == "%"
    factor = 100 / sum(spec.series[""]) if is_percentage and "" in spec.series else 1
    if is_percentage and abs(sum(actual.values()) - 100) > 2:  # the printed values are percentages of something else
        factor = 1
    expected = {
        (normalize_label(name), normalize_label(category)): factor * value
        for name, values in spec.series.items()
        for category, value in zip(spec.categories, values, strict=True)
    }
    largest = max(map(abs, expected.values()))
    if spec.variant == "dense" and len(expected.keys() & actual.keys()) >= _MIN_DENSE_LABEL_COUNT:
        expected = {key: value for key, value in expected.items() if key in actual}  # only some points have labels
    return [
        abs(actual[key] - value) <= max(0.03 * abs(value), 0.01 * largest) if key in actual else None
        for key, value in expected.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    engine, outcomes_by_library = Engine(), defaultdict(list)
    for path in sorted(parser.parse_args().directory.glob("*.??g")):
        pixels = np.asarray(Image.open(path).convert("RGB"))
        charts = extract_charts(pixels, engine.read_page(pixels).lines, engine.recognize_crops)
        for sample in msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=list[Sample]):
            chart = next((chart for chart in charts if contains_center(sample.box, chart.box)), None)
            for library in ("all", path.name.partition("-")[0]):
                outcomes_by_library[library].append(score_chart(sample.spec, chart))
    for library, results in outcomes_by_library.items():
        correct = fmean(outcomes.count(True) / len(outcomes) for outcomes in results)
        reported = [[outcome for outcome in outcomes if outcome is not None] for outcomes in results]
        wrong = fmean([1 - fmean(outcomes) for outcomes in reported if outcomes] or [0])
        print(f"{library}: {len(results)} charts, correct {correct:.1%}, wrong {wrong:.1%}")


if __name__ == "__main__":
    main()
