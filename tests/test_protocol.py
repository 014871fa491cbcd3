"""Adapters use the protocol and nothing else, and `check_prior` tells who keeps it."""

import pickle

import numpy as np
import pytest
from measures import iou
from own_prior import Templates
from scenes import band

import shapeprior as sp
from shapeprior import adapters
from shapeprior.testing import check_prior


@pytest.fixture(scope="module")
def own(animals):
    return Templates(animals[:30])


def test_a_prior_from_scratch_keeps_the_contract(own, animals):
    check_prior(own, animals[35])


def test_a_prior_that_ignores_the_form_of_its_input_fails(animals):
    with pytest.raises(AssertionError, match="ignores the input's form"):
        check_prior(Templates(animals[35:36]), animals[35])


def test_a_prior_that_ignores_the_place_of_its_input_fails(animals):
    class Fixed(Templates):
        def infer(self, evidence, **options):
            fit = super().infer(evidence)
            return fit.replaced(grid_matrix=usual.grid_matrix)

    usual = Templates(animals[:30]).robust_fit(animals[35])
    with pytest.raises(AssertionError, match="ignores where"):
        check_prior(Fixed(animals[:30]), animals[35])


def test_it_serves_every_adapter(own, animals):
    truth = animals[35]
    photo, gap = sp.datasets.scene(truth), band(truth, 0.45, 0.55)
    assert adapters.refine(truth & ~gap, own).added[truth & gap].mean() > 0.6
    assert (
        adapters.refine_instances(np.where(gap, 2, truth), own).whole(1)[truth & gap].mean() > 0.6
    )
    assert iou(adapters.graph_cut(photo.image, own, box=photo.box).mask, truth) > 0.8
    assert iou(adapters.level_set(photo.image, own, truth & ~gap).mask, truth) > 0.75
    clip, tracker = sp.datasets.walk(6, behind=None), adapters.Tracker(own)
    tracker.start(clip.frames[0], mask=clip.masks[0])
    steps = [tracker.update(frame) for frame in clip.frames[1:]]
    assert iou(steps[-1].mask, clip.masks[-1]) > 0.75


def test_it_is_asked_about_as_few_pixels_as_ours(own, animals, monkeypatch):
    photo, sizes, infer = sp.datasets.scene(animals[35].repeat(6, 0).repeat(6, 1)), [], own.infer
    monkeypatch.setattr(own, "infer", lambda e, **_: sizes.append(e.size) or infer(e))
    adapters.graph_cut(photo.image, own, box=photo.box)
    assert np.median(sizes) < photo.mask.size / 20


def test_a_verdict_waits_until_it_is_read(own, animals):
    asked = []
    fit = own.robust_fit(animals[35]).replaced(status=lambda: asked.append(1) or "poor_fit")
    copy = fit.replaced(support=0.5)
    assert not (copy.is_empty or asked)
    assert (fit.status, fit.status, len(asked)) == ("poor_fit", "poor_fit", 1)
    assert pickle.loads(pickle.dumps(copy)).status == "poor_fit"
