"""A user's prior, written from scratch against the protocol: the nearest of some templates."""

import numpy as np
from scipy import ndimage as ndi

import shapeprior as sp

SIDE = 48


def checked(values, shape=None):
    values = np.asarray(values, np.float32)
    if values.ndim != 2 or np.isnan(values).any() or shape not in (None, values.shape):
        raise ValueError("not a map of this image")
    return values


def box_of(mask):
    """The matrix from the grid to the box around a mask's larger pieces."""
    pieces = ndi.label(mask)[0]
    sizes = np.bincount(pieces[mask])
    points = np.argwhere((sizes > sizes.max() / 8)[pieces])
    step = (np.ptp(points, axis=0) + 1) / SIDE
    return np.block([[np.diag(step), (points.min(0) + (step - 1) / 2)[:, None]], [0, 0, 1]])


def on_grid(values, matrix):
    return ndi.affine_transform(values, matrix, output_shape=(SIDE, SIDE), order=1, mode="nearest")


class Templates:
    ndim = 2

    def __init__(self, masks):
        grids = [on_grid(np.float32(mask), box_of(mask)) for mask in masks]
        self._shapes = ndi.gaussian_filter(grids, (0, 0.5, 0.5))
        self._log_odds = np.log((self._shapes + 0.002) / (1.002 - self._shapes))

    def infer(self, evidence, *, box=None, init=None):
        evidence = checked(evidence)
        whole, is_empty = np.s_[0 : evidence.shape[0], 0 : evidence.shape[1]], evidence.max() <= 0
        matrix = np.eye(3) if is_empty else box_of(evidence > 0)
        scores = np.tensordot(self._shapes, on_grid(np.tanh(evidence), matrix), 2) / 15
        weights = np.exp(scores - scores.max())
        log_odds = np.tensordot(weights / weights.sum(), self._log_odds, 1) - 99 * is_empty
        pose = sp.Pose(tuple(matrix[:2] @ [SIDE / 2, SIDE / 2, 1]))
        status = "empty" if is_empty else "ok"
        return sp.Fit(evidence.shape, pose, log_odds, matrix, whole, evidence, status=status)

    def robust_fit(self, observed, *, known=None, box=None, init=None):
        votes = (2 * checked(observed) - 1) * (True if known is None else known)
        return self.infer(3 * votes)

    def complete(self, observed, missing, *, init=None):
        observed = checked(observed)
        return self.infer(40 * (2 * observed - 1) * (1 - checked(missing, observed.shape)))

    def log_prob(self, mask, *, given=None):
        if np.ndim(mask) == 3:
            return np.array([self.log_prob(one, given=given) for one in mask])
        nats = np.logaddexp(0, np.where(mask, -1, 1) * self.robust_fit(mask).log_odds)
        return -float(nats.sum() if given is None else nats[~given].sum())

    def sample(self, n, *, given=None, rng=None):
        chosen = self._log_odds[np.random.default_rng(rng).integers(len(self._shapes), size=n)]
        return (
            np.array([given.render(one) + given.evidence if given else one for one in chosen]) > 0
        )
