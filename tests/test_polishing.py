"""The network that follows the cut."""

import numpy as np
import pytest
from measures import iou
from numpy.testing import assert_allclose
from scipy import ndimage as ndi

import shapeprior as sp
from shapeprior.correction import polishing, robust


@pytest.mark.parametrize("shape", [(1, 1), (5, 9), (40, 45)])
def test_a_layer_is_a_correlation(shape):
    rng = np.random.default_rng(0)
    maps, weights, biases = (
        rng.standard_normal(size, np.float32) for size in ((3, *shape), (2, 3, 3, 3), 2)
    )
    expected = [
        bias + sum(ndi.correlate(m, one[..., c], mode="constant") for c, m in enumerate(maps))
        for one, bias in zip(weights, biases, strict=True)
    ]
    assert_allclose(polishing.convolved(maps, weights, biases), expected, atol=1e-4)


def test_polishing_takes_off_part_of_the_cuts_error(prior, animals, monkeypatch):
    def error():
        errors = []
        for index, mask in enumerate(animals[30:]):
            spoiled = sp.evaluation.corrupt(mask, 0.2, width=4, rng=index)
            errors.append(1 - iou(prior.robust_fit(spoiled, init=prior.project(mask)).mask, mask))
        return np.mean(errors)

    polished = error()
    monkeypatch.setattr(robust, "SPOILED", np.inf)
    assert polished < 0.85 * error()
