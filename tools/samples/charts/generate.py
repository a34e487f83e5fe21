"""Write chart images and their data: `python -m tools.samples.charts.generate DIRECTORY SEED COUNT LIBRARY...`.

Needs Chromium on PATH, matplotlib, and `npm install` in this directory. A fifth of the images are JPEG files, and
every eighth image is a dashboard of four charts.
"""

import argparse
import io
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from random import Random

import msgspec
from PIL import Image, ImageDraw
from playwright.sync_api import Page, sync_playwright

from dsh_vision.geometry import Box
from tools.samples.charts.specs import VARIANTS, ChartSpec, generate_spec

_DIRECTORY = Path(__file__).parent
_LIBRARY_FILES = {
    "matplotlib": [],
    "chartjs": ["chart.js/dist/chart.umd.min.js", "chartjs-plugin-datalabels/dist/chartjs-plugin-datalabels.min.js"],
    "echarts": ["echarts/dist/echarts.min.js"],
    "vega": ["vega/build/vega.min.js", "vega-lite/build/vega-lite.min.js"],
    "plotly": ["plotly.js-dist-min/plotly.min.js"],
    "billboard": ["billboard.js/dist/billboard.pkgd.min.js", "billboard.js/dist/billboard.min.css"],
    "observable": ["d3/dist/d3.min.js", "@observablehq/plot/dist/plot.umd.min.js"],
}
_CARD_MARGIN_PIXELS = 16


class Sample(msgspec.Struct):
    """A chart and its box in the image. An image's JSON file is a list of these."""

    spec: ChartSpec
    box: Box


@contextmanager
def open_renderer(library: str) -> Iterator[Callable[[ChartSpec], bytes]]:
    """Yield a function that draws a spec with `library` and returns a PNG file."""
    if library == "matplotlib":
        from tools.samples.charts.matplotlib_renderer import render_chart

        yield render_chart
        return
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        @cache
        def open_page(pixel_ratio: float) -> Page:
            page = browser.new_page(device_scale_factor=pixel_ratio, viewport={"width": 920, "height": 540})
            for name in _LIBRARY_FILES[library]:
                add_tag = page.add_style_tag if name.endswith(".css") else page.add_script_tag
                add_tag(path=_DIRECTORY / "node_modules" / name)
            page.add_script_tag(path=_DIRECTORY / "renderers.js")
            return page

        def render_in_browser(spec: ChartSpec) -> bytes:
            page = open_page(spec.pixel_ratio)
            page.evaluate("(args) => renderChart(...args)", [library, msgspec.to_builtins(spec)])
            return page.screenshot(clip={"x": 0, "y": 0, "width": spec.width, "height": spec.height})

        yield render_in_browser


def compose_dashboard(specs: list[ChartSpec], images: list[Image.Image]) -> tuple[Image.Image, list[Sample]]:
    """Arrange four `images` as cards in two rows."""
    cell_width = max(image.width for image in images) + _CARD_MARGIN_PIXELS
    cell_height = max(image.height for image in images) + _CARD_MARGIN_PIXELS
    size = 2 * cell_width + _CARD_MARGIN_PIXELS, 2 * cell_height + _CARD_MARGIN_PIXELS
    dashboard, samples = Image.new("RGB", size, "#0e1013" if specs[0].is_dark else "#f3f4f6"), []
    for index, (spec, image) in enumerate(zip(specs, images, strict=True)):
        left, top = _CARD_MARGIN_PIXELS + index % 2 * cell_width, _CARD_MARGIN_PIXELS + index // 2 * cell_height
        dashboard.paste(image, (left, top))
        samples.append(Sample(spec, Box(left, top, left + image.width, top + image.height)))
        ImageDraw.Draw(dashboard).rectangle(samples[-1].box, outline="#333" if spec.is_dark else "#ddd")
    return dashboard, samples


def generate_samples(output_directory: Path, seed: int, count: int, library: str) -> None:
    """Write `count` images drawn by `library`, each with a JSON file."""
    variants = [variant for variant in VARIANTS if library != "observable" or variant not in ("pie", "donut")]
    with open_renderer(library) as render:
        for index in range(count):
            rng = Random(f"{seed}-{library}-{index}")
            if index % 8 == 7:
                specs = [generate_spec(rng, variant) for variant in rng.sample(variants, 4)]
                specs = [msgspec.structs.replace(spec, pixel_ratio=1, is_dark=specs[0].is_dark) for spec in specs]
                image, samples = compose_dashboard(specs, [Image.open(io.BytesIO(render(spec))) for spec in specs])
                name = f"{library}-{index}-dashboard"
            else:
                spec = generate_spec(rng, variants[(index - index // 8) % len(variants)])
                image = Image.open(io.BytesIO(render(spec))).convert("RGB")
                samples, name = [Sample(spec, Box(0, 0, *image.size))], f"{library}-{index}-{spec.variant}"
            suffix = ".jpg" if rng.random() < 0.2 else ".png"
            image.save(output_directory / f"{name}{suffix}", quality=rng.randint(70, 92))
            (output_directory / f"{name}.json").write_bytes(msgspec.json.encode(samples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int, help="images per library")
    parser.add_argument("libraries", nargs="+", choices=_LIBRARY_FILES)
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    for library in arguments.libraries:
        generate_samples(arguments.output_directory, arguments.seed, arguments.count, library)


if __name__ == "__main__":
    main()
