"""What a prior remembers of its training, beside the model."""

from dataclasses import dataclass

import numpy as np

from ..geometry.pose import Pose, as_floats

FEWEST_TO_CALIBRATE = 20


@dataclass(frozen=True)
class UsualPlace:
    """Where the shapes of a registered set lie, relative to their image."""

    center: tuple[float, ...]
    """As shares of the image's size."""
    scale: float
    """For an image of size 1."""

    @classmethod
    def of(cls, poses: list[Pose], shape: tuple[int, ...]) -> "UsualPlace":
        center = (np.median([pose.center for pose in poses], 0) + 0.5) / shape
        scales = [pose.scale / _size(shape, pose.spacing) for pose in poses]
        return cls(as_floats(center), float(np.median(scales)))

    def pose(self, shape: tuple[int, ...], spacing: tuple[float, ...] | None) -> Pose:
        center = as_floats(np.multiply(self.center, shape) - 0.5)
        return Pose(center, scale=self.scale * _size(shape, spacing), spacing=spacing)


def _size(shape: tuple[int, ...], spacing: tuple[float, ...] | None) -> float:
    return float(np.prod(np.multiply(shape, spacing or 1.0)) ** (1 / len(shape)))


@dataclass(frozen=True)
class Record:
    shapes: int
    """How many masks were learned from."""
    needs_spacing: bool
    """Whether their pixels were not square, so that spacing is never guessed."""
    held_out: tuple[tuple[float, ...], ...]
    """The two scores of `plausibility` for each mask that the prior had not yet seen."""
    usual: UsualPlace | None
    labels: tuple[int, ...] = ()
    """The values other than 0 in the training set, if it held label maps."""
    suspects: tuple[int, ...] = ()
    """The indices of training masks that look unlike the rest, least plausible first."""
    trust: tuple[float, ...] = ()
    """What `Prior.calibrate` learned about a segmenter."""
