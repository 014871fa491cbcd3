"""Predicting the unknown part of a shape from the part that is believed."""

import numpy as np

from ..geometry.resample import Pyramid, blur
from ..registration.fitted import FITTED
from ..registration.fitting import Estimate, Fitter

POSE_STEPS = 3


def completed(fitter: Fitter, scene: Pyramid, estimate: Estimate) -> Estimate:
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
