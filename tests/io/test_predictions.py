"""Telling a segmenter's probabilities from its masks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage as ndi

from shapeprior.io.options import Options
from shapeprior.io.predictions import read_prediction


def read_probability(path, **options):
    return read_prediction(path, Options(**options)).probability


@pytest.fixture
def grey(shape):
    return ndi.gaussian_filter(shape * 255.0, 1.5).round().astype(np.uint8)


@pytest.mark.parametrize("name", ["p.png", "p.jpg", "p.gif"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("on_white", [False, True])
def test_greys_are_probabilities_however_they_are_stored(save, grey, name, channels, on_white):
    path = save(np.dstack([255 - grey if on_white else grey] * channels).squeeze(), name)
    assert_allclose(read_probability(path), grey / 255, atol=0.1)
    assert_allclose(read_probability(path, invert=not on_white), 1 - grey / 255, atol=0.1)


def test_masks_and_cut_outs_are_left_to_the_mask_rules(save, grey, parts):
    for pixels in (parts, np.dstack([grey, 255 * (parts > 0).astype(np.uint8)])):
        assert read_probability(save(pixels)) is None


@pytest.mark.parametrize(("dtype", "top"), [("u1", 100), ("u2", 255), ("i4", 255)])
def test_an_unknown_scale_is_refused(save, grey, dtype, top):
    with pytest.raises(ValueError, match=r"p\.npy: .*scale.*threshold="):
        read_probability(save((grey / 255 * top).astype(dtype), "p.npy"))


@pytest.mark.parametrize(("dtype", "side"), [("u1", 16), ("u2", 8)])
def test_an_instance_map_is_refused(save, dtype, side):
    ids = np.kron(np.arange(side**2).reshape(side, side), np.pad(np.ones((6, 6)), 1))
    with pytest.raises(ValueError, match="instances=True"):
        read_probability(save(ids.astype(dtype)))


def test_broad_slopes_are_no_instances(save, grey):
    blocky = np.kron(grey, np.ones((4, 4), np.uint8))
    assert_allclose(read_probability(save(blocky)), blocky / 255, atol=1e-6)
