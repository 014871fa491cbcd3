"""Predicting the unknown part of a shape from the part that is believed."""

import numpy as np

from ..geometry.resample import Pyramid, blur
from ..registration.fitting import Estimate, Fitter

POSE_STEPS = 3
FAR_WEIGHT = 0.04  # of any known cell
NEAR_WEIGHT = 3.0  # and more, times the unknown share around it
REACH = 0.035  # of the grid's size
GUESS_WEIGHT = 0.25  # of the gallery's guess; less if little is known, which it would drown out
CONFIDENCE = 1.3  # times that guess's log-odds, which the ridge has shrunk
LEAST_CHANCE = 0.02  # that the guess leaves to either side


def completed(fitter: Fitter, scene: Pyramid, estimate: Estimate) -> Estimate:
    """The posterior that predicts the unknown cells best.

    No model of a few dozen factors fits a whole outline exactly, and the compromise should not be
    made at the gap. So known cells count the more, the nearer they are to it. In the gap the model
    leans on a regression over the gallery, which is not bound to be linear.
    """
    for _ in range(POSE_STEPS if fitter.space else 0):
        estimate = fitter.step(scene, estimate, doubt=0, temper=FAR_WEIGHT)
    counts = fitter.counts(scene, estimate.pose)
    unknown = (1 - counts[0] - counts[1]).clip(0)
    width = REACH * unknown.size ** (1 / unknown.ndim)
    counts *= FAR_WEIGHT + NEAR_WEIGHT * blur(unknown, width)
    guess = fitter.gallery.regressed(counts).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
    odds = np.stack([1 - guess, guess]) ** CONFIDENCE
    counts[:2] += GUESS_WEIGHT * (1 - unknown.mean()) ** 2 * unknown * odds / odds.sum(0)
    return Estimate(estimate.pose, fitter.model.infer(counts, estimate.posterior))
