"""The object's own recent shapes, from which the next is forecast."""

from dataclasses import replace

import cv2
import numpy as np

from ...geometry.pose import Frame, Pose, affine, as_floats, rotation
from ...geometry.resample import warp
from . import settings
from .motion import applied
from .picture import F

GRID = Frame.centered((settings.CELLS,) * 2, np.full(2, 2 * settings.REACH / settings.CELLS))
"""A silhouette's cells, in radii from its centroid."""


def in_cells(values: np.ndarray, matrix: np.ndarray, pose: Pose) -> np.ndarray:
    """A map that `matrix` places in the frame, on the grid at this pose."""
    return warp(values, np.linalg.solve(matrix, pose.matrix @ GRID.matrix), GRID.grid)


def in_frame(matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The cells that `matrix` places within a frame."""
    rows, columns = applied(matrix, np.indices(GRID.grid, F)) + F(0.5)
    return (rows > 0) & (rows < shape[0]) & (columns > 0) & (columns < shape[1])


def moments(shape: np.ndarray) -> tuple[np.ndarray, float, complex]:
    """The centroid, the radius of gyration, and the elongation at twice the long axis's angle."""
    m = cv2.moments(shape)
    area = m["m00"] + 1e-9
    inertia = m["mu20"] + m["mu02"] + area  # a pixel is no point
    elongation = complex(m["mu20"] - m["mu02"], -2 * m["mu11"]) / inertia
    return np.array([m["m01"], m["m10"]]) / area, (inertia / area) ** 0.5, elongation


def pose_of(shape: np.ndarray, matrix: np.ndarray) -> Pose:
    """Of a map that `matrix` places in the frame."""
    center, radius, elongation = moments(shape)
    angle, scale = np.angle(elongation, deg=True) / 2, radius * np.sqrt(np.linalg.det(matrix))
    return Pose(as_floats(matrix[:2] @ (*center, 1)), float(angle), float(scale))


def recentred(pose: Pose, cells: np.ndarray, trust: float) -> Pose:
    """Moved, turned and scaled to a shape on its grid, as far as that is trusted."""
    center, radius, elongation = moments(cells)
    turn = np.degrees([trust * elongation.imag / 2])  # a round shape has no axis to follow
    growth = (radius * GRID.cell[0]) ** (trust * settings.FAST_RATE)
    center = pose.center + trust * ((pose.matrix @ GRID.matrix)[:2] @ (*center, 1) - pose.center)
    pose = pose.oriented(pose.orientation @ rotation(turn))
    return replace(pose, center=as_floats(center), scale=max(pose.scale * growth, 1.0))


def aligned(pose: Pose, silhouette: np.ndarray, votes: np.ndarray, matrix: np.ndarray) -> Pose:
    """Moved and turned a little, so that a silhouette covers the positive `votes` of a map.

    A move by one radius, or a turn by a radian, costs the votes of `STIFFNESS` times its area.
    """
    coarse = cv2.resize(silhouette, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    cell, reach = 2 * GRID.cell[0], len(coarse) // 6
    wide = Frame.centered((len(coarse) + 2 * reach,) * 2, np.full(2, cell))
    moves, turns = (
        cell * np.arange(-reach, reach + 1),
        cell * np.arange(-3, 4),
    )  # as far, at a radius
    # Where the silhouette is unsure, neither vote is a surprise, and so neither may push it.
    may, must, gains = (2 * coarse).clip(0, 1), (2 * coarse - 1).clip(0, 1), []
    for turn in turns:
        turned = pose.matrix @ affine(rotation(np.degrees([turn])), (0, 0)) @ wide.matrix
        cells = warp(votes, np.linalg.solve(matrix, turned), wide.grid)
        pairs = (cells.clip(0), may), (np.minimum(cells, 0), must)
        gains.append(sum(cv2.matchTemplate(*pair, cv2.TM_CCORR) for pair in pairs))
    steps = np.array(np.meshgrid(turns, moves, moves, indexing="ij"))
    scores = gains - settings.STIFFNESS * coarse.sum() * np.square(steps).sum(0)
    weights = np.exp((scores - scores.max()) / 2)  # a soft maximum, between cells
    turn, *move = (steps * weights).sum((1, 2, 3)) / weights.sum()
    pose = pose.oriented(pose.orientation @ rotation(np.degrees([turn])))
    return replace(pose, center=as_floats(pose.matrix[:2] @ (*move, 1)))


class Silhouettes:
    """Forecasts by analogy: the shape will be what it was some frames ago.

    Each lag keeps a record of how well it has predicted. A lag of one suits a rigid object, and a
    stride's length a walking one. Hidden cells are not kept, so a guess is never learned.
    `usual` is the running mean of the shapes, and `forecast` each cell's chance in the next frame.
    """

    def __init__(self, first: np.ndarray) -> None:
        self._seen, self._known = np.zeros((2, settings.HISTORY, first.size), F)  # rings
        self._errors, self._trials = np.zeros((2, settings.HISTORY))  # by lag, less one
        self._count, self.usual = 0, first
        self.add(first, np.ones_like(first))

    def add(self, shape: np.ndarray, known: np.ndarray) -> None:
        """Remember a frame's cells, and judge each lag by those that are `known`."""
        lags = np.arange(len(self._seen))
        rate = max(settings.SLOW_RATE, 1 / (self._count + 1))
        self.usual = self.usual + F(rate) * known * (shape - self.usual) + F(1e-12)
        seen, known, area = (shape * known).ravel(), known.ravel(), self.usual.sum()
        rows = (self._count - 1 - lags) % len(lags)
        either = (self._seen @ known + self._known @ seen)[rows] / area
        kept = (1 - settings.FAST_RATE) ** (seen.sum() / area / 2)
        self._errors = kept * self._errors + either - 2 * (self._seen @ seen)[rows] / area
        self._trials = kept * self._trials + either
        self._seen[self._count % len(lags)], self._known[self._count % len(lags)] = seen, known
        self._count += 1

        untried = (self._errors.sum() + 1e-3) / (self._trials.sum() + 1e-3)
        errors = (self._errors + untried) / (self._trials + 1)
        weights = (errors.min() / errors) ** settings.SELECTIVITY * (lags < self._count)
        weights = (weights / weights.sum())[(rows + 1) % len(lags)].astype(F)
        fallback = F(1 / len(lags))  # for cells that no lag has seen
        inside = weights @ self._seen + fallback * self.usual.ravel()
        self.forecast = (inside / (weights @ self._known + fallback)).reshape(shape.shape)
