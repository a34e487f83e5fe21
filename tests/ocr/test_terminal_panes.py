"""Terminal panes are read cell by cell, including box drawing, block elements and the cell under the cursor."""

import pytest
from PIL import Image, ImageDraw, ImageFont

CELL_WIDTH, CELL_HEIGHT, MARGIN = 12, 23, 4
FOREGROUND, BACKGROUND = "#d0d0d0", "#101418"
SESSION = ["$ make release target=staging", "copying packages to the server", "uploaded 12 of 12 packages"]


@pytest.fixture
def draw_terminal():
    """Draw rows on a character grid. `cursor` is (row, column, shape)."""
    try:
        font = ImageFont.truetype("DejaVuSansMono.ttf", 20)
    except OSError:
        pytest.skip("needs fonts-dejavu-core")

    def draw(rows, cursor=None):
        image = Image.new("RGB", (44 * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN), BACKGROUND)
        for row, text in enumerate(rows):
            for column, char in enumerate(text):
                shape = cursor[2] if cursor and cursor[:2] == (row, column) else None
                is_filled = shape == "block" or char == "█"
                cell = Image.new("RGB", (CELL_WIDTH, CELL_HEIGHT), FOREGROUND if is_filled else BACKGROUND)
                canvas = ImageDraw.Draw(cell)
                canvas.text((0, 18), char, BACKGROUND if shape == "block" else FOREGROUND, font, anchor="ls")
                if shape in ("hollow", "beam"):
                    right = CELL_WIDTH - 1 if shape == "hollow" else 0
                    canvas.rectangle((0, 0, right, CELL_HEIGHT - 1), outline=FOREGROUND)
                image.paste(cell, (MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT))
        return image

    return draw


@pytest.mark.parametrize(
    "rows",
    [
        ["├── packages", "│   └── server.py", "└── tests"],
        ["┌──────┬─────┐", "│ name │ 120 │", "├──────┼─────┤", "│ size │ 345 │", "└──────┴─────┘"],
        ["╔══════╗", "║ done ║", "╚══════╝"],
        ["+------+", "| done |", "+------+"],
        ["saving ████████     8 of 12"],
    ],
    ids=["tree", "table", "double", "ascii", "progress bar"],
)
def test_line_and_block_graphics_are_characters(read_page, draw_terminal, rows):
    assert read_page(draw_terminal(SESSION + rows)).text.splitlines() == SESSION + rows


@pytest.mark.parametrize("shape", ["block", "hollow", "beam"])
def test_character_under_the_cursor_is_read(read_page, draw_terminal, shape):
    assert read_page(draw_terminal(SESSION, cursor=(1, 9, shape))).text.splitlines() == SESSION
