import random

from dsh_vision.geometry import expand_box, get_area, intersect_boxes, translate_box, union_boxes


def pixels(box):
    return {(x, y) for x in range(box[0], box[2]) for y in range(box[1], box[3])}


def test_boxes_behave_as_sets_of_pixels():
    rng = random.Random(1)

    def box():
        (left, right), (top, bottom) = (sorted(rng.sample(range(12), 2)) for _ in range(2))
        return left, top, right, bottom

    for _ in range(300):
        a, b = box(), box()
        assert get_area(intersect_boxes(a, b)) == len(pixels(a) & pixels(b))
        assert pixels(union_boxes([a, b])) >= pixels(a) | pixels(b)
        assert pixels(translate_box(a, 2, -3)) == {(x + 2, y - 3) for x, y in pixels(a)}
        assert pixels(a) <= pixels(expand_box(a, 3, (12, 12))) <= pixels((0, 0, 12, 12))
