"""What a caller may know about a frame: a hint at the object, and other objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import windows
from ...geometry.resample import blur
from ...inputs import as_mask, as_window
from ..result import Segmentation
from .silhouettes import Place
from .view import F, View, grow

Others = ArrayLike | Segmentation | Sequence[ArrayLike | Segmentation]

HINT_EVIDENCE = 1.0  # nats
ROUGHNESS = 0.15  # of a hint's outline, in radii
OTHERS_MOVE = 4  # blocks: their masks may be a frame old


@dataclass(frozen=True)
class Clues:
    """Masks of the frame."""

    excluded: np.ndarray | None = None
    hinted: np.ndarray | None = None
    hint_is_box: bool = False

    @classmethod
    def of(cls, hint: Any, exclude: Any, shape: tuple[int, ...]) -> "Clues":
        """From the arguments of `Tracker.update`."""
        excluded = None if exclude is None else _union(exclude, shape)
        if hint is None:
            return cls(excluded)
        if np.ndim(hint) > 1:
            return cls(excluded, as_mask(hint, "hint", shape))
        box = np.zeros(shape, bool)
        box[windows.clipped(as_window(hint, shape), shape)] = True
        return cls(excluded, box, hint_is_box=True)

    def without_hint(self) -> "Clues":
        return Clues(self.excluded)

    def place(self, like: Place) -> Place | None:
        """At the hint's centroid, if there is a hint."""
        if self.hinted is None or (box := windows.bounds(self.hinted)) is None:
            return None
        return replace(like, center=windows.start_of(box) + np.argwhere(self.hinted[box]).mean(0))

    def evidence(self, view: View, place: Place) -> np.ndarray | float:
        """A mask speaks for what it holds and against the rest; a box only against the rest."""
        if self.hinted is None:
            return 0.0
        near = blur(
            grow(view.read(self.hinted), 2).astype(F), ROUGHNESS * place.radius / view.factor
        )
        return HINT_EVIDENCE * (near - 1 if self.hint_is_box else 2 * near - 1)

    def foreign(self, view: View, shape: np.ndarray) -> np.ndarray:
        """The blocks that an object with this forecast may not claim."""
        if self.excluded is None:
            return ~view.inside
        others = view.read(self.excluded)
        return ~view.inside | others | (grow(others, OTHERS_MOVE) & (shape < 0.5))


def _union(others: Any, shape: tuple[int, ...]) -> np.ndarray:
    union = np.zeros(shape, bool)
    for other in others if isinstance(others, Sequence) else [others]:
        union |= as_mask(other.mask if isinstance(other, Segmentation) else other, "exclude", shape)
    return union
