"""Shapes, damage and stand-in priors for the tests."""

import cv2
import numpy as np

import shapeprior as sp

QUICK = sp.models.ShapeOdds(factors=12, rounds=5)


def protocol_only(prior):
    """A 2-D prior as a user would write it, with no method or option beyond the protocol."""

    class Own:
        ndim, log_prob, complete, sample = 2, prior.log_prob, prior.complete, prior.sample

        def infer(self, evidence, *, box=None, init=None):
            return prior.infer(evidence, box=box, init=init)

        def robust_fit(self, observed, *, known=None, box=None, init=None):
            return prior.robust_fit(observed, known=known, box=box, init=init)

    return Own()


def placed(mask, center=(170, 250), angle=0, scale=1, mirrored=False, shape=(300, 400)):
    mask = np.uint8(mask[:, ::-1] if mirrored else mask)
    middle = np.argwhere(mask).mean(0)[::-1]
    move = cv2.getRotationMatrix2D(tuple(middle), angle, scale)
    move[:, 2] += np.array(center[::-1]) - middle
    return cv2.warpAffine(255 * mask, move, shape[::-1]) > 127


def band(mask, low=0.35, high=0.55):
    """The columns between two quantiles of the object."""
    first, last = np.quantile(np.nonzero(mask)[-1], [low, high])
    columns = np.arange(mask.shape[-1])
    return np.broadcast_to((columns >= first) & (columns <= last), mask.shape)


def disc(shape, center, radius):
    rows, columns = np.indices(shape)
    return np.hypot(rows - center[0], columns - center[1]) < radius


def fish(rng):
    """Twenty times as long as wide, with a blunt head on the left."""
    along = np.linspace(0, 1, 60)
    half = 4.4 * np.sin(np.pi * along**0.5) + 0.6
    spine = rng.normal(0, 2) * np.sin(np.pi * along)
    outline = np.r_[np.c_[200 * along, spine + half], np.c_[200 * along, spine - half][::-1]]
    points = np.int32(16 * (outline + np.array([20, 30])))
    return cv2.fillPoly(np.zeros((60, 240), np.uint8), [points], 1, shift=4) > 0


def ring(rng):
    center, radius = rng.uniform(45, 55, 2), rng.uniform(28, 34)
    return disc((100, 100), center, radius + 1) & ~disc((100, 100), center, radius - 1)


def nucleus(rng):
    axes = int(rng.integers(9, 12)), int(rng.integers(7, 9))
    blank = np.zeros((40, 40), np.uint8)
    return cv2.ellipse(blank, (20, 20), axes, rng.uniform(0, 180), 0, 360, 1, -1) > 0


def bean(rng, spacing=(1, 1, 1), size=40):
    """A bent ellipsoid with a fat end, in a cube of `size` units."""
    bend, radii = rng.uniform(0.02, 0.04), rng.uniform(0.9, 1.1, 3) * [13, 7, 6]
    z, y, x = np.meshgrid(*(np.arange(s / 2, size, s) - size / 2 for s in spacing), indexing="ij")
    width = 1 + 0.02 * z
    return (z / radii[0]) ** 2 + ((y - bend * z**2) / radii[1] / width) ** 2 + (
        x / radii[2]
    ) ** 2 < 1


def in_parts(mask, values=(205, 420, 7)):
    """Front, back and legs."""
    rows, columns = np.indices(mask.shape)
    legs, front = rows > np.quantile(rows[mask], 0.75), columns < columns[mask].mean()
    return np.where(legs, values[2], np.where(front, *values[:2])) * mask
