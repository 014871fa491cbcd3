"""Arrays as networks and resamplers leave them."""

import numpy as np
import pytest
from measures import iou
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi

import shapeprior as sp
from shapeprior.inputs import as_classes, as_image, as_prediction, kept_axes


@pytest.mark.parametrize(
    ("shape", "ndim", "kept"),
    [
        ((1, 5, 6), 2, [1, 2]),
        ((5, 6, 1), 2, [0, 1]),
        ((1, 1, 4, 5, 6), 2, [2, 3, 4]),
        ((1, 1, 5, 6), 3, [1, 2, 3]),
        ((1, 6), 2, [0, 1]),
    ],
)
def test_axes_of_length_one_go(shape, ndim, kept):
    assert kept_axes(shape, ndim) == kept


@pytest.mark.parametrize("axes", [0, -1, (0, 1)])
def test_masks_with_a_channel_axis_give_the_same_flat_prior(animals, axes):
    quick = {"model": sp.models.ShapeOdds(4, 2), "grid": 16, "augment": False}
    masks = [np.expand_dims(mask, axes) for mask in animals[:3]]
    spacing = np.where(np.array(masks[0].shape) == 1, 9.0, 2.0)
    found, plain = (
        sp.train(masks, spacing=spacing, **quick),
        sp.train(animals[:3], spacing=2, **quick),
    )
    assert_array_equal(found.sample(2), plain.sample(2))


def test_a_binary_prior_takes_a_batch_of_one_and_a_softmax(prior, animals):
    soft = ndi.gaussian_filter(animals[35].astype(np.float32), 1)
    expected, softmax = prior.project(soft).mask, np.stack([1 - soft, soft])
    for output in (soft[None, None], softmax, softmax[None], np.moveaxis(softmax, 0, -1)):
        assert_array_equal(prior.project(output).mask, expected)
    with pytest.raises(ValueError, match="sum to 1"):
        prior.project(np.stack([soft, soft]))


@pytest.mark.parametrize(
    ("shape", "channels"), [((1, 8, 9), 1), ((1, 1, 8, 9), 1), ((1, 8, 9, 3), 3)]
)
def test_images_lose_such_axes_too(shape, channels):
    assert as_image(np.zeros(shape), 2).shape == (8, 9, channels)


def test_overshoot_is_no_logit(animals):
    cubic = ndi.shift(animals[0] * 1.0, 0.4)
    assert cubic.min() < -0.05 and cubic.max() > 1.05
    assert_allclose(as_classes(cubic, "mask", 2)[0], cubic.clip(0, 1), atol=1e-6)
    with pytest.raises(ValueError, match="logits"):
        as_classes(8 * cubic - 4, "mask", 2)
    with pytest.raises(ValueError, match="pick a label"):
        as_classes(17.0 * animals[0], "mask", 2)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_resampled_labels_are_those_labels(animals, order):
    labels = animals[0] * np.where(np.arange(160) < 80, 2, 7)
    found = as_prediction(ndi.shift(labels + 1e-5, 0.3, order=order), "map", 2, (2, 7))
    assert np.unique(found).tolist() == [0, 2, 7]
    assert min(iou(found == label, labels == label) for label in (2, 7)) > 0.95
