"""A volume gives the same answer in any orientation, if its affine comes with it."""

import numpy as np
import pytest
from measures import iou
from numpy.testing import assert_allclose, assert_array_equal

import shapeprior as sp
from shapeprior import adapters
from shapeprior.geometry import windows

SPACING = (1.5, 2.0, 2.5)
# The stored axes run to the feet, to the right and to the back.
AFFINE = np.array([[0, 1.5, 0, 0], [0, 0, -2, 0], [-2.5, 0, 0, 0], [0, 0, 0, 1]])


def stored(canonical):
    return canonical.transpose(2, 0, 1)[::-1, :, ::-1]


@pytest.fixture(scope="module")
def organs():
    return sp.datasets.organs(7, spacing=SPACING)


@pytest.fixture(scope="module")
def prior(organs, tmp_path_factory):
    masks, affines = [organs[0], *map(stored, organs[1:6])], [np.diag([*SPACING, 1]), *[AFFINE] * 5]
    model, path = sp.models.ShapeOdds(factors=6, rounds=3), tmp_path_factory.mktemp("a") / "prior"
    sp.train(masks, model=model, affine=affines, augment=False).save(path)
    return sp.load(path)


@pytest.fixture(scope="module")
def damaged(organs):
    labels = organs[6].copy()
    labels[:, 14:17] = 0
    return labels


def test_refine_answers_in_the_callers_axes(prior, organs, damaged):
    canonical = adapters.refine(damaged, prior, spacing=SPACING)
    turned = adapters.refine(stored(damaged), prior, affine=AFFINE)
    assert iou(canonical.mask, organs[6] > 0) > iou(damaged > 0, organs[6] > 0)
    assert np.mean(turned.labels != stored(canonical.labels)) < 1e-4


@pytest.mark.parametrize("segment", [adapters.graph_cut, adapters.level_set])
def test_a_scan_is_segmented_in_the_callers_axes(prior, organs, segment):
    truth = stored(organs[6]) > 0
    scan = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape)
    found = segment(scan, prior, box=windows.grown(windows.bounds(truth), 2), affine=AFFINE)
    assert iou(found.mask, truth) > 0.85
    assert np.mean((found.labels == stored(organs[6]))[truth]) > 0.75


def test_a_fit_is_turned_back_whole(prior, organs, damaged):
    box = windows.bounds(organs[6] > 0)
    canonical = prior.robust_fit(damaged, box=box, spacing=SPACING)
    turned = prior.robust_fit(
        stored(damaged), box=windows.bounds(stored(organs[6]) > 0), affine=AFFINE
    )
    assert_allclose(turned.object_probability, stored(canonical.object_probability), atol=1e-3)
    assert_allclose(turned.grid_matrix, turned.pose.matrix @ prior.fitter.frame.matrix, atol=1e-6)
    again = prior.project(stored(organs[6]), init=turned, affine=AFFINE)
    assert_allclose(again.pose.center, turned.pose.center, atol=1)
    assert prior.log_prob(stored(damaged), affine=AFFINE) == prior.log_prob(
        damaged, spacing=SPACING
    )


def test_calibration_takes_an_affine_too(prior, organs, damaged):
    canonical = prior.calibrate([damaged], [organs[6]], spacing=SPACING)
    turned = prior.calibrate([stored(damaged)], [stored(organs[6])], affine=AFFINE)
    assert_allclose(turned.record.adaptation, canonical.record.adaptation, atol=0.01)


def test_without_its_affine_a_sound_mask_is_still_not_damaged(prior, organs):
    for turned, spacing in ((stored(organs[6]), (2.5, 1.5, 2)), (organs[6][::-1, ::-1], SPACING)):
        result = adapters.refine(turned, prior, spacing=spacing)
        assert np.mean((result.labels != turned)[result.mask | (turned > 0)]) < 0.03


def test_an_affine_is_refused_where_it_cannot_be_honoured(organ_prior, organs):
    with pytest.raises(ValueError, match="does not know which way"):
        adapters.refine(organs[0], organ_prior, affine=AFFINE)
    with pytest.raises(ValueError, match="for volumes"):
        sp.train([organs[0][10]], affine=AFFINE)


def test_axes_of_length_one_and_a_softmax_of_two_change_nothing(animals):
    prior = sp.train([mask[None] for mask in animals[:3]], grid=16, augment=False)
    mask = np.float32(animals[5])
    for form in (mask[None], mask[..., None], np.stack([1 - mask, mask])):
        assert_array_equal(adapters.refine(form, prior).mask, adapters.refine(mask, prior).mask)
        assert prior.complete(form, mask > 2).mask.shape == mask.shape
