"""The object's own recent shapes, from which the next is forecast."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...geometry.pose import affine, rotation
from ...geometry.resample import blur, warp
from .view import F, View

HISTORY = 64  # frames: two or three strides of most gaits at 25 frames a second
CELLS = 72  # along each axis
REACH = 3.0  # from the centre to the grid's side, in radii
PATIENCE = 0.85  # the weight of a lag's record after one more frame in full view
SELECTIVITY = 3.0  # a lag's weight falls with this power of its error
GUESSED = 0.01  # the weight of a completed cell, against a seen one
SEARCH = 6  # cells by which alignment may move a forecast
STIFFNESS = 0.002  # the cost of moving it by one cell, as a share of its area
BLIND_STIFFNESS = 0.005  # and what is added to that as the object goes out of sight
UNTRIED = 1.0  # each lag starts with the mean error, with the weight of this many areas
USUAL_RATE = 0.05
CORE, CORE_BLUR = 0.8, 2.0  # the blur, in cells, leaves out limbs


@dataclass(frozen=True)
class Place:
    """A shape's centroid and radius of gyration, in the frame's pixels."""

    center: np.ndarray
    radius: float
    facing: int = 1
    """-1 once the object has come back mirrored: all that is remembered is then read mirrored."""
    heading: float = 0.0
    """Degrees turned so far. It drifts, so only its changes count, and silhouettes ignore it."""

    @classmethod
    def of(cls, mask: np.ndarray, view: View) -> "Place":
        moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
        area = moments["m00"]
        center = view.matrix[:2] @ (moments["m01"] / area, moments["m10"] / area, 1)
        return cls(center, view.factor * np.sqrt((moments["mu20"] + moments["mu02"]) / area + 1))

    @property
    def matrix(self) -> np.ndarray:
        """From the cells of a silhouette to pixels."""
        cell = 2 * REACH * self.radius / CELLS * np.array([1, self.facing])
        return affine(np.diag(cell), self.center - cell * (CELLS - 1) / 2)

    def is_near(self, other: "Place", radii: float) -> bool:
        return bool(np.linalg.norm(self.center - other.center) < radii * other.radius)

    def motion_to(self, other: "Place") -> np.ndarray:
        """The similarity that takes this place to another."""
        linear = other.radius / self.radius * rotation(np.array([other.heading - self.heading]))
        return affine(linear, other.center - linear @ self.center)

    def to_cells(self, values: np.ndarray, view: View) -> np.ndarray:
        to_view = np.linalg.solve(view.matrix, self.matrix)
        return warp(values.astype(F, copy=False), to_view, (CELLS, CELLS))

    def to_view(self, cells: np.ndarray, view: View) -> np.ndarray:
        return warp(cells, np.linalg.solve(self.matrix, view.matrix), view.shape)

    def aligned(self, forecast: np.ndarray, votes: np.ndarray, view: View, seen: float) -> "Place":
        """Moved a little, so that `forecast` covers the positive `votes` and not the negative."""
        padded = np.pad(self.to_cells(votes, view), SEARCH)
        # Where the forecast is unsure, neither vote is a surprise, and so neither may push it.
        may, must = (2 * forecast).clip(0, 1), (2 * forecast - 1).clip(0, 1)
        gains = cv2.matchTemplate(np.maximum(padded, 0), may, cv2.TM_CCORR)
        gains += cv2.matchTemplate(np.minimum(padded, 0), must, cv2.TM_CCORR)
        gains /= forecast.sum() + 1e-6
        moves = np.indices(gains.shape) - SEARCH
        gains -= (STIFFNESS + BLIND_STIFFNESS * (1 - seen)) * np.square(moves).sum(0)
        weights = np.exp((gains - gains.max()) / 0.01)  # a soft maximum lies between cells
        move = (moves * weights).sum((1, 2)) / weights.sum()
        return replace(self, center=self.center + self.matrix[:2, :2] @ move)


class Silhouettes:
    """Forecasts by analogy: the shape will be what it was some frames ago.

    Each lag keeps a record of how well it has predicted. A lag of one suits a rigid object, and a
    stride's length a walking one. Cells that were hidden at a lag leave the say to other lags.
    """

    def __init__(self) -> None:
        self._shapes = np.zeros((HISTORY, CELLS * CELLS), F)  # a ring
        self._known = np.zeros_like(self._shapes)
        self._seen = np.zeros_like(self._shapes)  # the product of those two
        self._errors, self._trials = np.zeros((2, HISTORY))  # by lag, less one
        self._count = 0
        self._sums = np.zeros((2, CELLS * CELLS), F)  # running, of seen and of known cells

    @property
    def _slots(self) -> np.ndarray:
        """Each lag's row of the ring; also each row's lag, less one."""
        return (self._count - 1 - np.arange(HISTORY)) % HISTORY

    def add(self, shape: np.ndarray, known: np.ndarray) -> None:
        """Remember a frame's cells, and judge each lag by those that are `known`."""
        shape, known = shape.ravel(), known.ravel()
        seen, area = shape * known, shape.sum() + 1e-6
        both = self._seen @ seen
        either = self._seen @ known + self._known @ seen
        kept = PATIENCE ** (seen.sum() / area)
        self._errors = kept * self._errors + (either - 2 * both)[self._slots] / area
        self._trials = kept * self._trials + either[self._slots] / area
        row = self._count % HISTORY
        self._shapes[row], self._known[row], self._seen[row] = shape, known, seen
        self._count += 1
        weight = np.maximum(known, F(GUESSED))
        self._sums += F(USUAL_RATE) * weight * (
            np.stack([shape, np.ones_like(shape)]) - self._sums
        ) + F(1e-9)

    def core(self) -> np.ndarray:
        """The cells that the object fills in any posture.

        This long-run mean is too slow to shrink with an object that slips from view.
        """
        usual = (self._sums[0] / self._sums[1]).reshape(CELLS, CELLS)
        return (blur(usual, CORE_BLUR) > CORE).astype(F)

    def forecast(self) -> np.ndarray:
        """The probability of each cell in the next frame."""
        usual = (self._errors.sum() + 1e-3) / (self._trials.sum() + 1e-2)
        errors = (self._errors + UNTRIED * usual) / (self._trials + UNTRIED)
        weights = (errors.min() / errors) ** SELECTIVITY * (np.arange(HISTORY) < self._count)
        weights = (weights / weights.sum())[self._slots].astype(F)
        inside = weights @ self._seen + F(GUESSED) * (weights @ self._shapes)
        return (inside / (weights @ self._known + F(GUESSED))).reshape(CELLS, CELLS)
