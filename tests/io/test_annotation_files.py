import base64
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from pycocotools import mask as coco_mask
from skimage.draw import polygon2mask

from shapeprior import read_mask, read_masks
from shapeprior.io.annotations.drawing import fill_polygon

SQUARE = [10, 20, 30, 20, 30, 50, 10, 50]


def block(rows, columns):
    mask = np.zeros((90, 120), bool)
    mask[slice(*rows), slice(*columns)] = True
    return mask


def coco(*segmentations, **fields):
    return {
        "images": [{"id": 1, "file_name": "photos/a.jpg", "height": 90, "width": 120}],
        "categories": [{"id": 4, "name": "horse"}, {"id": 5, "name": "cow"}],
        "annotations": [
            {"image_id": 1, "category_id": 4 + index % 2, "segmentation": segmentation, **fields}
            for index, segmentation in enumerate(segmentations)
        ],
    }


def labelme(*shapes):
    fields = ("label", "shape_type", "points", "group_id", "mask")
    shapes = [dict(zip(fields, shape, strict=False)) for shape in shapes]
    return {"imagePath": "..\\a.png", "imageHeight": 90, "imageWidth": 120, "shapes": shapes}


def cvat(shapes):
    return (
        f'<annotations><image name="a.jpg" height="90" width="120">{shapes}</image></annotations>'
    )


def runs(flat):
    return np.diff(np.flatnonzero(np.diff(flat, prepend=0)), prepend=0, append=flat.size).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_polygons_cover_the_pixel_centres_inside_them(seed):
    points = np.random.default_rng(seed).uniform(-15, 55, (9, 2))
    assert_array_equal(
        fill_polygon(points, (30, 40)), polygon2mask((30, 40), points[:, ::-1] - 0.5)
    )


def test_coco_in_its_three_encodings(save, shape):
    compressed = coco_mask.encode(np.asfortranarray(shape))["counts"].decode()
    encoded = [{"size": [90, 120], "counts": c} for c in (runs(shape.ravel("F")), compressed)]
    masks = read_masks(save(coco([SQUARE], *encoded), "coco.json"))
    assert_array_equal(list(masks), [block((20, 50), (10, 30)), shape, shape])
    assert masks.names == ["photos/a.jpg#1", "photos/a.jpg#2", "photos/a.jpg#3"]
    assert masks.classes == ["horse", "cow", "horse"]


@pytest.mark.parametrize("degenerate", [[40, 40, 60, 60], [40, 40], [], [1, 1, 5, 5, 9, 9]])
def test_a_coco_polygon_without_area_is_not_taken_for_a_box(save, degenerate):
    masks = read_masks(save(coco([degenerate, SQUARE], [degenerate]), "coco.json"))
    assert_array_equal(list(masks), [block((20, 50), (10, 30))])
    assert masks.skipped == [("photos/a.jpg#2", "is empty")]


@pytest.mark.parametrize("counts", [[5, 5], [-1, 10801], "55", "o", "é", "oooo?" * 2])
def test_runs_that_do_not_fill_the_image_are_refused(save, counts):
    with pytest.raises(ValueError, match=r"coco\.json: .*export it again"):
        read_masks(save(coco({"size": [90, 120], "counts": counts}), "coco.json"))


def test_crowds_and_bare_boxes_are_not_objects(save):
    with pytest.raises(ValueError, match="is a crowd"):
        read_masks(save(coco([SQUARE], iscrowd=1), "coco.json"))
    with pytest.raises(ValueError, match="has a box but no outline"):
        read_masks(save("0 0.5 0.5 0.2 0.2", "a.txt"), size=(90, 120))


def test_a_class_is_picked_by_name_or_number(save):
    path = save(coco([SQUARE], [[0, 0, 9, 0, 9, 9, 0, 9]]), "coco.json")
    assert read_masks(path, label="cow").names == read_masks(path, label=5).names
    assert read_mask(path, label="cow").sum() == 81
    assert np.unique(read_masks(path, labels=True)[0]).tolist() == [0, 4, 5]
    cropped = read_masks(path, label="cow", instances=True)
    assert cropped[0].sum() == 81 and not cropped.known[0][0, 0]
    with pytest.raises(ValueError, match="has no label hrose; it has cow, horse"):
        read_masks(path, label="hrose")


def test_labelme_shapes(save, shape):
    patch = base64.b64encode(save(shape).read_bytes()).decode()
    document = labelme(
        ("a", "rectangle", [[29, 49], [10, 20]]),
        ("b", "circle", [[60, 45], [60, 75]]),
        ("c", "mask", [[-20, 0], [99, 89]], None, patch),
        ("d", "line", [[0, 0], [9, 9]]),
    )
    rectangle, circle, pasted = masks = read_masks(save(document, "a.json"))
    assert_array_equal(rectangle, block((20, 50), (10, 30)))
    assert circle.sum() == pytest.approx(np.pi * 30.5**2, rel=0.01)
    assert_array_equal(pasted[:, :100], shape[:, 20:])
    assert masks.skipped == [("a.png#4", "is a line, which has no area")]


