"""Model files, their optimized copies and hashes, and the line cache."""

import shutil

import numpy as np
import onnx
import pytest

from dsh_vision.errors import ConfigError
from dsh_vision.models import quantization, registry
from dsh_vision.ocr.engine import Engine
from dsh_vision.ocr.recognition.ctc_model import CtcRecognizer
from dsh_vision.ocr.recognition.screen_model import ScreenRecognizer

TEXT = "Gate 14 closes at noon"


class InMemoryLineCache(dict):
    def get_many(self, keys):
        return {key: self[key] for key in keys if key in self}

    put_many = dict.update


@pytest.fixture
def pixels(draw_text):
    """A noisy image, which only the neural detector and the CTC model can read."""
    clean = np.asarray(draw_text(TEXT))
    return (0.8 * clean + np.random.default_rng(0).uniform(0, 25, clean.shape)).astype(np.uint8)


@pytest.fixture
def models_directory(tmp_path):
    for role in "det", "rec":
        shutil.copy(registry.find_ppocr_model(None, role).path, tmp_path / f"{role}.onnx")
    return tmp_path


def test_only_a_changed_line_is_recognized_again(read_page, draw_text, monkeypatch):
    line_cache, crops = InMemoryLineCache(), []
    read_page(draw_text(f"{TEXT}\nSeat 31 by the window\nPlease queue here"), line_cache)
    predict = ScreenRecognizer.predict_chars
    monkeypatch.setattr(ScreenRecognizer, "predict_chars", lambda self, crop: crops.append(crop) or predict(self, crop))
    page = read_page(draw_text(f"{TEXT}\nSeat 37 by the window\nPlease queue here"), line_cache)
    assert page.text == f"{TEXT}\nSeat 37 by the window\nPlease queue here"
    assert len(crops) == 1


def test_clean_latin_text_does_not_use_the_ctc_model(read_page, render_html, monkeypatch):
    monkeypatch.delattr(CtcRecognizer, "predict_steps")
    assert read_page(render_html("The ferry departs at noon", scale=2)).text == "The ferry departs at noon"


def test_quantization_is_deterministic():
    path = registry.find_ppocr_model(None, "rec").path
    assert quantization.quantize_recognizer(path) == quantization.quantize_recognizer(path)


def test_cpu_with_inaccurate_int8_uses_floats(pixels, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(quantization, "is_int8_accurate", lambda: False)
    assert Engine().read_page(pixels).text == TEXT
    assert b"DynamicQuantize" not in next(tmp_path.glob("models/*rec_*.onnx")).read_bytes()


def test_corrupt_or_unwritable_model_cache_does_not_change_the_result(pixels, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    Engine().read_page(pixels)
    [cache_path] = tmp_path.glob("models/*rec_*.onnx")
    cache_path.write_bytes(b"truncated")
    assert Engine().read_page(pixels).text == TEXT
    assert cache_path.stat().st_size > 1_000_000
    shutil.rmtree(cache_path.parent)
    cache_path.parent.write_text("a file instead of the directory")
    assert Engine().read_page(pixels).text == TEXT


def test_missing_or_invalid_model_is_named_in_the_error(pixels, models_directory):
    (models_directory / "rec.onnx").unlink()
    with pytest.raises(ConfigError, match="No OCR model named"):
        Engine(models_directory).read_page(pixels)
    (models_directory / "my_rec.onnx").write_text("not a model")
    with pytest.raises(ConfigError, match=r"Cannot load the OCR model .*my_rec\.onnx"):
        Engine(models_directory).read_page(pixels)


def test_running_engine_loads_a_replaced_model_and_ignores_its_cached_lines(pixels, models_directory):
    engine, line_cache = Engine(models_directory), InMemoryLineCache()
    assert engine.read_page(pixels, line_cache).text == TEXT
    model = onnx.load(models_directory / "rec.onnx")
    alphabet = next(entry for entry in model.metadata_props if entry.key == "character")
    alphabet.value = alphabet.value.translate(str.maketrans("47", "74"))
    onnx.save(model, models_directory / "rec.onnx")
    assert engine.read_page(pixels, line_cache).text == TEXT.replace("4", "7")


def test_weights_hash_covers_every_bundled_model(tmp_path, monkeypatch):
    hashes = set()
    for index, contents in enumerate([(b"a", b"b"), (b"x", b"b"), (b"a", b"x"), (b"a", b"b", b"c"), (b"a", b"b")]):
        directory = tmp_path / str(index)
        directory.mkdir()
        for number, content in enumerate(contents):
            (directory / f"{number}.onnx").write_bytes(content)
        monkeypatch.setattr(registry, "BUNDLED_DIRECTORY", directory)
        monkeypatch.setattr(registry, "_list_bundled_models", registry._list_bundled_models.__wrapped__)
        hashes.add(registry.get_weights_hash(None))
        monkeypatch.undo()
    assert len(hashes) == 4  # the last directory is a copy of the first
