import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def photo():
    """A noisy colour gradient with no text and no uniform background."""
    rng = np.random.default_rng(1)
    gradient = Image.fromarray(rng.integers(0, 255, (5, 6, 3), np.uint8)).resize((240, 200), Image.Resampling.BICUBIC)
    Image.fromarray((np.asarray(gradient) + rng.normal(0, 4, (200, 240, 3))).clip(0, 255).astype(np.uint8)).save(
        "photo.png"
    )
    return "photo.png"
