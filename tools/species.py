"""Made-up kinds of object: trees of limbs, whose members differ in posture and build.

All the numbers are ranges to draw from. They only need to give a wide variety of plausible shapes.
"""

from dataclasses import dataclass

import cv2
import numpy as np

CANVAS = 320  # pixels; a body is a fifth as long
CIRCLE = np.exp(2j * np.pi * np.arange(32) / 32)
OUTLINES = {  # as complex points around the segment from 0 to 1, given the radii at its two ends
    "capsule": lambda first, last: np.r_[first * CIRCLE, 1 + last * CIRCLE],
    "ellipse": lambda first, last: 0.5 + (0.5 + last) * CIRCLE.real + 1.3j * first * CIRCLE.imag,
    "box": lambda first, last: np.array([1j * first, -1j * first, 1 - 1j * last, 1 + 1j * last]),
}


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng, shape, sigma):
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), sigma)
    return noise / noise.std()


@dataclass(frozen=True)
class Limb:
    parent: int
    at: float  # along the parent, from 0 to 1
    angle: float  # radians, from the parent's direction
    sway: float  # the standard deviation of that
    length: float
    radii: np.ndarray
    form: str
    chance: float = 1.0
    is_hole: bool = False


class Species:
    def __init__(self, rng):
        self.variety, self.raggedness = log_uniform(rng, 0.25, 1.1), log_uniform(rng, 0.3, 2.2)
        girth = log_uniform(rng, 0.11, 0.42) * np.array([1, rng.uniform(0.5, 1.1)])
        self.limbs = [Limb(0, 0, rng.uniform(0, 7), 0.08, 1, girth, rng.choice(list(OUTLINES)))]
        stoutness = log_uniform(rng, 0.025, 0.14)
        for _ in range(rng.integers(2, 13)):
            parent = 0 if rng.random() < 0.55 else int(rng.integers(len(self.limbs)))
            limb = Limb(
                parent,
                at=1 if parent else rng.choice([0, 1, rng.random()]),
                angle=rng.normal(0, 0.8) if parent else rng.uniform(0, 7),
                sway=log_uniform(rng, 0.08, 0.7),
                length=rng.uniform(0.2, 0.5) if parent else rng.uniform(0.35, 1),
                radii=stoutness * log_uniform(rng, 0.5, 1.8) * rng.uniform([1, 0.5], [1.7, 1.1]),
                form=rng.choice(list(OUTLINES), p=[0.65, 0.2, 0.15]),
                chance=rng.choice([0.7, 1], p=[0.15, 0.85]),
                is_hole=rng.random() < 0.05,
            )
            self.limbs.append(limb)

    def draw(self, rng):
        """One member, as bytes."""
        canvas, spread = (
            np.zeros((CANVAS,) * 2, np.uint8),
            self.variety * log_uniform(rng, 0.6, 1.5),
        )
        bones = [(CANVAS * (0.5 + 0.5j) - CANVAS / 10 * np.exp(1j * self.limbs[0].angle), 1)]
        for index, limb in enumerate(self.limbs):
            start, parent = bones[limb.parent + (index > 0)]
            start += parent * (limb.at + rng.normal(0, 0.05 * spread))
            heading = np.angle(parent) + limb.angle + rng.normal(0, limb.sway * spread)
            stretch = CANVAS / 5 * np.exp(rng.normal(0, 0.13 * spread, 3))
            axis = limb.length * stretch[0] * np.exp(1j * heading)
            bones.append((start, axis))
            if rng.random() < limb.chance:
                points = start + axis * OUTLINES[limb.form](*limb.radii * stretch[1:] / abs(axis))
                hull = cv2.convexHull(np.c_[points.real, points.imag].astype(np.int32))
                cv2.fillConvexPoly(canvas, hull, 0 if limb.is_hole else 255)
        wander = [cv2.resize(smooth_noise(rng, (40, 40), 0.9), canvas.shape) for _ in "xy"]
        places = np.indices(canvas.shape, np.float32)[::-1] + self.raggedness * np.array(wander)
        soft = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 2.5))
        return cv2.remap(soft, *places, cv2.INTER_LINEAR)
