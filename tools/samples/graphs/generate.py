"""Write diagrams and their graphs: `python -m tools.samples.graphs.generate DIRECTORY SEED COUNT TOOL...`.

Needs `chromium`, `dot`, `plantuml` and `d2` on PATH, and `npm install` in this directory. A seventh of the images are
JPEG files.
"""

import argparse
import io
import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from tools.samples.graphs import sources
from tools.samples.graphs.specs import GraphSpec, generate_spec

_DIRECTORY = Path(__file__).parent
_DAGRE_SCRIPT = "@dagrejs/dagre/dist/dagre.min.js"


class Tool(NamedTuple):
    """A tool is either a `command` that converts its source to SVG, or a function of renderers.js."""

    format_source: Callable[[GraphSpec], str] | None = None
    command: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()
    has_groups: bool = False


_TOOLS = {
    "graphviz": Tool(sources.format_dot, ("dot", "-Tsvg"), has_groups=True),
    "plantuml": Tool(sources.format_plantuml, ("plantuml", "-tsvg", "-pipe", "-charset", "UTF-8"), has_groups=True),
    "d2": Tool(sources.format_d2, ("d2", "-", "-"), has_groups=True),
    "mermaid": Tool(sources.format_mermaid, scripts=("mermaid/dist/mermaid.min.js",), has_groups=True),
    "nomnoml": Tool(sources.format_nomnoml, scripts=("graphre/dist/graphre.js", "nomnoml/dist/nomnoml.js")),
    "editor": Tool(scripts=(_DAGRE_SCRIPT,)),
    "cytoscape": Tool(scripts=(_DAGRE_SCRIPT, "cytoscape/dist/cytoscape.min.js")),
    "joint": Tool(scripts=(_DAGRE_SCRIPT, "@joint/core/dist/joint.min.js")),
    "vis": Tool(scripts=(_DAGRE_SCRIPT, "vis-network/standalone/umd/vis-network.min.js")),
}


def generate_samples(browser: Browser, output_directory: Path, seed: int, count: int, tool_name: str) -> None:
    """Write `count` images drawn by `tool_name`, each with a JSON file."""
    tool = _TOOLS[tool_name]

    @cache
    def open_page(pixel_ratio: float) -> Page:
        page = browser.new_page(device_scale_factor=pixel_ratio)
        for name in tool.scripts:
            page.add_script_tag(path=_DIRECTORY / "node_modules" / name)
        page.add_script_tag(path=_DIRECTORY / "renderers.js")
        return page

    for index in range(count):
        rng = Random(f"{seed}-{tool_name}-{index}")
        spec = generate_spec(rng)
        for node in spec.nodes:
            node.group *= tool.has_groups
        source = tool.format_source(spec) if tool.format_source else ""
        if tool.command:
            source = subprocess.run(tool.command, input=source, capture_output=True, text=True, check=True).stdout
        page = open_page(spec.pixel_ratio)
        arguments = ["svg" if tool.command else tool_name, msgspec.to_builtins(spec), source]
        page.evaluate("(args) => renderGraph(...args)", arguments)
        image = Image.open(io.BytesIO(page.locator("#canvas").screenshot())).convert("RGB")
        path = output_directory / f"{tool_name}-{index}{'.jpg' if rng.random() < 1 / 7 else '.png'}"
        image.save(path, quality=rng.randint(75, 92))
        path.with_suffix(".json").write_bytes(msgspec.json.encode(spec))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int, help="images per tool")
    parser.add_argument("tools", nargs="+", choices=_TOOLS)
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        for tool_name in arguments.tools:
            with playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
                generate_samples(browser, arguments.output_directory, arguments.seed, arguments.count, tool_name)


if __name__ == "__main__":
    main()
