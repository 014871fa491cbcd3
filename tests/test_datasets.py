import cv2
import numpy as np
import pytest
from measures import iou
from scipy import ndimage

from shapeprior.datasets import animals, scene


@pytest.mark.parametrize("size", [(32, 32), (240, 320), (200, 90)])
def test_each_animal_is_one_piece_clear_of_the_border(size):
    for mask in animals(20, size=size):
        assert (mask.shape, mask.dtype) == (size, bool)
        assert ndimage.label(mask, np.ones((3, 3)))[1] == 1
        assert mask[1:-1, 1:-1].sum() == mask.sum()


def test_animals_differ_and_all_hold_their_head_to_the_left():
    masks = animals(20)
    assert len({mask.tobytes() for mask in masks}) == 20
    for rows, columns in map(np.nonzero, masks):
        assert columns[rows.argmin()] < columns.mean()


def test_rng_decides_everything():
    mask = animals(1, rng=3)[0]
    assert np.array_equal(mask, animals(2, rng=np.random.default_rng(3))[0])
    assert np.array_equal(scene(mask, rng=1).image, scene(np.asfortranarray(mask), rng=1).image)
    assert not np.array_equal(scene(mask, rng=1).image, scene(mask, rng=2).image)


@pytest.mark.parametrize("occlusion", [0, 0.2, 0.5, 1])
def test_the_post_hides_the_given_share(occlusion):
    mask = animals(1)[0]
    photo = scene(mask, occlusion=occlusion)
    assert (photo.image.shape, photo.image.dtype) == ((*mask.shape, 3), np.uint8)
    assert np.array_equal(photo.mask, mask)
    assert not (photo.visible & ~mask).any()
    assert photo.visible.sum() / mask.sum() == pytest.approx(1 - occlusion, abs=0.015)


@pytest.mark.parametrize("mask", [animals(1)[0], np.ones((5, 7), bool)])
def test_the_box_holds_the_shape_and_stays_in_the_picture(mask):
    x, y, width, height = scene(mask).box
    inside = mask[y : y + height, x : x + width]
    assert (inside.shape, inside.sum()) == ((height, width), mask.sum())


def test_scenes_are_neither_trivial_nor_hopeless_for_grabcut():
    scores = []
    for index, mask in enumerate(animals(5)):
        photo, classes = scene(mask, rng=index), np.zeros(mask.shape, np.uint8)
        cv2.grabCut(photo.image, classes, photo.box, None, None, 3, cv2.GC_INIT_WITH_RECT)
        found = classes == cv2.GC_PR_FGD
        scores.append(iou(found, mask))
    assert 0.6 < np.mean(scores) < 0.9


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: animals(-1), "n"),
        (lambda: animals(1, size=64), "size"),
        (lambda: scene(np.zeros((9, 9))), "mask"),
        (lambda: scene(np.ones((9, 9)), occlusion=20), "occlusion"),
    ],
)
def test_bad_input_names_the_argument(call, argument):
    with pytest.raises(ValueError, match=f"^{argument} must"):
        call()
