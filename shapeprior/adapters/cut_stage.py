"""The cuts of one view of a photo."""

from functools import cached_property, reduce

import numpy as np

from ..appearance.features import affinities
from ..geometry.resample import blur
from ..geometry.windows import Window
from ..kernels.grid_cut import grid_cut
from ..kernels.neighbours import half_neighbourhood, pairs
from .view import View

F = np.float32
# An edge that the colour model already tells by would count twice, in the unaries and in the pairs.
DISCOUNT, DISCOUNT_BLUR = 0.2, 0.8
OCCLUDER_SMOOTHNESS = 3.3
MOST_HIDDEN = 0.5  # if more seems hidden, the object merely has the background's colours


class CutStage:
    """A view with the user's box and scribbles, which every cut obeys."""

    def __init__(
        self, view: View, features: np.ndarray, box: Window, marks: np.ndarray | None
    ) -> None:
        self.view, self.features, self.places = view, features, view.positions(box)
        self.in_box = reduce(np.logical_and, ((at > 0) & (at < 1) for at in self.places))
        self.marks = None if marks is None else np.sign(view.reduced(marks.__getitem__))
        self._offsets = half_neighbourhood(len(view.shape))[0]

    @cached_property
    def _affinities(self) -> np.ndarray:
        """Made at the first cut: the search for a box never cuts its fine stage."""
        return affinities(self.features)

    def scribbled_middle(self) -> list[float]:
        """Where the object's scribbles lie in the box; its middle if there are none."""
        if self.marks is None or not (drawn := self.marks > 0).any():
            return [0.5] * len(self.places)
        return [np.broadcast_to(at, drawn.shape)[drawn].mean() for at in self.places]

    def cut(
        self, unary: np.ndarray, smoothness: float, colour: np.ndarray | None = None
    ) -> np.ndarray:
        """The best labelling. `colour` is the colour model's part of `unary`."""
        unary = np.where(self.in_box, unary / F(smoothness), F(-np.inf))
        if self.marks is not None:
            unary = np.where(self.marks == 0, unary, np.copysign(F(np.inf), self.marks))
        weights = self._affinities
        if colour is not None:
            told = affinities(np.tanh(blur(colour, DISCOUNT_BLUR) / 2)[None])
            weights = weights * (weights / told) ** F(DISCOUNT)
        return grid_cut(unary, weights, self._offsets)

    def occluders(self, mask: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
        """The part of a mask that lies behind something, given each block's odds of that."""
        weights = np.zeros_like(self._affinities)  # so that an occluder may leave the mask for free
        for weight, affinity, offset in zip(weights, self._affinities, self._offsets, strict=True):
            here, there = pairs(offset)
            weight[here] = affinity[here] * (mask[here] & mask[there])
        unary = np.where(mask, log_odds / F(OCCLUDER_SMOOTHNESS), F(0))
        found = grid_cut(unary, weights, self._offsets) & mask
        return found & (found.sum() <= MOST_HIDDEN * mask.sum())
