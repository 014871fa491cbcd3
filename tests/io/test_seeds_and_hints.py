"""Seeds, boxes and scribbles, as people save them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shapeprior.io import read_boxes, read_masks, read_part_names, read_scribbles, read_seeds

NAMES = ["a.png", "é b.png", "c.png"]
NONE = [np.nan, np.nan]
SEEDS = [[[2, 1.5], [4, 3]], [NONE, [6, 5]], [NONE, NONE]]


@pytest.mark.parametrize(
    "text",
    [
        "name,part,x,y\na.png,head,1.5,2\na.png,tail,3,4\né b.png,tail,5,6\nother.png,head,1,1",
        "\ufeffMy seeds;;;\n\nFile;Label;X (px);Y (px)\r\n"
        "a;Head;1,5;2\n;;;\nA;tail;3;4\né b;tail;5;6",
        "row\tcol\tpart\timage\tby\n"
        '2\t1.5\t"head"\ta\n6\t5\ttail\te\u0301 b.jpg\n4\t3\ttail\tC:\\x\\a.png',
        "name, part, x, y\na, head, 1.5, 2\na, tail, 3, 4\né b, tail, 5, 6\n"
        "c, head, , \nc, tail, NA, NA",
    ],
)
def test_seeds_in_a_table(save, text):
    assert_array_equal(read_seeds(path := save(text, "seeds.csv"), NAMES), SEEDS)
    assert read_part_names(path) == ["head", "tail"]


def test_parts_keep_the_order_of_the_file_unless_they_are_numbers(save):
    for parts, expected in [(["tail", "head"], ["tail", "head"]), (["10", "2"], ["2", "10"])]:
        path = save("name,part,x,y\n" + "".join(f"a,{part},1,1\n" for part in parts), "s.csv")
        assert read_part_names(path) == expected


def test_seeds_as_labelme_points(save, tmp_path):
    for image, points in [
        ("a.jpg", {"head": [1.5, 2], "tail": [3, 4]}),
        ("é b.jpg", {"tail": [5, 6]}),
    ]:
        shapes = [{"label": k, "shape_type": "point", "points": [p]} for k, p in points.items()]
        shapes.append({"label": "horse", "points": [[0, 0], [8, 0], [8, 8]]})
        save({"imagePath": f"../{image}", "shapes": shapes}, f"{image}.json")
    assert_array_equal(read_seeds(tmp_path, NAMES), SEEDS)
    assert_array_equal(read_seeds(tmp_path, ["a.jpg#1"]), SEEDS[:1])
    with pytest.raises(ValueError, match=r"could be a\.jpg#1, a\.jpg#2"):
        read_seeds(tmp_path, ["a.jpg#1", "a.jpg#2"])


def test_points_clicked_on_a_mask_may_lie_beside_it(save, tmp_path, shape):
    save(shape, "a.png")
    save({"shapes": [{"label": "head", "shape_type": "point", "points": [[1, 2]]}]}, "a.json")
    masks = read_masks(tmp_path)
    assert (masks.names, masks.skipped) == (["a.png"], [])
    assert read_seeds(tmp_path, masks.names).tolist() == [[[2, 1]]]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("", "holds no seeds"),
        ("z,head,1,2", "names z and others, but the masks are a.png"),
        ("a,head,1,2\na,head,3,4", "two seeds for 'head' in a.png"),
        ("a,head,1,", "half a point on line 2"),
        ("a,,1,2", "no part on line 2"),
        ('a,head,"1,234",2', "'1,234' as x on line 2"),
        ("a,head,1,5,2,5", "more cells on line 2"),
    ],
)
def test_bad_seeds_name_the_place(save, rows, words):
    with pytest.raises(ValueError, match=f"seeds.csv: .*{words}"):
        read_seeds(save(f"name,part,x,y\n{rows}", "seeds.csv"), NAMES)


def test_boxes(save):
    expected = {"a.jpg": (1, 2, 30, 40.5)}
    assert read_boxes(save(expected, "boxes.json")) == expected
    assert read_boxes(save("image,w,h,x,y\na.jpg,30,40.5,1,2", "boxes.csv")) == expected


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("b.json", '{"a": [1, 2, 3]}', "no box for 'a'"),
        ("b.json", '{"a": [1, 2, 3, 4], "a": [1, 2, 3, 5]}', "two boxes"),
        ("b.json", "[[1, 2, 3, 4]]", "no table of boxes"),
        ("b.csv", "name;x;y;w;h\na;1;2;3,5;1.040", "could be thousands"),
        ("b.csv", "name,x1,y1,x2,y2\na,1,2,3,4", "columns name, x, y, width, height"),
    ],
)
def test_bad_boxes(save, name, text, words):
    with pytest.raises(ValueError, match=words):
        read_boxes(save(text, name))


def test_scribbles(save):
    marks = np.zeros((6, 8), np.int8)
    marks[1], marks[4] = 1, -1
    strokes = np.array([(255, 255, 255), (34, 177, 76), (237, 28, 36)], np.uint8)[marks]
    photo = np.full((6, 8, 3), (220, 30, 110), np.uint8)  # as red as a stroke
    on_photo = np.where(marks[..., None], strokes, photo)
    on_layer = np.dstack([on_photo, np.uint8(255) * (marks != 0)])
    for content in (strokes, on_layer, (marks % 3).astype(np.uint8)):
        assert_array_equal(read_scribbles(save(content)), marks)
    assert_array_equal(read_scribbles(save(on_photo), photo), marks)
    assert_array_equal(read_scribbles(save(marks, "marks.npy")), marks)
    with pytest.raises(ValueError, match="indices and colours that disagree"):
        read_scribbles(
            save((marks % 3).astype("u1"), palette=[(0, 0, 0), (128, 0, 0), (0, 128, 0)])
        )
    with pytest.raises(ValueError, match="has no strokes"):
        read_scribbles(save(photo), photo)
