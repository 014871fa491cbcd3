"""What every adapter returns."""

from dataclasses import dataclass, field

import numpy as np

from ..protocol import Fit


@dataclass(frozen=True, eq=False)
class Segmentation:
    """An object in an image. All maps have the image's size."""

    mask: np.ndarray = field(repr=False)
    """The whole shape, hidden parts too."""
    visible: np.ndarray = field(repr=False)
    """The part of `mask` that the image shows."""
    probability: np.ndarray = field(repr=False)
    """Of each pixel belonging to the whole shape."""
    fit: Fit
    """The prior's last fit. Its `status` says whether this is the prior's object at all."""

    @property
    def labels(self) -> np.ndarray:
        """`mask` divided into the prior's parts; without parts, 1 on the object."""
        return self.fit.labelled(self.mask)
