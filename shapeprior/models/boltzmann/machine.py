"""The machine of equations 2 and 4, and the input that each layer gets from its neighbours.

The sign is the usual one, that of equations 12 to 15: a state's probability is proportional to
exp(a·m + m·W¹·h¹ + c¹·h¹ + h¹·W²·h² + c²·h²). The binary machine is the one with a single part.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ...kernels.boltzmann import add_patches, cut_patches
from ..base import MIN_PROBABILITY

FIRST_WEIGHTS = 0.01  # their standard deviation: just enough to tell the units apart


class State(NamedTuple):
    """The three layers for a stack of shapes: samples, or the means of equation 9."""

    visible: np.ndarray
    """``(n, parts, *grid)``. What the parts leave of 1 is background."""
    lower: np.ndarray
    upper: np.ndarray

    def mean(self) -> "State":
        return State(*(layer.mean(0, keepdims=True) for layer in self))


@dataclass(frozen=True, eq=False)
class Machine:
    """The parameters θ, in float32. Without upper units it is a restricted machine."""

    visible_bias: np.ndarray
    """a: ``(parts, *grid)``."""
    lower_bias: np.ndarray
    """c¹: the units of the first patch, then those of the second, and so on."""
    upper_bias: np.ndarray
    """c²."""
    patch_weights: np.ndarray
    """W¹, which all patches share: ``(parts, *patch, units of one patch)``."""
    upper_weights: np.ndarray
    """W²: ``(lower units, upper units)``."""

    @classmethod
    def restricted(
        cls, mean: np.ndarray, patch: tuple[int, ...], units: int, rng: np.random.Generator
    ) -> "Machine":
        """Untrained, with `units` for each patch: half are on, and the cells follow `mean`."""
        weights = FIRST_WEIGHTS * rng.standard_normal((len(mean), *patch, units), np.float32)
        lower = units * len(patch_corners(mean.shape[1:], patch))
        shapes = mean.shape, lower, 0, (lower, 0)
        visible_bias, lower_bias, upper_bias, upper_weights = (np.zeros(s, "f") for s in shapes)
        machine = cls(visible_bias, lower_bias, upper_bias, weights, upper_weights)
        lower_bias -= machine.from_visible(mean[None])[0]
        visible_bias += logits_of(mean) - machine.visible_input(np.full((1, lower), 0.5, "f"))[0]
        return machine

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def parts(self) -> int:
        return len(self.visible_bias)

    @property
    def grid(self) -> tuple[int, ...]:
        return self.visible_bias.shape[1:]

    @cached_property
    def corners(self) -> np.ndarray:
        return patch_corners(self.grid, self.patch_weights.shape[1:3])

    @property
    def _shared(self) -> np.ndarray:
        return self.patch_weights.reshape(-1, self.patch_weights.shape[-1])

    def patches(self, visible: np.ndarray) -> np.ndarray:
        """One row for each patch of each shape, so that W¹ is applied by a single product."""
        cut = cut_patches(visible, self.corners, *self.patch_weights.shape[1:3])
        return cut.reshape(-1, len(self._shared))

    def from_visible(self, visible: np.ndarray) -> np.ndarray:
        """c¹ + m·W¹: the part of equation 14 that comes from below."""
        total = (self.patches(visible) @ self._shared).reshape(len(visible), -1)
        total += self.lower_bias
        return total

    def from_upper(self, upper: np.ndarray) -> np.ndarray:
        """W²·h²: the part of equation 14 that comes from above."""
        return upper @ self.upper_weights.T

    def upper_input(self, lower: np.ndarray) -> np.ndarray:
        """c² + h¹·W²: the log-odds of equation 15."""
        return lower @ self.upper_weights + self.upper_bias

    def visible_input(self, lower: np.ndarray) -> np.ndarray:
        """a + W¹·h¹: each part's log-odds against the background, as in equation 12."""
        rows = lower.reshape(-1, self._shared.shape[1]) @ self._shared.T
        patches = rows.reshape(len(lower), -1, *self.patch_weights.shape[:3])
        return add_patches(patches, self.corners, self.visible_bias)


def patch_corners(grid: tuple[int, ...], patch: tuple[int, ...]) -> np.ndarray:
    """A patch lies in each corner of the grid. Along an axis that it spans, one is enough."""
    starts = (sorted({0, size - side}) for size, side in zip(grid, patch, strict=True))
    return np.array(list(product(*starts)))


def logits_of(mean: np.ndarray) -> np.ndarray:
    """The log-odds against the background of the parts' probabilities ``(parts, ...)``."""
    return np.log(mean.clip(MIN_PROBABILITY) / (1 - mean.sum(0)).clip(MIN_PROBABILITY))
