"""A segmenter's output, read a slab at a time: a scan is never converted as a whole."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.windows import Window
from ..inputs import as_classes, as_mask, as_prediction
from .view import SLAB, View, last_axes, slabs, widened

F = np.float32


def unpacked(bits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Rows of `Output.bits` as bool."""
    return np.unpackbits(bits, axis=-1, count=shape[-1]).view(bool)


class Output:
    """A mask, probabilities, a label map or class probabilities.

    Parameters
    ----------
    labels
        The prior's, if it has parts.
    known
        False where the segmenter said nothing.

    Attributes
    ----------
    bits
        Where the object is more likely than not; packed along the last axis.
    area
        How many pixels those are.
    extent
        The window around the object; None if there is none.
    areas
        Of each part; empty if the output does not tell parts apart.
    """

    def __init__(
        self, values: ArrayLike, ndim: int, labels: tuple[int, ...], known: ArrayLike | None
    ) -> None:
        self._values = as_prediction(values, "probability", ndim, labels)
        self._ndim, self._labels = ndim, labels
        has_classes = len(labels) > 1 and self._values.dtype.kind == "f"
        if self._values.ndim not in (ndim, ndim + has_classes):
            raise ValueError(
                f"probability must have {ndim} axes, but its shape is {self._values.shape}; pick "
                "one image and one class (class probabilities need a prior trained on label maps)"
            )
        self.shape = self._values.shape[-ndim:]
        self._known = None if known is None else as_mask(known, "known", self.shape)
        bits, extents, areas = [], [], []
        self.area = 0
        for slab in slabs(windows.whole(self.shape)):
            inside, parts = self._classes(slab)
            mask = inside > 0.5
            bits.append(np.packbits(mask, axis=-1))
            self.area += int(np.count_nonzero(mask))
            if found := windows.bounds(mask):
                rows = slice(slab[0].start + found[0].start, slab[0].start + found[0].stop)
                extents.append((rows, *found[1:]))
            if parts is not None:
                areas.append(np.bincount(parts[:, mask].argmax(0), minlength=len(parts)))
        self.bits = np.concatenate(bits)
        self.extent = windows.union(*extents) if extents else None
        self.areas = np.sum(areas, 0) if areas else np.zeros(0, int)

    def cropped(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """The values in a window, and which of them are known."""
        known = None if self._known is None else self._known[window]
        return last_axes(self._values, window), known

    def _classes(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        values, known = self.cropped(window)
        inside, parts = as_classes(values, "probability", self._ndim, self._labels)
        return inside if known is None else inside * known, parts

    def read(self, window: Window) -> np.ndarray:
        """The probability of the object, and after it that of each part if they are told apart."""
        inside, parts = self._classes(window)
        inside = inside.astype(F, copy=False)
        return inside[None] if parts is None else np.stack([inside, *(inside * parts)])

    def labels(self, window: Window) -> np.ndarray:
        """Of an output that tells parts apart."""
        classes, values = self.read(window), np.array(self._labels)
        return values.astype(np.min_scalar_type(values.max()))[classes[1:].argmax(0)] * (
            classes[0] > 0.5
        )

    def surroundings(self) -> Window:
        """All of an image. Of a large scan, the room around all but the specks."""
        window = windows.whole(self.shape)
        if np.prod(self.shape) <= SLAB:
            return window
        if self.extent is None:
            return windows.whole((1,) * self._ndim)
        coarse = View(self.shape, self.extent, None, SLAB // 8)
        shares = coarse.reduced(lambda slab: self.read(slab)[0] > 0.5)
        pieces = ndi.label(shares > 0)[0]
        sizes = np.bincount(pieces.ravel(), shares.ravel())
        blocks = windows.bounds((sizes > sizes.max() / 20)[pieces]) or windows.whole(coarse.shape)
        return windows.clipped(widened(coarse.in_pixels(blocks), 0.5), self.shape)

    def change_to(self, window: Window, labels: np.ndarray) -> float:
        """How many known pixels differ from a result in a window, as a share of the object's."""
        before = unpacked(self.bits[window[:-1]], self.shape)[..., window[-1]]
        after = labels > 0 if self._known is None else (labels > 0) & self._known[window]
        differing = self.area + np.count_nonzero(after) - 2 * np.count_nonzero(after & before)
        if len(self.areas):
            differing += np.count_nonzero(after & before & (labels != self.labels(window)))
        return float(differing / max(self.area, 1))
