"""What callers may tell a tracker about a frame, checked once at the door."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import windows
from ...inputs import as_mask, as_numbers, as_window, require_shape
from ..result import Segmentation
from .silhouettes import moments

Instances = ArrayLike | Mapping[int, ArrayLike | Segmentation]
Masks = dict[int, tuple[np.ndarray, np.ndarray]]
Others = ArrayLike | Segmentation | Sequence[ArrayLike | Segmentation]


def _pair(one: Any, name: str, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    whole, visible = (one.mask, one.visible) if isinstance(one, Segmentation) else (one, one)
    return as_mask(whole, name, shape), as_mask(visible, name, shape)


def as_masks(instances: Any, shape: tuple[int, ...], name: str = "instances") -> Masks:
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


def center_of(hint: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """Of a box or a mask; None if that is empty."""
    if np.ndim(hint) < 2:
        box = windows.clipped(as_window(hint, shape), shape)
        return windows.start_of(box) + (np.array(windows.shape_of(box)) - 1) / 2
    mask = as_mask(hint, "hint", shape)
    return moments(mask.astype(np.uint8))[0] if mask.any() else None
