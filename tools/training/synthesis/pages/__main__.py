"""Render random application screens with exact labels. A page depends on its seed alone; existing pages are skipped.

Run `npm install --ignore-scripts --legacy-peer-deps` here and in tools/fonts first.
"""

import argparse
import os
import random
import subprocess
import sysconfig
from itertools import groupby
from pathlib import Path

from tools.training.synthesis.pages.capture import BROWSER_DIRECTORY, ScreenCapture, open_page
from tools.training.synthesis.pages.server import serve_files

PACKAGE_DIRECTORY = Path(__file__).parent
PAGES_PER_BROWSER = 50
# Subpixel text and hinting; both are fixed when Chromium starts.
TEXT_RENDERING_MODES = ((False, "none"), (True, "slight"), (False, "slight"), (True, "full"), (False, "none"))
PHONE_RATIO = 0.07
RENDER_SCRIPT = "async values => (await import('/browser/page.js')).renderPage(...values)"


def choose_viewport(seed: int) -> tuple[int, int, float]:
    """Return the width and height in CSS pixels, and the scale."""
    generator = random.Random(seed)
    if generator.random() < PHONE_RATIO:
        return generator.choice((360, 376, 392, 412)), generator.choice((668, 740, 800)), 2
    scale = generator.choices((1, 1.25, 1.5, 2), (6, 1.5, 1.3, 1.2))[0]
    max_width, max_height = (1440, 900) if scale == 1 else (1100, 720)
    return generator.randrange(760, max_width, 4), generator.randrange(540, max_height, 4), scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sheets", action="store_true", help="render dense sheets of controls instead of screens")
    parser.add_argument("--packages", type=Path, default=PACKAGE_DIRECTORY / "node_modules")
    parser.add_argument("--fonts", type=Path, default=PACKAGE_DIRECTORY.parents[2] / "fonts" / "node_modules")
    args = parser.parse_args()
    args.output_directory.mkdir(parents=True, exist_ok=True)
    corpus_path = args.output_directory / "corpus.cache"
    if not corpus_path.exists():
        command = ["node", PACKAGE_DIRECTORY / "corpus.mjs", args.packages.resolve(), args.fonts, corpus_path]
        subprocess.run(command, check=True, env={**os.environ, "PYTHON_SOURCES": sysconfig.get_path("purelib")})
    seeds = range(args.first_seed, args.first_seed + args.count)
    paths = {seed: args.output_directory / f"synthetic-{seed:05}.webp" for seed in seeds}
    missing_seeds = [seed for seed in seeds if not paths[seed].with_suffix(".json").exists()]
    mounts = {"browser": BROWSER_DIRECTORY, "packages": args.packages, "fonts": args.fonts, "corpus.json": corpus_path}
    with serve_files(mounts) as base_url:
        for batch_index, batch in groupby(missing_seeds, lambda seed: seed // PAGES_PER_BROWSER):
            with open_page(*TEXT_RENDERING_MODES[batch_index % len(TEXT_RENDERING_MODES)]) as page:
                page.goto(f"{base_url}/browser/index.html")
                capture = ScreenCapture(page)
                for seed in batch:
                    width, height, scale = choose_viewport(seed)
                    capture.set_viewport(width, height, scale)
                    source = page.evaluate(RENDER_SCRIPT, [seed, width, height, args.sheets])
                    capture.save(paths[seed], source, is_generated=True)
            print(f"rendered batch {batch_index}", flush=True)


if __name__ == "__main__":
    main()
