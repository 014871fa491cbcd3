"""The coarse search for a pose: a matched filter over positions, sizes, angles and facings."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import fft

from ..geometry import windows
from ..geometry.pose import Frame, Pose, affine, as_floats
from ..geometry.resample import Pyramid
from ..geometry.windows import Window
from .fitted import FITTED
from .outlines import contrast
from .pose_space import PoseSpace

SCALE_STEP = 1.22
SMALLEST_SHARE = 1 / 8  # of the observed mass, that the object may be when the rest is clutter
LEAST_SEEN = 1 / 2.5  # of the object, that may be all that is observed
LEAST_FILLED = 0.6  # of a box's width or height
OUTLINE_LEVEL = 0.25  # of the mean shape: what lies above it is the shape's extent
FINEST, COARSEST = 16, {2: 8, 3: 5}  # steps of the lattice to the shape's radius
STEPS_ACROSS = 3  # and to its narrowest side, within those limits
MOSTLY_KNOWN = 2 / 3  # of a scene: with less, as much of the object may be unknown
MAX_PLACES = 1 << 16  # on a lattice: bounds the cost of a speck in a vast field of clutter


def box_misfit(gaps: Iterable[np.ndarray]) -> np.ndarray:
    """What to divide a score by, given a shape's gap to each side of its box."""
    return 1 + FITTED.box_strictness * reduce(
        np.add, (np.square(gap - FITTED.box_gap) for gap in gaps)
    )


class Search:
    """The mean shape at every allowed orientation, on a lattice about as coarse as its parts."""

    def __init__(self, mean: np.ndarray, frame: Frame, space: PoseSpace) -> None:
        ndim, self._space = len(frame.grid), space
        self._mass = float(mean.sum() * np.prod(frame.cell))
        self._outline = frame.points[:, mean.ravel() > OUTLINE_LEVEL * mean.max()]
        radius = np.linalg.norm(self._outline, axis=0).max() + max(frame.cell)
        narrowest = np.ptp(self._outline, axis=1).min() + min(frame.cell)
        self._step = float(
            np.clip(narrowest / STEPS_ACROSS, radius / FINEST, radius / COARSEST[ndim])
        )
        self._reach = int(np.ceil(radius / self._step))
        lattice = Frame.centered((2 * self._reach + 1,) * ndim, np.full(ndim, self._step))
        source = Pyramid(mean[None], np.eye(ndim + 1))
        self._poses = space.orientations(ndim, np.degrees(2 * self._step / radius))
        turned = np.array([pose.orientation @ self._outline for pose in self._poses])
        self._extents = np.stack([turned.min(2), turned.max(2)], 1)
        to_grid = [np.linalg.inv(pose.matrix @ frame.matrix) for pose in self._poses]
        self._templates = np.array(
            [source.on_grid(m @ lattice.matrix, lattice.grid)[0] for m in to_grid]
        )

    def candidates(
        self, scene: Pyramid, spacing: tuple[float, ...] | None, box: Window | None, count: int
    ) -> list[Pose]:
        """The `count` most promising poses, best first; at most one for a size and orientation."""
        pixel = np.ones(len(scene.window)) * (spacing or 1.0)
        scales = self._scales(scene, box, pixel) if self._space.free_scale else np.ones(1)
        peaks = [self._peaks(scene, box, scale, pixel) for scale in scales]
        gains, centers = (np.array(part) for part in zip(*peaks, strict=True))
        best = np.argsort(-gains, axis=None, kind="stable")[:count]
        return [
            replace(
                self._poses[turn],
                center=as_floats(centers[size, turn]),
                scale=float(scales[size]),
                spacing=spacing,
            )
            for size, turn in zip(*np.unravel_index(best, gains.shape), strict=True)
        ]

    def _scales(self, scene: Pyramid, box: Window | None, pixel: np.ndarray) -> np.ndarray:
        """The sizes that the box, or else the observed mass, leaves possible."""
        ndim = len(pixel)
        if box is None:
            background, inside = scene.counts.reshape(2, -1).sum(1, dtype=float)
            volume = abs(np.linalg.det(scene.matrix)) * pixel.prod()
            known = (background + inside) / scene.counts[0].size
            shares = np.array([SMALLEST_SHARE, 1 / (LEAST_SEEN * min(1, known / MOSTLY_KNOWN))])
            low, high = (shares * inside * volume / self._mass) ** (1 / ndim)
        else:
            filling = windows.shape_of(box) * pixel / (np.ptp(self._extents, axis=1) + self._step)
            low = LEAST_FILLED * filling.min(1).max()
            high = np.exp(np.log(filling).mean(1)).max()
        area = np.prod(windows.shape_of(box or scene.window) * pixel)
        low = max(low, (area / MAX_PLACES) ** (1 / ndim) / self._step)
        high = max(high, low)
        return np.geomspace(low, high, int(np.ceil(np.log(high / low) / np.log(SCALE_STEP))) + 1)

    def _peaks(
        self, scene: Pyramid, box: Window | None, scale: float, pixel: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each orientation, the best agreement of outlines, and the centre that gives it."""
        area, step = box or scene.window, scale * self._step / pixel
        places = np.ceil(windows.shape_of(area) / step).astype(int)
        first = windows.start_of(area) + (windows.shape_of(area) - (places - 1) * step - 1) / 2
        shape = tuple(fft.next_fast_len(int(n) + 2 * self._reach, real=True) for n in places)
        counts = scene.on_grid(affine(np.diag(step), first - self._reach * step), shape)
        axes = tuple(range(1, len(shape) + 1))
        spectra = fft.rfftn(self._templates, shape, axes).conj()
        spectra *= fft.rfftn(contrast(counts[None])[0], axes=axes)
        maps = fft.irfftn(spectra, shape, axes)[:, *map(slice, places)]
        maps = maps * np.float32(scale ** (len(shape) - 1))
        lines = [
            start + gap * np.arange(n) for start, gap, n in zip(first, step, places, strict=True)
        ]
        gaps = self._gaps(lines, area, scale / pixel)
        if box is None:  # nothing beyond the image counts against a giant shape, so this must
            for low, high, width in gaps:
                maps *= (1 + (np.minimum(low, 0) + np.minimum(high, 0)) / width).clip(0)
        else:
            maps = maps.clip(0) + np.float32(FITTED.box * abs(maps.max()) + 1e-6)
            maps /= box_misfit(side for *sides, _ in gaps for side in sides)
        gains = maps.reshape(len(maps), -1)
        return gains.max(1), first + step * np.transpose(np.unravel_index(gains.argmax(1), places))

    def _gaps(self, lines: list[np.ndarray], area: Window, stretch: np.ndarray) -> list[np.ndarray]:
        """For each axis, the shape's two gaps to the area's sides, and its width, in area sizes.

        They broadcast to (orientation, *places), for centres at the `lines`.
        """
        gaps = []
        for axis, (line, side) in enumerate(zip(np.ix_(*lines), area, strict=True)):
            low, high = (self._extents[..., axis].T * stretch[axis]).reshape(
                2, -1, *[1] * line.ndim
            )
            sizes = line + low + 0.5 - side.start, side.stop - line - high - 0.5, high - low + 1
            gaps.append(
                np.stack(np.broadcast_arrays(*sizes), dtype=np.float32) / (side.stop - side.start)
            )
        return gaps
