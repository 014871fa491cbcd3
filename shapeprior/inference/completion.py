"""Predicting the unknown part of a shape from the part that is believed."""

from functools import partial

import numpy as np
from scipy import ndimage as ndi

from ..geometry.resample import Pyramid, blur
from ..protocol import render
from ..registration.fitted import FITTED
from ..registration.fitting import Estimate, Fitter
from ..registration.locating import Start, find, warm_start
from ..registration.matching import Scene
from ..registration.observation import Observation

POSE_STEPS = 3


def completed(fitter: Fitter, seen: Observation, init: Start) -> Estimate | None:
    """The estimate for an observation whose known pixels are all right; None without an object."""
    if (found := find(fitter, seen, None, init)) is None:
        return None
    scene, match = found
    matches = [match]
    if fitter.space and init is None and (scene.counts[:2].sum(0) < 0.5).mean() > 0.5:
        # A few slices have few edges to match, so also search with the gaps between them bridged.
        matches.append(fitter.find(Scene(_bridged(scene.binary())), seen.spacing))
    starts = (fitter.anchored(scene, one, warm_start(fitter, init)) for one in matches)
    estimates = [_near_the_gap(fitter, scene, start) for start in starts]
    return min(estimates, key=partial(_misfit, fitter, scene)) if estimates[1:] else estimates[0]


def _bridged(scene: Pyramid) -> Pyramid:
    """Each unknown block takes the counts of the nearest known one."""
    known = scene.counts.sum(0)
    nearest = ndi.distance_transform_edt(known < known.max() / 2, None, False, True)
    return Pyramid(scene.counts[:, *nearest] / known.max(), scene.matrix)


def _misfit(fitter: Fitter, scene: Pyramid, estimate: Estimate) -> float:
    """How much of the scene an estimate gets wrong."""
    to_grid = np.linalg.solve(fitter.matrix(estimate.pose), scene.matrix)
    inside = render(estimate.posterior.log_odds, to_grid, scene.counts.shape[1:]) > 0
    return float(np.where(inside, *scene.counts[:2]).sum())


def _near_the_gap(fitter: Fitter, scene: Pyramid, estimate: Estimate) -> Estimate:
    """The posterior that predicts the unknown cells best.

    No model of a few dozen factors fits a whole outline exactly, and the compromise should not be
    made at the gap. So known cells count the more, the nearer they are to it. In the gap the model
    leans on a regression over the gallery, which is not bound to be linear.
    """
    for _ in range(POSE_STEPS if fitter.space else 0):
        estimate = fitter.step(scene, estimate, FITTED.far)
    counts = fitter.counts(scene, estimate.pose)
    unknown = (1 - counts[0] - counts[1]).clip(0)
    width = FITTED.reach * unknown.size ** (1 / unknown.ndim)
    counts *= FITTED.far + FITTED.near * blur(unknown, width)
    guess = fitter.gallery.regressed(counts).clip(0, 1)
    # The guess counts for less if little is known, which it would otherwise drown out.
    counts[:2] += FITTED.guess * (1 - unknown.mean()) ** 2 * unknown * np.stack([1 - guess, guess])
    return Estimate(estimate.pose, fitter.model.infer(counts, estimate.posterior))
