"""Record the JSON output of every mode on a directory tree, to check that a refactoring preserves behaviour.

    python -m tools.record_outputs IMAGE_DIRECTORY OUTPUT_DIRECTORY [--only GLOB] [--modes ocr,glance,region,compare]
    diff -r BEFORE_DIRECTORY AFTER_DIRECTORY

`compare` runs on each `NAME-a.*` and `NAME-b.*`; the other modes run on every other image.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import msgspec

from dsh_vision import Config, DshvError, Request, Session, run

IMAGE_SUFFIXES = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jpeg", ".jpg", ".pdf", ".png", ".tiff", ".webp"}
VOLATILE_FIELDS = ("id", "created_at")
REGION = "0.1,0.1,0.6,0.5"


def build_requests(image_path: Path) -> Iterator[Request]:
    options = {"channel": "local", "no_cache": True}
    if image_path.stem.endswith("-a"):
        after_path = next(image_path.parent.glob(f"{image_path.stem.removesuffix('-a')}-b.*"))
        yield Request("compare", [image_path, after_path], **options)
    elif not image_path.stem.endswith("-b"):
        yield Request("ocr", [image_path], **options)
        yield Request("glance", [image_path], **options)
        yield Request("region", [image_path], region=REGION, **options)


def record_request(request: Request, session: Session) -> bytes:
    try:
        results = msgspec.to_builtins(list(run(request, session)))
    except DshvError as error:
        results = [{"exit_code": error.exit_code, "error": str(error)}]
    stable = [{name: value for name, value in result.items() if name not in VOLATILE_FIELDS} for result in results]
    return msgspec.json.format(msgspec.json.encode(stable), indent=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--only", default="**/*", help="glob relative to IMAGE_DIRECTORY")
    parser.add_argument("--modes", default="ocr,glance,region,compare")
    arguments = parser.parse_args()
    session = Session(config=Config())
    for image_path in sorted(arguments.image_directory.glob(arguments.only)):
        if image_path.suffix not in IMAGE_SUFFIXES:
            continue
        for request in build_requests(image_path):
            if request.mode in arguments.modes.split(","):
                relative_path = image_path.relative_to(arguments.image_directory)
                output_path = arguments.output_directory / f"{relative_path}.{request.mode}.json"
                output_path.parent.mkdir(parents=True, exist_ok=True)
                output_path.write_bytes(record_request(request, session))


if __name__ == "__main__":
    main()
