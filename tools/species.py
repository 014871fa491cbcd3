"""Made-up kinds of object, whose members differ in posture and build.

All the numbers are ranges to draw from. They only need to give a wide variety of plausible shapes.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage as ndi

from shapeprior.correction.errors import log_uniform
from shapeprior.geometry.pose import rotation
from shapeprior.geometry.resample import resized

CANVAS = 320  # pixels; a body is a fifth as long
CIRCLE = np.exp(2j * np.pi * np.arange(32) / 32)
OUTLINES = {  # as complex points around the segment from 0 to 1, given the radii at its two ends
    "capsule": lambda first, last: np.r_[first * CIRCLE, 1 + last * CIRCLE],
    "ellipse": lambda first, last: 0.5 + (0.5 + last) * CIRCLE.real + 1.3j * first * CIRCLE.imag,
    "box": lambda first, last: np.array([1j * first, -1j * first, 1 - 1j * last, 1 + 1j * last]),
}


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


class Limbed:
    """A tree of limbs."""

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
        """One member's mask."""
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
        return (cv2.remap(soft, *places, cv2.INTER_LINEAR) > 127).astype(np.uint8)


@dataclass(frozen=True)
class Lobe:
    label: int
    """0 carves a hollow."""
    center: np.ndarray
    radii: np.ndarray
    angle: np.ndarray
    power: float
    freedom: float
    """How much more than the others it varies."""
    is_inner: bool = False
    """Whether it stays within what was drawn before."""


class Lobed:
    """Like an organ or a cell, in 2-D or 3-D: lobes beside, around and within each other."""

    def __init__(self, rng, shape, spacing, parts):
        self.shape, self.ndim, self.parts = shape, len(shape), parts
        extent = np.multiply(shape, spacing)
        axes = (np.linspace(-1, 1, n) * side for n, side in zip(shape, extent, strict=True))
        self.places = np.array(np.meshgrid(*axes, indexing="ij"), np.float32) / extent.max()
        self.variety, self.wander = log_uniform(rng, 0.025, 0.12), log_uniform(rng, 0.02, 0.1)
        self.size, self.growth = rng.uniform(0.55, 1.05), log_uniform(rng, 0.04, 0.22)
        self.turn = rng.choice([4, 8, 20, 180] if self.ndim == 2 else [3, 8])
        self.bend = rng.choice([0, 0.05, 0.1, 0.15]) * self._field(rng, 5)
        self.lobes = []
        for _ in range(bodies := rng.choice([1, 1, 1, 2, 2, 3, 4])):
            center = rng.normal(size=self.ndim)
            center *= 0.42 * (bodies > 1) / np.linalg.norm(center)
            if len(self.lobes) == 1 and rng.random() < 0.6:
                center = -self.lobes[0].center
            self._add(rng, len(self.lobes) % parts + 1, center, 0.58 * bodies**-0.42)
        for _ in range(rng.choice([0, 0, 1, 2, 3]) if self.bend.any() else 0):
            host, way = self.lobes[rng.integers(bodies)], rng.normal(size=self.ndim)
            self._add(
                rng, 0, host.center + 1.2 * host.radii.mean() * way / np.linalg.norm(way), 0.24
            )
        host = self.lobes[0]
        for label in range(bodies + 1, parts + 1):
            freedom, share = rng.choice([0.4, 1, 2.5]), rng.uniform(0.5, 0.85)
            for _ in range(1 if freedom < 2 else rng.integers(1, 4)):
                center = host.center + rng.normal(0, 0.05 * freedom, self.ndim)
                radii = host.radii * share * (1 if freedom < 2 else 0.7)
                self.lobes.append(Lobe(label, center, radii, host.angle, 2, freedom, True))
            host = self.lobes[-1]

    def _add(self, rng, label, center, radius):
        radii = radius * np.exp(rng.normal(0, 0.27, self.ndim))
        angle = rng.uniform(-90, 90, 1 if self.ndim == 2 else 3)
        self.lobes.append(Lobe(label, center, radii, angle, rng.choice([1.6, 2, 2, 2.6, 4]), 1))

    def _field(self, rng, knots):
        coarse = ndi.zoom(rng.normal(size=(self.ndim, *[knots] * self.ndim)), (1, *[4] * self.ndim))
        return resized(coarse, self.shape)

    def draw(self, rng):
        """One member's labels."""
        ndim, spread = self.ndim, self.variety * log_uniform(rng, 0.6, 1.5)
        turn = rotation(rng.uniform(-self.turn, self.turn, 1 if ndim == 2 else 3))
        linear = np.exp(rng.normal(0, spread, (ndim, 1)) + rng.normal(0, self.growth)) * turn
        places = self.places.reshape(ndim, -1) - rng.normal(0, self.wander, (ndim, 1))
        places = linear @ places / self.size
        at = (places.clip(-1, 1) + 1) / 2 * (np.array(self.shape)[:, None] - 1)
        places += [ndi.map_coordinates(bend, at, order=1) for bend in self.bend]
        if self.bend.any():
            for knots, share in ((4, 0.45), (9 if ndim == 2 else 6, 0.15)):
                places += share * spread * self._field(rng, knots).reshape(ndim, -1)
        labels = np.zeros(places.shape[1], np.uint8)
        for lobe in self.lobes:
            shift, stretch = rng.normal(0, spread * lobe.freedom, (2, ndim))
            own = rotation(lobe.angle) @ (places - (lobe.center + 0.4 * shift)[:, None])
            own /= (lobe.radii * np.exp(stretch))[:, None]
            inside = (np.abs(own) ** lobe.power).sum(0) < 1
            labels[inside & (labels > 0 if lobe.is_inner else True)] = lobe.label
        return labels.reshape(self.shape)
