"""Predicting the unknown part of a shape from the part that is believed."""

from ..geometry.resample import Pyramid, blur
from .fitting import Estimate, Fitter
from .matching import Match

POSE_STEPS = 3
FAR_WEIGHT = 0.04  # of any known cell
NEAR_WEIGHT = 3.0  # and more, times the unknown share around it
REACH = 0.035  # of the grid's size
CONSENSUS_WEIGHT = 0.02  # of the gallery's guess for an unknown cell


def completed(fitter: Fitter, scene: Pyramid, match: Match, estimate: Estimate) -> Estimate:
    """The posterior that predicts the unknown cells best.

    No model of a few dozen factors fits a whole outline exactly, and the compromise should not be
    made at the gap. So known cells count the more, the nearer they are to it.
    """
    for _ in range(POSE_STEPS if fitter.space else 0):
        estimate = fitter.step(scene, estimate, doubt=0, temper=FAR_WEIGHT)
    counts = fitter.counts(scene, estimate.pose)
    unknown = (1 - counts[0] - counts[1]).clip(0)
    width = REACH * unknown.size ** (1 / unknown.ndim)
    weight = FAR_WEIGHT + NEAR_WEIGHT * blur(unknown, width)
    counts *= weight
    counts[:2] += CONSENSUS_WEIGHT * unknown * fitter.consensus(match, estimate.pose)
    return Estimate(estimate.pose, fitter.model.infer(counts, estimate.posterior))
