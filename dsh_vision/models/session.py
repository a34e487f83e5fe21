"""onnxruntime sessions, loaded from a copy of the model that is optimized for this CPU once and cached on disk."""

import logging
import platform
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import platformdirs
import xxhash

from dsh_vision.atomic_write import write_atomically
from dsh_vision.errors import ConfigError
from dsh_vision.models.registry import ModelFile

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

OPTIMIZER_VERSION = 2  # increment when the output of `quantization` changes

logger = logging.getLogger(__name__)


def load_session(
    model: ModelFile, thread_count: int, transform: Callable[[Path], bytes] = Path.read_bytes
) -> InferenceSession:
    """Load `transform(model.path)`. Transforming and optimizing take about a second, so the result is cached."""
    cache_path = platformdirs.user_cache_path("dshv") / "models" / f"{model.path.stem}-{_get_cache_key(model)}.onnx"
    try:
        return _create_session(str(cache_path), thread_count, should_optimize=False)
    except Exception:  # missing or corrupt; onnxruntime's exceptions have no common base class
        logger.info("optimizing %s into %s", model.path, cache_path)
    try:
        return _optimize_model(transform(model.path), cache_path, thread_count)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        message = f"Cannot load the OCR model {model.path}: {cause}"
        raise ConfigError(message, "Replace it, or reinstall dshv.") from error


def _optimize_model(model: bytes, cache_path: Path, thread_count: int) -> InferenceSession:
    try:
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(cache_path) as temporary_path:
            return _create_session(model, thread_count, output_path=temporary_path)
    except Exception as error:  # a read-only or full disk only costs time
        logger.info("cannot write %s: %s", cache_path, error)
        return _create_session(model, thread_count)


def _create_session(
    model: str | bytes, thread_count: int, *, should_optimize: bool = True, output_path: Path | None = None
) -> InferenceSession:
    import onnxruntime as ort  # deferred, so that the import overlaps with image decoding

    options = ort.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # input widths vary
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not should_optimize:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    if output_path:
        options.optimized_model_filepath = str(output_path)
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)


def _get_cache_key(model: ModelFile) -> str:
    """An optimized model is valid only for the CPU and the onnxruntime version that produced it."""
    import onnxruntime as ort

    cpu = platform.machine(), [cv2.checkHardwareSupport(feature) for feature in range(512)]
    return xxhash.xxh3_64_hexdigest(repr((OPTIMIZER_VERSION, ort.__version__, cpu, model.digest)).encode())
