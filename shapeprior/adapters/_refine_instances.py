"""Whole shapes for the objects of an instance map, which hide each other."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage as ndi

from ..affines import in_space
from ..geometry import windows
from ..geometry.overlap import overlap
from ..geometry.pose import Pose, as_floats
from ..geometry.windows import Window
from ..inputs import Spacing, as_numbers, as_spacing
from ..protocol import Fit, ShapePrior, Status
from .shape_term import MASK_EVIDENCE, ShapeTerm

ROOM = 0.6  # of an instance's length, on each side: how far its hidden part may reach
FEWEST_PIXELS = 12  # a speck has no shape to speak of
EXPLAINED = 0.85  # the overlap with its prediction from which an instance needs no second look
TWO_ARE_BETTER = 0.75  # merged, if two shapes leave this share of one shape's error
LARGE = 1.35  # times the median area: such an instance may be two, however well one shape fits
SHARED = 0.4  # of the smaller of two shapes: if they share more, they are one


@dataclass(frozen=True, eq=False)
class Instance:
    """One object. Its maps cover `window` only: ``image[instance.window][instance.mask]``."""

    window: Window
    mask: np.ndarray = field(repr=False)
    """The whole shape, which may overlap others."""
    visible: np.ndarray = field(repr=False)
    """The part of `mask` that the input gave to this object."""
    merged: bool
    """Whether it looks like two objects. Then it is left as it was."""
    status: Status
    """Of its fit. Unless that is "ok", it is left as it was."""


@dataclass(frozen=True, eq=False)
class Instances:
    """The objects of an instance map."""

    objects: dict[int, Instance] = field(repr=False)
    """By their ids in the input."""
    labels: np.ndarray = field(repr=False)
    """A flat map with the same ids. No object takes a pixel that another one shows."""

    @property
    def merged(self) -> list[int]:
        """The ids of the instances that look like two objects."""
        return [number for number, one in self.objects.items() if one.merged]

    def whole(self, number: int) -> np.ndarray:
        """The whole shape of the object with that id, in the image's size."""
        if (one := self.objects.get(number)) is None:
            raise ValueError(f"no object has the id {number!r}; the ids are the keys of `objects`")
        return windows.pasted(one.mask, one.window, self.labels.shape, False)


def refine_instances(
    instances: ArrayLike,
    prior: ShapePrior,
    *,
    spacing: Spacing = None,
    affine: ArrayLike | None = None,
) -> Instances:
    """Fit each object of an instance map in its own window, with its neighbours as unknown.

    Parameters
    ----------
    instances
        Integers, as Cellpose or StarDist give them: 0 for background, and an id for each object.
    prior
        Of one object. Anything that follows `shapeprior.ShapePrior`.
    spacing
        The pixel size along each axis.
    affine
        Of a volume, as nibabel and MONAI give it: which way its axes run, and their spacing.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(11)
    >>> instances = np.where(np.roll(masks[9], 90, 1), 7, 3 * masks[10])
    >>> result = refine_instances(instances, sp.train(masks[:9]))
    >>> bool(result.whole(3).sum() > (instances == 3).sum())
    True
    """
    prior, spacing = in_space(prior, affine, spacing)
    term = ShapeTerm(prior, spacing=spacing)
    ids = as_numbers(instances, "instances", prior.ndim)
    if ids.dtype.kind not in "iu" or ids.min() < 0:
        raise ValueError(
            "instances must hold integer ids, with 0 for background and none below; "
            "number a mask's components with skimage.measure.label"
        )
    numbers, areas = np.unique(ids[ids > 0], return_counts=True)
    extents = ndi.find_objects(numbers.searchsorted(ids, "right"))  # ids may be huge, ranks are not
    pixel = np.ones(ids.ndim) * (as_spacing(spacing, ids.ndim) or 1.0)
    fitter, objects = _Fitter(term, pixel, float(np.median(areas)) if areas.size else 0.0), {}
    for number, extent in zip(numbers.tolist(), extents, strict=True):
        margin = ROOM * np.max(windows.shape_of(extent) * pixel) / pixel + 2
        window = windows.clipped(windows.grown(extent, margin), ids.shape)
        own = ids[window] == number
        mask, merged, status = fitter.whole_shape(own, own | (ids[window] == 0))
        objects[number] = Instance(window, mask, mask & own, merged, status)
    labels = np.zeros_like(ids)
    for name in ("mask", "visible"):
        for number, one in objects.items():
            labels[one.window][getattr(one, name)] = number
    return Instances(objects, labels)


