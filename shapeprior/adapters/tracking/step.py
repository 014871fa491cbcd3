"""What the tracker returns for a frame."""

from dataclasses import dataclass
from typing import Literal

from ..result import Segmentation

Status = Literal["tracking", "occluded", "lost"]


@dataclass(frozen=True, eq=False)
class Step(Segmentation):
    """The object in one frame. `fit.pose` has its centre, angle, scale and facing."""

    box: tuple[int, int, int, int] | None
    """``(x, y, width, height)`` around `mask`; None if that is empty."""
    confidence: float
    """From 0 to 1: how much of the shape is seen, and how well that agrees with the forecast."""
    status: Status
    """Enough is seen ("tracking"), `mask` is a forecast ("occluded"), or it is empty ("lost")."""
