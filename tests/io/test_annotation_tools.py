"""Classes, void and each tool's own habits."""

import json

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pycocotools import mask as coco_mask

from shapeprior import read_mask, read_masks

SQUARE = "0 .1 .1 .3 .1 .3 .3 .1 .3"


def square(left):
    return [[left, 0, left + 4, 0, left + 4, 4, left, 4]]


def coco(categories, used=None):
    """A square for each category that is used, from left to right."""
    return {
        "images": [{"id": 1, "file_name": "a.jpg", "height": 9, "width": 20}],
        "categories": [{"id": id_, "name": name} for id_, name in categories.items()],
        "annotations": [
            {"image_id": 1, "category_id": id_, "segmentation": square(5 * place)}
            for place, id_ in enumerate(used or categories)
        ],
    }


def labelme(*bars):
    """Each bar is a label, its first and last column, and perhaps a group."""
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": [[a, 0], [b, 1]], "group_id": group}
        for label, a, b, group in ((*bar, None)[:4] for bar in bars)
    ]
    return {"imageHeight": 2, "imageWidth": 8, "shapes": shapes}


def values(path, **options):
    return read_mask(path, labels=True, **options)[0, ::5].tolist()


def test_a_coco_category_0_is_a_class_like_any_other(save):
    path = save(coco({0: "head", 1: "body"}), "a.json")
    assert values(path) == values(path, label=["head", "body"]) == [1, 2, 0, 0]
    assert values(save(coco({0: "head", 1: "body"}, [1]), "a.json")) == [2, 0, 0, 0]


def test_an_unused_background_or_parent_leaves_the_ids_alone(save):
    assert values(save(coco({0: "_background_", 1: "a"}, [1]), "a.json"))[0] == 1
    document = coco({0: "pets", 1: "cat"}, [1])
    document["categories"][1]["supercategory"] = "pets"
    assert values(save(document, "a.json"))[0] == 1


def test_text_is_first_a_name_and_a_number_an_id(save):
    path = save(coco({1: "0", 2: "1"}), "a.json")
    found = [read_masks(path, label=label).classes for label in ("1", 1, 0, "2")]
    assert found == [["1"], ["0"], ["0"], ["1"]]
    with pytest.raises(ValueError, match="has no label 1"):
        read_masks(save(coco({1: "0", 2: "1"}, [1]), "a.json"), label="1")
    path = save(labelme(("0", 0, 1), ("1", 5, 6)), "a.json")
    assert values(path, label=["0", "1"]) == [1, 2]


def test_case_and_spaces_do_not_hide_a_class(save):
    path = save(labelme(("cell", 0, 0), ("Cell", 2, 2), ("cell ", 5, 5), ("dust", 7, 7)), "a.json")
    assert len(read_masks(path, label="cell")) == 3
    assert read_mask(path, label="CELL", labels=True)[0].tolist() == [1, 0, 1, 0, 0, 1, 0, 0]


def test_labelme_shapes_are_drawn_in_their_order(save):
    bars = ("1", 0, 3, 7), ("2", 2, 5), ("1", 5, 6, 7), ("__ignore__", 0, 1), ("2", 1, 1)
    whole = read_masks(path := save(labelme(*bars), "a.json"), labels=True)
    assert whole[0][0].tolist() == [0, 2, 2, 2, 2, 1, 1, 0]
    assert np.flatnonzero(~whole.known[0][0]).tolist() == [0]
    first = read_masks(path, label=1)
    assert np.flatnonzero(first[0][0]).tolist() == [2, 3, 5, 6]
    assert not first.known[0][0, 0]


@pytest.mark.parametrize("end", ["", " .9", " 7", " .9 1", " .9 12", " 1 3"])
def test_yolo_s_confidence_and_track_id_are_no_corner(save, end):
    mask = read_mask(save(SQUARE + end, "a.txt"), size=(100, 100))
    assert_array_equal(mask, np.pad(np.ones((21, 21), bool), (10, 69)))


def test_track_1_beside_other_tracks(save):
    masks = read_masks(save(f"{SQUARE} .2 1\n{SQUARE} .8 2", "a.txt"), size=(100, 100))
    assert [mask.sum() for mask in masks] == [441, 441]


@pytest.mark.parametrize(
    "corners",
    [
        ".1 .5 .3 .5 .3 1 .1 1",
        ".2 .2 .6 .2 .6 .8 .2 1",
        ".1 .1 .9 .1 .5 1",
        ".13 .2 .77 .31 .4 .95",
    ],
)
def test_yolo_polygons_fill_as_in_ultralytics_down_to_the_bottom_edge(save, corners):
    points = np.array(corners.split(), np.float32).reshape(-1, 2) * np.float32([120, 90])
    expected = cv2.fillPoly(np.zeros((90, 120), np.uint8), [points.astype(np.int32)], 1)
    assert_array_equal(read_mask(save(f"0 {corners}", "a.txt"), size=(90, 120)), expected)


