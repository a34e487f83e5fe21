import random

import pytest
from PIL import Image

from dsh_vision.errors import InputError, UsageError
from dsh_vision.images.page_ranges import parse_page_ranges, select_pages
from dsh_vision.images.sources import read_source


@pytest.fixture(params=["pages.pdf", "pages.tiff"])
def nine_pages(request):
    page = Image.new("L", (8, 8))
    page.save(request.param, save_all=True, append_images=[page] * 8)
    return read_source(request.param)


def test_pages_are_selected_once_in_the_given_order(nine_pages):
    expected = {"2-5,9": [2, 3, 4, 5, 9], "8-": [8, 9], " 3 – 4，１, 3": [3, 4, 1], "8-999999999": [8, 9]}
    assert {text: select_pages(nine_pages, text) for text in expected} == expected
    with pytest.raises(InputError, match="no page 10\nIts last page is 9"):
        select_pages(nine_pages, "1,10")


@pytest.mark.parametrize("text", ["", "0", "5-2", "1,,2", "-3", "1-2-3", "one", "1.5", "9" * 5000], ids=lambda t: t[:8])
def test_invalid_selection_is_a_usage_error(text):
    with pytest.raises(UsageError, match="not a page number"):
        parse_page_ranges(text)


def test_formatted_ranges_round_trip():
    rng = random.Random(0)
    for _ in range(200):
        ranges = [range(start := rng.randint(1, 99), start + rng.randint(1, 9)) for _ in range(rng.randint(1, 4))]
        text = ",".join(f"{pages[0]}-{pages[-1]}" if len(pages) > 1 else str(pages[0]) for pages in ranges)
        assert parse_page_ranges(text) == ranges
