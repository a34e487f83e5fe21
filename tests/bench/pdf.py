"""Time the conversion of a born-digital PDF to Markdown, beside other commands: python -m tests.bench.pdf

Each peer is NAME=COMMAND, where {} is the file:

    python -m tests.bench.pdf 'markitdown=markitdown {}' \\
        'pymupdf4llm=python -c "import pymupdf4llm, sys; print(pymupdf4llm.to_markdown(sys.argv[1]))" {}'

The default file is 100 dense pages of Python's documentation, printed by Chromium. Each command runs once, on an empty
store. CPU time includes child processes.
"""

import argparse
import html
import shlex
from pathlib import Path
from pydoc_data.topics import topics
from random import Random

from tests.bench.processes import DSHV, enter_empty_project, print_header, print_row, run_command
from tests.browser import launch_browser

PARAGRAPHS_PER_PAGE = 15
PARAGRAPHS_PER_SECTION = 9
MIN_PARAGRAPH_CHARACTERS = 250


def write_dense_pdf(path, page_count):
    blocks = (block for text in topics.values() for block in text.split("\n\n"))
    prose = [
        block for block in blocks if len(block) > MIN_PARAGRAPH_CHARACTERS and block[0] != " " and "|" not in block
    ]
    body = "".join(
        f"<h2>Section {index}</h2>" * (index % PARAGRAPHS_PER_SECTION == 0) + f"<p>{html.escape(paragraph)}</p>"
        for index, paragraph in enumerate(Random(0).choices(prose, k=PARAGRAPHS_PER_PAGE * page_count))
    )
    with launch_browser() as browser:
        page = browser.new_page()
        page.set_content(f"<body style='font: 10pt serif; text-align: justify'>{body}")
        margin = dict.fromkeys(["top", "left", "right", "bottom"], "2cm")
        page.pdf(path=path, page_ranges=f"1-{page_count}", margin=margin)
    return path


def main(args):
    peers = {name: shlex.split(command) for name, _, command in (peer.partition("=") for peer in args.peers)}
    path = args.file and args.file.resolve()
    with enter_empty_project() as project:
        path = path or write_dense_pdf(project / "dense.pdf", args.pages)
        print_header(path.name, ["Command", "s", "CPU s", "Words", "Time relative to dshv"])
        dshv_seconds = None
        for name, command in {"dshv": [DSHV, "ocr", "--format", "markdown", "{}"], **peers}.items():
            result = run_command([path if argument == "{}" else argument for argument in command])
            dshv_seconds = dshv_seconds or result.seconds
            times = f"{result.seconds:.1f}", f"{result.cpu_seconds:.1f}"
            print_row([name, *times, len(result.output.split()), f"{result.seconds / dshv_seconds:.1f}x"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peers", nargs="*", metavar="NAME=COMMAND")
    parser.add_argument("--file", type=Path, help="a PDF to use instead of the generated one")
    parser.add_argument("--pages", type=int, default=100, help="of the generated PDF")
    main(parser.parse_args())
