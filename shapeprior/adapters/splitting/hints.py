"""What a caller gives to `split`, in the forms that the search takes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage as ndi
from skimage.measure import label

from ...geometry import windows
from ...geometry.interpolated import ids_of, is_unit_range
from ...geometry.windows import Window
from ...inputs import as_numbers, as_prediction, as_probability, require_shape, squeezed
from .clumps import Clump

MOST_PIECES = 4  # of the average id; the levels of a grey image have far more
VALLEY = 0.25  # of the contrast with the background: so deep a line lies between two objects


def as_ids(foreground: ArrayLike, ndim: int) -> tuple[np.ndarray, np.ndarray | None]:
    """An id for each clump, and the probabilities if the foreground is given as those."""
    values = as_numbers(as_prediction(foreground, "foreground", ndim), "foreground", ndim)
    if values.dtype.kind == "f" and not is_unit_range(values.min(), values.max()):
        values = values if (ids := ids_of(values)) is None else ids
    if values.dtype.kind in "bf":
        probability = as_probability(values, "foreground")
        return label(probability > 0.5), None if values.dtype == bool else probability
    if values.min() < 0:
        raise ValueError("foreground has negative ids; use 0 for the background")
    numbers = np.unique(values[values > 0])
    pieces, count = label(numbers.searchsorted(values, "right"), return_num=True)
    if len(numbers) == 1:
        return (pieces if count > 1 or numbers[0] == 255 else values), None
    if count > MOST_PIECES * len(numbers):
        raise ValueError(
            f"foreground is no instance map: its {len(numbers)} values lie in {count} pieces; "
            "divide grey levels by their maximum, or pick a class with `foreground == label`"
        )
    return values, None


def as_marked(markers: ArrayLike | None, inside: np.ndarray) -> np.ndarray:
    """A bool map with one pixel for each marker that touches the foreground."""
    marked = np.zeros(inside.shape, bool)
    if markers is None or not np.size(markers):
        return marked
    given = as_numbers(markers, "markers")
    if given.ndim == 2 and given.shape[1] == inside.ndim and given.shape != inside.shape:
        points = np.rint(given)
        if ((points < 0) | (points >= inside.shape)).any():
            raise ValueError(
                f"a marker lies outside the image, of shape {inside.shape}; give each point in "
                "the array's axis order, such as (row, column)"
            )
        marked[tuple(points.astype(int).T)] = True
        return marked & inside
    require_shape(given := squeezed(given, inside.ndim), "a map of markers", inside.shape)
    if given.min() < 0 or (given % 1).any():
        raise ValueError("a map of markers must hold whole numbers, with 0 where there is none")
    numbers = np.unique(given[given > 0])
    spots = label(given > 0) if len(numbers) == 1 else numbers.searchsorted(given, "right")
    for indices in ndi.value_indices(spots * inside, ignore_value=0).values():
        points = np.transpose(indices)
        marked[tuple(points[np.square(points - points.mean(0)).sum(1).argmin()])] = True
    return marked


def valleys_in(image: np.ndarray, extent: Window, clump: Clump, radius: float) -> np.ndarray:
    """For each pixel of a clump, whether it lies on a thin line that looks like the background."""
    around = windows.grown(extent, 1)
    lines = (
        np.arange(s.start, s.stop).clip(0, n - 1)
        for s, n in zip(around, image.shape[:-1], strict=True)
    )
    colours = image[np.ix_(*lines)].astype(np.float32)
    if not clump.background.any():
        return np.zeros(len(clump.points), bool)
    contrast = np.median(colours[clump.mask], 0) - np.median(colours[clump.background], 0)
    likeness = ndi.gaussian_filter(colours @ contrast, clump.pixel.min() / clump.pixel)
    width = 2 * np.ceil(radius / clump.pixel / 2).astype(int) + 1
    dips = ndi.black_tophat(likeness, tuple(width))
    return dips[clump.mask] > VALLEY * (contrast @ contrast)