def test_labelme_groups_holes_and_ignored_regions(save):
    document = labelme(
        ("cat", "rectangle", [[0, 0], [9, 9]], 0),
        ("cat", "rectangle", [[20, 0], [29, 9]], 0),
        ("_background_", "rectangle", [[2, 2], [3, 3]]),
        ("__ignore__", "rectangle", [[10, 0], [19, 9]]),
    )
    masks = read_masks(save(document, "a.json"))
    assert [mask.sum() for mask in masks] == [196]
    assert_array_equal(~masks.known[0], block((0, 10), (10, 20)))


def test_classes_without_numbers_are_numbered_by_the_caller(save):
    corners = [[0, 0], [9, 9]], [[20, 0], [29, 9]]
    path = save(labelme(("a", "rectangle", corners[0]), ("b", "rectangle", corners[1])), "a.json")
    assert read_mask(path, labels=True, label=["b", "a"])[0, [0, 20]].tolist() == [2, 1]
    with pytest.raises(ValueError, match="label="):
        read_mask(path, labels=True)


def test_photos_beside_their_annotations_are_not_masks(save, tmp_path, shape):
    save(labelme(("cat", "rectangle", [[0, 0], [9, 9]])), "a.json")
    save(shape, "a.png")
    masks = read_masks(tmp_path)
    assert (masks.names, masks.skipped) == (["a.png#1"], [])


@pytest.mark.parametrize("photo", ["labels/train/a.JPG", "images/train/a.png"])
def test_yolo_takes_its_size_from_the_upright_photo(save, photo):
    path = save("\ufeff0 0.25 0.1 0.5 0.1 0.5 0.5 0.25 0.5 0.93\r\n\r\n", "labels/train/a.txt")
    with pytest.raises(ValueError, match=r"a\.txt: .*size="):
        read_mask(path)
    assert_array_equal(read_mask(path, size=(90, 120), label=0), block((9, 46), (30, 61)))
    exif = Image.Exif()
    exif[0x0112] = 6
    save(np.zeros((120, 90), np.uint8), photo, exif=exif)
    assert_array_equal(read_mask(path, labels=True), block((9, 46), (30, 61)))


@pytest.mark.parametrize("line", ["0 10 10 50 10 50 50", "0 0,1 0,1 0,5 0,1 0,5 0,5", "horse"])
def test_a_bad_yolo_line_is_named(save, line):
    with pytest.raises(ValueError, match=r"a\.txt: line 2 "):
        read_mask(save(f"\n{line}", "a.txt"), size=(9, 9))


def test_cvat_shapes(save):
    document = cvat(
        '<polygon label="a" points="10,20;30,20;30,50;10,50"/>'
        '<box label="a" xtl="5" ytl="25" xbr="35" ybr="45" rotation="90"/>'
        '<mask label="a" rle="0, 2, 3, 1" left="7" top="3" width="3" height="2"/>'
        '<ellipse label="a" cx="60" cy="45" rx="40" ry="10" rotation="45"/>'
        '<polyline label="a" points="0,0;9,9"/>'
    )
    polygon, box, brush, ellipse = read_masks(save(document, "a.xml"))
    assert_array_equal([polygon, box], [block((20, 50), (10, 30))] * 2)
    assert np.argwhere(brush).tolist() == [[3, 7], [3, 8], [4, 9]]
    assert ellipse.sum() == pytest.approx(np.pi * 400, rel=0.02)
    assert ellipse[65, 80] and not ellipse[25, 80]


def test_cvat_tracks(save):
    document = """<annotations>
      <meta><task><original_size><width>12</width><height>9</height></original_size></task></meta>
      <track id="0" label="cat">
        <box frame="3" outside="0" xtl="0" ytl="0" xbr="2" ybr="2"/>
        <box frame="4" outside="1" xtl="0" ytl="0" xbr="2" ybr="2"/>
      </track></annotations>"""
    masks = read_masks(save(document, "a.xml"), label="cat")
    assert (masks.names, masks[0].shape, masks[0].sum()) == (["frame_000003#1"], (9, 12), 4)


def test_coco_ids_may_be_floats_as_pandas_writes_them(tmp_path):
    outline = {"image_id": 7, "category_id": 1, "segmentation": [[1, 1, 8, 1, 8, 8]]}
    document = {
        "images": [{"id": 7.0, "file_name": "a.jpg", "height": 9, "width": 9}],
        "categories": [{"id": 1.0, "name": "cat"}],
        "annotations": [outline],
    }
    (path := tmp_path / "a.json").write_text(json.dumps(document))
    assert read_masks(path).classes == ["cat"]
