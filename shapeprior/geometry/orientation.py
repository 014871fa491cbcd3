"""Which way a volume's axes run, and turning it to the canonical way and back.

An affine maps voxel indices to millimetres towards the patient's right, front and head, as
nibabel's and MONAI's do. The canonical orientation, "RAS", has its axes in that order and sense.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from .windows import Window

_ENDS = ("RL", "AP", "SI")  # of each canonical axis: where it runs to, and where from


def as_affine(affine: ArrayLike) -> np.ndarray:
    """A checked 4 × 4 matrix."""
    matrix = np.asarray(affine, float)
    if matrix.shape != (4, 4):
        raise ValueError(f"affine must be a 4 × 4 matrix, but its shape is {matrix.shape}")
    if not (np.isfinite(matrix).all() and np.linalg.matrix_rank(matrix[:3, :3]) == 3):
        raise ValueError("affine must be finite, and its three axes must span space")
    return matrix


def spacing_of(affine: ArrayLike) -> tuple[float, ...]:
    """The voxel size along each axis of the array that the affine belongs to."""
    return tuple(np.linalg.norm(as_affine(affine)[:3, :3], axis=0).tolist())


@dataclass(frozen=True)
class Orientation:
    """Swaps and reversals of the last three axes. Nothing is resampled, or even copied.

    Examples
    --------
    >>> turn = Orientation.of(np.diag([-1.0, -1, 5, 1]))
    >>> turn.code
    'LPS'
    >>> voxels = np.arange(24).reshape(2, 3, 4)
    >>> np.array_equal(turn.from_canonical(turn.to_canonical(voxels)), voxels)
    True
    """

    code: str = "RAS"
    """Where each of the array's axes runs to, as `nibabel.aff2axcodes` spells it."""

    def __post_init__(self) -> None:
        if len(self.code) != 3 or not all(set(ends) & set(self.code) for ends in _ENDS):
            raise ValueError(f'an orientation is three letters like "LPS", not {self.code!r}')

    @classmethod
    def of(cls, affine: ArrayLike) -> "Orientation":
        """The nearest one, if the volume is oblique."""
        cosines = as_affine(affine)[:3, :3] / spacing_of(affine)
        along = max(permutations(range(3)), key=lambda rows: abs(cosines[rows, range(3)]).sum())
        return cls("".join(_ENDS[row][int(cosines[row, i] < 0)] for i, row in enumerate(along)))

    @property
    def order(self) -> tuple[int, ...]:
        """For each canonical axis, the array's axis that runs along it."""
        return tuple(max(map(self.code.find, ends)) for ends in _ENDS)

    @property
    def _reversed(self) -> tuple[int, ...]:
        return tuple(axis for axis, letter in enumerate(self.code) if letter not in "RAS")

    def to_canonical(self, array: np.ndarray) -> np.ndarray:
        """A view in RAS. Leading axes, such as classes, stay where they are."""
        flipped = np.flip(array, tuple(axis - 3 for axis in self._reversed))
        return np.moveaxis(flipped, [axis - 3 for axis in self.order], (-3, -2, -1))

    def from_canonical(self, array: np.ndarray) -> np.ndarray:
        """The inverse of `to_canonical`."""
        moved = np.moveaxis(array, (-3, -2, -1), [axis - 3 for axis in self.order])
        return np.flip(moved, tuple(axis - 3 for axis in self._reversed))

    def reordered(self, values: Sequence) -> tuple:
        """A shape or a spacing, in the order of the canonical axes."""
        return tuple(values[axis] for axis in self.order)

    def window(self, window: Window, shape: Sequence[int]) -> Window:
        """The same voxels of an array of `shape`, once that is canonical."""
        return self.reordered(
            [
                slice(size - side.stop, size - side.start) if axis in self._reversed else side
                for axis, (side, size) in enumerate(zip(window, shape, strict=True))
            ]
        )

    def matrix(self, shape: Sequence[int]) -> np.ndarray:
        """Maps canonical indices to those of an array of `shape`.

        So ``affine @ matrix`` is the affine of the canonical array.
        """
        matrix = np.eye(4)
        for axis in self._reversed:
            matrix[axis, [axis, 3]] = -1, shape[axis] - 1
        return matrix[:, [*self.order, 3]]
