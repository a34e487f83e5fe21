"""HTML and image helpers for the OCR tests."""

import html
import io

from PIL import Image


def format_pre(text):
    return f"<pre>{html.escape(text)}</pre>"


def format_table(rows):
    return "<table>" + "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows) + "</table>"


def compress_jpeg(image, quality):
    """Return `image` unchanged if `quality` is None."""
    if quality is None:
        return image
    image.convert("RGB").save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)