class _Moments:
    """A mask's centre, size and principal axes, in the units of the spacing."""

    def __init__(self, mask: np.ndarray, pixel: np.ndarray) -> None:
        points = np.argwhere(mask) * pixel
        self.center, self.size = points.mean(0), len(points) ** (1 / mask.ndim)
        self._offsets = points - self.center

    @cached_property
    def axes(self) -> np.ndarray:
        """A rotation matrix: the longest axis is last, and points to the lighter end."""
        axes = np.linalg.eigh(self._offsets.T @ self._offsets)[1]
        along = self._offsets @ axes
        axes *= np.where((along * along * along).sum(0) < 0, -1, 1)
        axes[:, 0] *= np.sign(np.linalg.det(axes))
        return axes

    @property
    def far_half(self) -> np.ndarray:
        """For each of the mask's pixels, on which side of the centre it lies, lengthwise."""
        return self._offsets @ self.axes[:, -1] > 0


class _Fitter:
    """Searching for a pose is dear, so the moments of one good fit place all later instances."""

    def __init__(self, term: ShapeTerm, pixel: np.ndarray, usual_area: float) -> None:
        self._term, self._pixel, self._usual_area = term, pixel, usual_area
        self._example: tuple[Pose, _Moments] | None = None

    def whole_shape(self, own: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, bool, Status]:
        """With whether it is merged, and the status of its fit."""
        if np.count_nonzero(own) < FEWEST_PIXELS:
            return own, False, "poor_fit"
        fit, agreement = self._fit(own, known)
        is_suspect = agreement <= EXPLAINED or np.count_nonzero(own) > LARGE * self._usual_area
        if is_suspect and self._is_two(own, known, 1 - agreement):
            return own, True, "poor_fit"
        if agreement <= EXPLAINED:
            self._term.fit = fit
            fit = self._term.repair(own, known)
            if fit.status != "ok":
                return own, False, fit.status
            is_small = np.count_nonzero(own) <= self._usual_area  # then it has nothing to spare
            own = fit.mask | (own & is_small)
        return np.where(known, own, fit.object_log_odds > 0), False, "ok"

    def _fit(self, own: np.ndarray, known: np.ndarray, search: bool = True) -> tuple[Fit, float]:
        """The better of a quick fit and, if need be, a searched one; and its overlap with `own`."""
        evidence = np.where(own, np.float32(MASK_EVIDENCE), np.float32(-MASK_EVIDENCE)) * known
        fits = []
        guess = self._guess(_Moments(own, self._pixel))
        for start in [None] if guess is None else [guess, None][: 1 + search]:
            fit = self._term.infer(evidence, start)
            predicted = fit.object_log_odds > 0
            fits.append((fit, overlap(predicted & known, own)))
            if fits[-1][1] > EXPLAINED:
                if self._example is None:
                    self._example = fit.pose, _Moments(predicted, self._pixel)
                break
        return max(fits, key=lambda pair: pair[1])

    def _guess(self, moments: _Moments) -> Pose | None:
        if self._example is None:
            return None
        pose, example = self._example
        # A search leaves exactly the angle 0 and the scale 1 only if the prior allows no other.
        turn = moments.axes @ example.axes.T if pose.degrees.any() else np.eye(len(self._pixel))
        growth = moments.size / example.size if pose.scale != 1 else 1.0
        center = moments.center + growth * turn @ (pose.center * self._pixel - example.center)
        pose = replace(pose, center=as_floats(center / self._pixel), scale=pose.scale * growth)
        return pose.oriented(turn @ pose.orientation)

    def _is_two(self, own: np.ndarray, known: np.ndarray, error_of_one: float) -> bool:
        """Whether a shape at each end, for which the other end is unknown, explains much more."""
        half = own.copy()
        half[own] = _Moments(own, self._pixel).far_half
        if not half.any():
            return False
        first, second = (
            self._fit(end, known & ~(own & ~end), search=False)[0].object_log_odds > 0
            for end in (half, own & ~half)
        )
        are_apart = (first & second).sum() < SHARED * min(first.sum(), second.sum())
        error_of_two = 1 - overlap((first | second) & known, own)
        return bool(are_apart and error_of_two < TWO_ARE_BETTER * error_of_one)
