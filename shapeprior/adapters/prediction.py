"""A segmenter's output, read a slab at a time: a scan is never converted as a whole."""

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import windows
from ..geometry.windows import Window
from ..inputs import as_classes, as_numbers
from .view import last_axes, slabs

F = np.float32


def unpacked(bits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Rows of `Prediction.bits` as bool."""
    return np.unpackbits(bits, axis=-1, count=shape[-1]).view(bool)


class Prediction:
    """A mask, probabilities, a label map or class probabilities.

    Parameters
    ----------
    labels
        The prior's, if it has parts.
    shift
        Is added to the object's log-odds.

    Attributes
    ----------
    bits
        Where the object is more likely than not, without the shift; packed along the last axis.
    area
        How many pixels those are.
    extent
        The window around the object, with the shift or without; None if there is none.
    areas
        Of each part; empty if the output does not tell parts apart.
    """

    def __init__(self, values: ArrayLike, ndim: int, labels: tuple[int, ...], shift: float) -> None:
        self._values = as_numbers(values, "probability")
        self._ndim, self._labels, self._odds = ndim, labels, F(np.exp(shift))
        has_classes = len(labels) > 1 and self._values.dtype.kind == "f"
        if self._values.ndim not in (ndim, ndim + has_classes):
            raise ValueError(
                f"probability must have {ndim} axes, but its shape is {self._values.shape}; pick "
                "one image and one class (class probabilities need a prior trained on label maps)"
            )
        self.shape = self._values.shape[-ndim:]
        # Floats with a value above 1 are labels, even in the slabs that hold only 0 and 1.
        self._as_labels = has_classes and self._values.ndim == ndim and self._values.max() > 1
        bits, extents, areas = [], [], []
        self.area = 0
        for slab in slabs(windows.whole(self.shape)):
            inside, parts = self._classes(slab)
            mask = inside > 0.5
            bits.append(np.packbits(mask, axis=-1))
            self.area += int(np.count_nonzero(mask))
            if found := windows.bounds(inside > 1 / (1 + self._odds) if shift > 0 else mask):
                rows = slice(slab[0].start + found[0].start, slab[0].start + found[0].stop)
                extents.append((rows, *found[1:]))
            if parts is not None:
                areas.append(np.bincount(parts[:, mask].argmax(0), minlength=len(parts)))
        self.bits = np.concatenate(bits)
        self.extent = windows.union(*extents) if extents else None
        self.areas = np.sum(areas, 0) if areas else np.zeros(0, int)

    def _classes(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        values = last_axes(self._values, window)
        if self._as_labels and values.max() <= 1 and (values == values.round()).all():
            values = values.astype(np.uint8)
        return as_classes(values, "probability", self._ndim, self._labels)

    def read(self, window: Window) -> np.ndarray:
        """The probability of the object, and after it that of each part if they are told apart."""
        inside, parts = self._classes(window)
        inside = inside.astype(F, copy=False)
        if self._odds != 1:
            inside = self._odds * inside / (1 + (self._odds - 1) * inside)
        return inside[None] if parts is None else np.stack([inside, *(inside * parts)])

    def change_to(self, window: Window, votes: np.ndarray) -> float:
        """How many pixels differ from a result in a window, as a share of the object's."""
        differing = self.area
        for slab in slabs(window):
            before = unpacked(self.bits[slab[:-1]], self.shape)[..., slab[-1]]
            after = votes[windows.relative(slab, window)] > 0
            differing += int(np.count_nonzero(after) - 2 * np.count_nonzero(after & before))
        return float(differing / max(self.area, 1))
