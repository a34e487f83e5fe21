"""Location and hashing of model files. A cache hit imports this module, so it must not import numpy."""

from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import xxhash

from dsh_vision.errors import ConfigError

BUNDLED_DIRECTORY = Path(__file__).parent
SAMPLE_COUNT, SAMPLE_BYTES = 8, 4096

type ModelRole = Literal["det", "rec"]


class ModelFile(NamedTuple):
    path: Path
    digest: str  # equal for every copy of the file


def get_bundled_model(name: str) -> ModelFile:
    """Return `name`.onnx from this package."""
    return _hash_installed_file(BUNDLED_DIRECTORY / f"{name}.onnx")


def find_ppocr_model(models_directory: Path | None, role: ModelRole) -> ModelFile:
    """Return the current detection or recognition model in `models_directory`, or in the rapidocr package if None."""
    if model := _search_ppocr_model(models_directory, role):
        return model
    raise ConfigError(
        f"No OCR model named *{role}*.onnx in {models_directory or 'the rapidocr package'}.",
        "Set models_dir in the config to a directory of PP-OCR models, or reinstall dshv.",
    )


def get_weights_hash(models_directory: Path | None) -> str:
    """Return a hash of every model that can affect a result, for cache keys. A missing model is not an error."""
    models = [*_list_bundled_models(), *(_search_ppocr_model(models_directory, role) for role in ("det", "rec"))]
    return xxhash.xxh3_128_hexdigest(repr([model and model.digest for model in models]).encode())


@cache
def _list_bundled_models() -> list[ModelFile]:
    return list(map(_hash_installed_file, _list_model_files(BUNDLED_DIRECTORY, ".onnx", ".npz")))


def _list_model_files(directory: Path, *suffixes: str) -> list[Path]:
    """`Path.glob` would compile a regular expression, which costs a cache hit a millisecond for each pattern."""
    paths = directory.iterdir() if directory.is_dir() else ()
    return sorted(path for path in paths if path.name.endswith(suffixes) and path.is_file())


def _search_ppocr_model(models_directory: Path | None, role: ModelRole) -> ModelFile | None:
    directory = models_directory or _find_rapidocr_directory()
    paths = [path for path in _list_model_files(directory, ".onnx") if role in path.name] if directory else []
    if not paths:
        return None
    if models_directory is None:
        return _hash_installed_file(paths[-1])
    status = paths[-1].stat()
    return _hash_user_file(paths[-1], (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _find_rapidocr_directory() -> Path | None:
    package = find_spec("rapidocr")  # importing it is slow
    return Path(package.origin).with_name("models") if package and package.origin else None


@cache
def _hash_installed_file(path: Path) -> ModelFile:
    """Hash the size and evenly spaced samples, which is enough for released weights: training changes all of them."""
    size = path.stat().st_size
    digest = xxhash.xxh3_64(str(size).encode())
    with path.open("rb", buffering=0) as file:
        for index in range(SAMPLE_COUNT):
            file.seek(max(0, size - SAMPLE_BYTES) * index // (SAMPLE_COUNT - 1))
            digest.update(file.read(SAMPLE_BYTES))
    return ModelFile(path, digest.hexdigest())


@lru_cache(maxsize=8)
def _hash_user_file(path: Path, file_status: tuple[int, ...]) -> ModelFile:
    """Hash the whole file, since a user can edit any part of it. `file_status` only invalidates the memoized hash."""
    return ModelFile(path, xxhash.xxh3_64_hexdigest(path.read_bytes()))
