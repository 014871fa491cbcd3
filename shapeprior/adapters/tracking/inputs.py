"""What callers may tell a tracker about a frame, checked once at the door."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import windows
from ...geometry.pose import Pose
from ...geometry.resample import blur
from ...inputs import as_mask, as_numbers, as_window, require_shape
from ..result import Segmentation
from ..view import View
from . import settings
from .picture import dilated
from .silhouettes import moments
from .track import Reader

Instances = ArrayLike | Mapping[int, ArrayLike | Segmentation]
Others = ArrayLike | Segmentation | Sequence[ArrayLike | Segmentation]


def _pair(one: Any, name: str, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    whole, visible = (one.mask, one.visible) if isinstance(one, Segmentation) else (one, one)
    return as_mask(whole, name, shape), as_mask(visible, name, shape)


def as_masks(
    instances: Any, shape: tuple[int, ...], name: str = "instances"
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """By id, the whole mask and the visible part of each object that can be seen."""
    if not isinstance(instances, Mapping):
        labels = as_numbers(instances, name)
        require_shape(labels, name, shape)
        numbers = np.unique(labels[labels != 0])
        if (numbers < 0).any() or (numbers != np.floor(numbers, dtype=float)).any():
            raise ValueError(f"{name} must hold whole numbers: 0 for background, an id elsewhere")
        instances = {int(number): labels == number for number in numbers}
    pairs = {number: _pair(one, name, shape) for number, one in instances.items()}
    return {number: pair for number, pair in pairs.items() if pair[1].any()}


def union_of(others: Any, shape: tuple[int, ...]) -> np.ndarray:
    union = np.zeros(shape, bool)
    for other in others if isinstance(others, Sequence) else [others]:
        union |= _pair(other, "exclude", shape)[0]
    return union


class Hint:
    """Another tracker's box or rough mask. Its `center` is None if it is empty."""

    def __init__(self, hint: Any, shape: tuple[int, ...]) -> None:
        self._is_box = np.ndim(hint) < 2
        if self._is_box:
            self._mask = np.zeros(shape, bool)
            self._mask[windows.clipped(as_window(hint, shape), shape)] = True
        else:
            self._mask = as_mask(hint, "hint", shape)
        self.center = moments(self._mask.astype(np.uint8))[0] if self._mask.any() else None

    def near(self, pose: Pose) -> Reader | None:
        """Its evidence in nats, if it lies within a radius of this pose."""
        if self.center is None or np.linalg.norm(self.center - pose.center) > pose.scale:
            return None
        return self._evidence

    def _evidence(self, view: View) -> np.ndarray:
        """A mask speaks for what it holds and against the rest; a box only against the rest."""
        near = blur(dilated(view.reduced(self._mask.__getitem__)), settings.PATCH / 4)
        return near - 1 if self._is_box else 2 * near - 1
