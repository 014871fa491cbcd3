"""What pixels look like: a soft edge, a photo, a cut-out, or ink on paper."""

import numpy as np
from numpy.typing import NDArray

from ..keywords import keyword
from .errors import Refusal
from .measures import border_share, core_of, flat_pixels, flatness, levels_of

SMALL_INDEX = 64  # class indices lie below it, and grey levels that are meant to be seen above
FLAT = 0.3  # the flatness above which pixels are regions, and below which they are slopes
_FEW_LEVELS = 16  # so many values are labels, however they lie
_FEWEST_SOFT = 4  # levels: three are a trimap
_PLATEAU = 0.9, 0.25  # a dim mask is this near its top grey on this share of its object
_NEARLY = 20  # a network's black and white lie within one part in so many of the ends
_MIDDLE = 0.2, 0.8  # of the span between two tones: what lies in here is neither
_MOST_MIDDLE = 0.3  # of a picture; with more, it is a photo
_EDGE_WIDTH = 4  # pixels over which JPEG smears an edge
_NEGLIGIBLE = 0.1  # of the object's area
_SPECK = 25  # pixels: a smaller piece is no object
_CORNERS = 0.01  # of a picture: what rounded corners leave transparent
_MOST_OF_BORDER = 0.7  # even a disc that is cropped to its box covers less of the border
_INK = 0.01, 0.8  # the least and the most of a page that a silhouette covers
_NEAR_WHITE = (200, 255), (65000, 65535)


def is_cut_out(colour: NDArray, alpha: NDArray | None) -> bool:
    """Tell a shape in alpha from a picture that has a few transparent corners."""
    clear = 0 if alpha is None else np.mean(alpha < alpha.max() / 2)
    return bool(clear > _CORNERS or (clear > 0 and not np.ptp(colour, axis=(0, 1)).any()))


def are_strays(labelled: NDArray[np.bool_], others: NDArray[np.bool_]) -> bool:
    """Tell whether some pixels are specks, and few beside the `others`."""
    if np.count_nonzero(labelled) > _NEGLIGIBLE * np.count_nonzero(others):
        return False
    from scipy import ndimage

    pieces = ndimage.label(labelled, np.ones((3,) * labelled.ndim))[0]
    return bool(np.bincount(pieces[labelled]).max() < _SPECK)


def is_soft(grey: NDArray, levels: list[int]) -> bool:
    """Tell a smooth edge from labels: its in-between values form slopes, not regions."""
    low, high = levels[0], levels[-1]
    if len(levels) < _FEWEST_SOFT or levels[-2] < SMALL_INDEX or low < 0:
        return False
    is_bright = is_near_white(high) or np.mean(grey[grey > low] > _PLATEAU[0] * high) > _PLATEAU[1]
    # A network's output has flat regions just short of black and white, so look without them too.
    margins = 0, (high - low) // _NEARLY
    bands = ((grey > low + margin) & (grey < high - margin) for margin in margins)
    return bool(is_bright) and any(flatness(grey, band) < FLAT for band in bands)


def is_blended(ids: NDArray, levels: list[int]) -> bool:
    """Tell whether there are many values, most of which form no region."""
    if len(levels) <= _FEW_LEVELS:
        return False
    solid = levels_of(ids[..., :-1, :-1][flat_pixels(ids)])
    return len(solid) < len(levels) / 2 or flatness(ids, ids != 0) < FLAT / 2


def bright_half(grey: NDArray, levels: list[int], is_lossy: bool) -> NDArray[np.bool_]:
    """Cut a two-tone picture half way between its tones."""
    low, span = levels[0], levels[-1] - levels[0]
    is_between = (grey > low + _MIDDLE[0] * span) & (grey < low + _MIDDLE[1] * span)
    bright = grey > low + span / 2
    # An edge is thin. A broad middle tone is a third label, which compression has smeared.
    has_third_tone = (
        is_lossy and core_of(is_between, _EDGE_WIDTH).sum() > _NEGLIGIBLE * bright.sum()
    )
    if is_between.mean() > _MOST_MIDDLE or has_third_tone or span < SMALL_INDEX / 2:
        raise Refusal(
            f"looks like a photo, not a two-tone mask; if it is one, pass {keyword('threshold')}"
        )
    return bright


def is_inverted(grey: NDArray, white: int, may_be_paper: bool, invert: bool | None) -> bool:
    """Tell black on white from white on black. White is the object unless it is on most sides."""
    if invert is not None:
        return invert
    if not may_be_paper or (share := border_share(grey, white)) <= _MOST_OF_BORDER:
        return False
    if share < 1 or not _is_silhouette(grey != white):
        raise Refusal(
            f"has a border that is {int(100 * share)}% white; pass {keyword('invert', True)} "
            f"if the object is black, or {keyword('invert', False)} if it is white"
        )
    return True


def _is_silhouette(dark: NDArray) -> bool:
    """Tell a shape on paper from holes in a full mask, and from a mask with a white margin."""
    if not _INK[0] < dark.mean() < _INK[1]:
        return False
    rows, columns = (np.flatnonzero(dark.any(axis)) for axis in (-1, -2))
    box = dark[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return bool(box.all() or border_share(box, True) <= _MOST_OF_BORDER)


def is_near_white(level: int) -> bool:
    """Tell whether a level is meant as white, in 8 or 16 bits, though it was dimmed or blurred."""
    return any(least <= level <= white for least, white in _NEAR_WHITE)