@pytest.mark.parametrize(
    ("layout", "text"),
    [
        (
            "{kind}/{split}",
            "path: /gone\ntrain: images/train\nval: images/val\nnames: {0: no, 1: b}",
        ),
        (
            "{split}/{kind}",
            "train: ../train/images\nval: ../val/images\ntest: ../test/images\nnames: [no, b]",
        ),
        ("{kind}/{split}", "train: train.txt\nval: [images/val]\nnames:\n- no\n- b"),
    ],
)
def test_data_yaml_gives_names_and_splits(save, tmp_path, layout, text):
    for split, line in [("train", SQUARE), ("val", f"1{SQUARE[1:]}")]:
        save(np.zeros((100, 50), np.uint8), f"{layout.format(kind='images', split=split)}/a.jpg")
        labels = save(line, f"{layout.format(kind='labels', split=split)}/a.txt")
    save("./images/train/a.jpg\n", "train.txt")
    masks = read_masks(path := save(text, "data.yaml"))
    assert (masks.classes, masks[0].shape) == (["no", "b"], (100, 50))
    assert read_masks(tmp_path).names == masks.names
    assert read_masks(path, key="val").names == masks.names[1:]
    assert read_masks(labels.parent, label="b").classes == read_masks(labels, label=1).classes
    with pytest.raises(ValueError, match="has the splits train, val"):
        read_masks(path, key="extra")


def run_lengths(mask):
    encoded = coco_mask.encode(np.asfortranarray(mask))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def test_cvat_s_brush_masks_are_no_crowds(save):
    document, brush = coco({1: "a"}, [1, 1]), np.eye(9, 20, dtype=bool)
    for annotation in document["annotations"]:
        annotation |= {"iscrowd": 1, "segmentation": run_lengths(brush)}
    document["annotations"][0]["attributes"] = {"occluded": False}
    masks = read_masks(save(document, "a.json"))
    assert_array_equal(list(masks), [brush])
    assert masks.skipped == [("a.jpg#2", "is a crowd, not one object")]
    del document["annotations"][0]["attributes"]
    assert len(read_masks(save(document, "a.json"))) == 2


def test_a_coco_results_list(save, shape):
    found = [{"image_id": n, "category_id": n, "segmentation": run_lengths(shape)} for n in (4, 9)]
    masks = read_masks(save(json.dumps(found), "a.json"), label=9)
    assert masks.names == ["9#1"] and np.array_equal(masks[0], shape)
    path = save(json.dumps(coco({1: "a"})["annotations"]), "a.json")
    assert read_mask(path, size=(9, 9)).sum() == 16
    with pytest.raises(ValueError, match="size="):
        read_mask(path)


def test_each_video_of_a_cvat_project_has_its_own_size(save):
    size = "<original_size><width>{}</width><height>9</height></original_size>"
    tasks = "".join(f"<task><id>{n}</id>{size.format(n)}</task>" for n in (12, 20))
    box = '<box frame="0" outside="0" xtl="0" ytl="0" xbr="2" ybr="2"/>'
    tracks = "".join(f'<track label="a" task_id="{n}">{box}</track>' for n in (12, 20))
    text = (
        f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>"
    )
    masks = read_masks(save(text, "a.xml"))
    assert [mask.shape for mask in masks] == [(9, 12), (9, 20)]
    assert masks.names == ["task_12_frame_000000#1", "task_20_frame_000000#1"]


def brush_bytes(mask):
    """Label Studio's bit stream: the first pixel word by word, and each later one as a run."""
    first, *rest = 255 * mask.ravel()
    bits = f"{4 * mask.size:032b}00111" + "0010" * 4 + "0" + "00" + "011" + f"{first:08b}" * 4
    bits += "".join(f"100011{value:08b}" for value in rest)
    return [int(bits[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8)]


@pytest.mark.parametrize("is_minimal", [False, True])
def test_label_studio(save, is_minimal):
    brush, size = np.eye(10, 20, dtype=bool), {"original_height": 10, "original_width": 20}
    regions = [
        {"format": "rle", "rle": brush_bytes(brush), "brushlabels": ["a"]},
        {"points": [[10, 20], [50, 20], [50, 60], [10, 60]], "polygonlabels": ["b"]},
        {"x": 50, "y": 20, "width": 20, "height": 80, "rotation": 90, "rectanglelabels": ["c"]},
        {"x": 50, "y": 20, "width": 1, "keypointlabels": ["d"]},
    ]
    data = {"image": "/data/upload/3/0a1b2c3d-my%20cat.jpg"}
    result = [{"id": str(n), "value": region} | size for n, region in enumerate(regions)]
    task = {"data": data, "annotations": [{"result": result, "was_cancelled": n} for n in (0, 1)]}
    if is_minimal:
        task = data | {"tag": [region | size for region in regions]}
    masks = read_masks(save(json.dumps([task]), "a.json"))
    block = np.pad(np.ones((4, 8), bool), ((2, 4), (2, 10)))
    assert_array_equal(list(masks), [brush, block, block])
    assert (masks.names[0], masks.classes) == ("my cat.jpg#1", ["a", "b", "c"])
