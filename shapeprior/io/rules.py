"""Decide what in a raster is the object. The table in docs/reading-masks.md states these rules."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .errors import Refusal
from .limits import check_label_count
from .measures import (
    as_bytes,
    border_share,
    colour_codes,
    core_of,
    flat_pixels,
    flatness,
    has_no_colour,
    levels_of,
)
from .options import Label, Options, listing, no_such_label, spelled
from .raster import Raster

_WHITE = 0xFFFFFF
_VOC_VOID, _VOC_VOID_COLOUR = 255, 0xE0E0C0
_SMALL_INDEX = 64  # class indices lie below it, and grey levels that are meant to be seen above
FLAT = 0.3  # the flatness above which pixels are regions, and below which they are slopes
_MOST_OF_BORDER = 0.7  # even a disc that is cropped to its box covers less of the border
_INK = 0.01, 0.8  # the least and the most of a page that a silhouette covers
_SPECK = 25  # pixels: a smaller piece is no object
_BLENDED = "has {} values that run into each other, as in a photo (threshold= would cut them)"


@dataclass
class LabelMap:
    """The meaning of a raster's pixels."""

    ids: NDArray  # integers, or bool for a plain mask
    labels: list[int]  # the ids that are object
    void: tuple[int, ...] = ()  # the ids that are unknown; all others are background
    doubt: str = ""  # why the caller must confirm that all labels are the object
    is_colour: bool = False

    def mask(self) -> NDArray[np.bool_]:
        """Return the union of the labels."""
        if self.ids.dtype == bool and self.labels == [1]:
            return self.ids
        return self.ids == self.labels[0] if len(self.labels) == 1 else self._isin(self.labels)

    def known(self) -> NDArray[np.bool_] | None:
        """Return the pixels that are not void, or None if that is all of them."""
        return ~self._isin(list(self.void)) if self.void else None

    def spelled(self, ids: list[int]) -> list[Label]:
        """Return ids as a user would type them."""
        return [spelled(id_, self.is_colour) for id_ in ids]

    def _isin(self, ids: list[int]) -> NDArray[np.bool_]:
        return np.isin(self.ids, ids)


def interpret(raster: Raster, options: Options) -> LabelMap:
    """Return the labels that `options` ask for, or refuse a raster that leaves them open."""
    if raster.pixels.ndim - raster.has_channels not in (2, 3):
        raise Refusal(f"has size {raster.pixels.shape}; save a 2-D image or a 3-D volume")
    if raster.palette is not None:
        found = _from_palette(raster, raster.palette, options)
    elif raster.has_channels:
        found = _from_channels(raster.pixels, raster, options)
    else:
        found = _from_grey(raster.pixels, raster, options)
    if found.doubt and not options.settles_labels:
        raise Refusal(f"{found.doubt}; pick the object with label=, or keep all with labels=True")
    return _picked(found, options)


def _picked(found: LabelMap, options: Options) -> LabelMap:
    if options.void is None and not options.label:
        return found
    present = levels_of(found.ids)
    void = found.void if options.void is None else options.void
    labels = [id_ for id_ in (*found.labels, *found.void) if id_ not in void]
    if options.label and not (labels := [id_ for id_ in present if id_ in options.label]):
        raise no_such_label(options.label, found.spelled(present))
    unknown = tuple(id_ for id_ in present if id_ in void and id_ not in labels)
    return replace(found, labels=labels, void=unknown)


def _from_palette(raster: Raster, palette: NDArray, options: Options) -> LabelMap:
    """Take the indices, unless the palette is only a way to store a grey picture."""
    indices = raster.pixels.astype(np.intp) if raster.pixels.dtype == bool else raster.pixels
    used = levels_of(indices)
    rgb, alpha = palette[used, :3], palette[used, 3]
    if alpha[0] > alpha.min():  # a cut-out: what is transparent is not index 0
        return _from_channels(palette[indices], raster, options)
    if (rgb == rgb[:, :1]).all() and alpha.min() == alpha.max():
        grey, shades = palette[indices, 0], rgb[:, 0].tolist()
        if len(used) <= 2 and sorted(shades) in ([0, 255], [0], [255]):
            return _from_grey(grey > 0, raster, options)
        if shades == used or _is_soft(grey, sorted(shades)):
            return _from_grey(grey, raster, options)
    if _is_blended(indices, used):
        return _from_channels(palette[indices], raster, options)  # a quantised picture
    found = _from_ids(indices, used, is_indexed=True)
    if any(border_share(indices, index) > 0.9 for index in found.labels) and rgb[0].any():
        found.doubt = f"has the palette indices {listing(used)}, and 0 is not on the border"
    return found


def _from_channels(pixels: NDArray, raster: Raster, options: Options) -> LabelMap:
    channels = pixels.shape[-1]
    if channels > 4:
        raise Refusal(f"has {channels} channels; save the mask's channel alone")
    colour = pixels[..., :3] if channels > 2 else pixels[..., :1]
    if channels in (2, 4) and holds_shape(pixels[..., -1], colour):
        return _from_alpha(pixels[..., -1], colour, options)
    if has_no_colour(colour):
        return _from_grey(colour[..., 0], raster, options)
    return _from_colour(colour, raster, options)


def holds_shape(alpha: NDArray, colour: NDArray) -> bool:
    """Tell a cut-out from a picture that has a few transparent corners."""
    clear = np.mean(alpha < alpha.max() / 2)
    return bool(clear > 0.01 or (clear > 0 and not np.ptp(colour, axis=(0, 1)).any()))


def _from_alpha(alpha: NDArray, colour: NDArray, options: Options) -> LabelMap:
    """Take what is opaque, and keep the labels that may be painted on it."""
    opaque = alpha > (alpha.max() / 2 if options.threshold is None else options.threshold)
    is_grey = has_no_colour(colour)
    ids = np.where(opaque, colour[..., 0] if is_grey else colour_codes(colour), 0)
    painted = levels_of(ids[opaque])
    is_cut_out = len(painted) < 2 or len(levels_of(alpha)) > 2 or _is_blended(ids, painted)
    if is_cut_out or (painted[0] == 0 and not is_grey):  # black paint is no label
        return LabelMap(opaque, [1])
    doubt = f"has one shape in alpha and another in the greys {listing(painted)}"
    found = _from_ids(ids, sorted({0, *painted}))
    return replace(found, doubt=doubt if painted[0] == 0 else "", is_colour=not is_grey)


def _from_colour(rgb: NDArray, raster: Raster, options: Options) -> LabelMap:
    """Take each flat colour as a label, on black or on white."""
    codes = colour_codes(rgb)
    lightness = as_bytes(rgb).min(axis=-1)
    on_white = options.invert
    if on_white is None:
        on_white = border_share(lightness > 240, True) > 0.5
    paper = _WHITE if on_white else 0
    contrast = 255 - lightness if on_white else as_bytes(rgb).max(axis=-1)
    is_soft = flatness(codes, (contrast > 0) & (contrast < contrast.max())) < FLAT
    if raster.is_lossy or is_soft or options.threshold is not None:
        return _from_grey(contrast, replace(raster, is_lossy=True), replace(options, invert=False))
    colours = levels_of(codes)
    check_label_count(colours)
    void = (_VOC_VOID_COLOUR,) if _VOC_VOID_COLOUR in colours and len(colours) > 2 else ()
    labels = [colour for colour in colours if colour not in (paper, *void)]
    found = LabelMap(codes, labels, void, is_colour=True)
    may_be_black = options.invert is None and 0 in labels  # the background, behind a white label
    if _is_blended(codes, colours):
        found.doubt = _BLENDED.format(len(colours))
    elif len(labels) > 1 and border_share(codes, paper) < (1 if may_be_black else 0.5):
        found.doubt = f"has the colours {listing(found.spelled(labels))} and no clear background"
    return found


def _from_grey(grey: NDArray, raster: Raster, options: Options) -> LabelMap:
    if options.threshold is not None:
        return LabelMap((grey > options.threshold) ^ bool(options.invert), [1])
    if grey.dtype.kind == "f":
        return _from_floats(grey, raster, options)
    levels = levels_of(grey)
    if len(levels) > 1 and (raster.is_lossy or _is_soft(grey, levels)):
        bright = _bright_half(grey, levels, raster.is_lossy)
        return LabelMap(bright ^ is_inverted(bright, True, raster.is_picture, options.invert), [1])
    may_be_paper = raster.is_picture and (grey.dtype == bool or _is_white(levels[-1]))
    is_plain = len(levels) == 2 and not options.label
    if is_plain and is_inverted(grey, levels[1], may_be_paper, options.invert):
        return LabelMap(grey == levels[0], [1])
    found = _from_ids(grey, levels)
    if len(levels) > 2 and may_be_paper and border_share(grey, levels[-1]) > 0.9:
        found.doubt = f"has the greys {listing(levels)} on white, which may be void or paper"
    return found


def _from_floats(values: NDArray, raster: Raster, options: Options) -> LabelMap:
    """Take near-integers as ids, 0..255 as grey and 0..1 as probabilities. NaN is void."""
    is_void = ~np.isfinite(values)
    values = np.where(is_void, 0, values)
    ids = np.rint(values)
    low, high = float(values.min()), float(values.max())
    is_integral = np.abs(values - ids).max() < 0.01 and max(-low, high) < 2**53
    is_grey = low >= 0 and _is_near_white(round(high))
    if not (is_integral or is_grey or (low > -0.5 and high < 1.5)):
        raise Refusal(f"has fractions from {low:g} to {high:g}; pass threshold= to cut them")
    ids = (ids if is_integral or is_grey else values >= 0.5).astype(np.int64)
    found = _from_grey(ids, raster, options)
    if is_void.any():
        return replace(found, ids=np.where(is_void, -1, found.ids), void=(*{*found.void, -1},))
    return found


def _from_ids(ids: NDArray, levels: list[int], is_indexed: bool = False) -> LabelMap:
    """Take 0 as background, the customary ignore values as void, and the rest as labels."""
    check_label_count(levels)
    labels = [level for level in levels if level > 0]
    void = tuple(level for level in levels if level < 0) if 0 in levels else ()
    if len(labels) > 1 and labels[-1] == _VOC_VOID and (is_indexed or labels[-2] < _SMALL_INDEX):
        if not _are_strays((ids > 0) & (ids != _VOC_VOID), ids == _VOC_VOID):
            return LabelMap(ids, labels[:-1], (*void, _VOC_VOID))
        doubt = f"has only specks of {listing(labels[:-1])} beside 255, which may be object or void"
        return LabelMap(ids, labels, void, doubt)
    found = LabelMap(ids, labels, void)
    if _is_blended(ids, levels):
        found.doubt = _BLENDED.format(len(levels))
    elif len(labels) == 2 and labels[-1] == _VOC_VOID:
        found.doubt = f"has {labels[0]} beside 255: a class, or a band to mark with void="
    elif len(labels) > 1 and levels[0] > 0:
        found.doubt = f"has the values {listing(levels)} and no 0 for background"
    return found


def _are_strays(labelled: NDArray[np.bool_], others: NDArray[np.bool_]) -> bool:
    """Tell whether some pixels are specks, and few beside the `others`."""
    if np.count_nonzero(labelled) > 0.1 * np.count_nonzero(others):
        return False
    from scipy import ndimage

    pieces = ndimage.label(labelled, np.ones((3,) * labelled.ndim))[0]
    return bool(np.bincount(pieces[labelled]).max() < _SPECK)


def _is_soft(grey: NDArray, levels: list[int]) -> bool:
    """Tell a smooth edge from labels: its in-between values form slopes, not regions."""
    low, high = levels[0], levels[-1]
    if len(levels) < 4 or levels[-2] < _SMALL_INDEX or low < 0:
        return False
    is_bright = _is_near_white(high) or np.mean(grey[grey > low] > 0.9 * high) > 0.25
    # A network's output has flat regions just short of black and white, so look without them too.
    bands = ((grey > low + margin) & (grey < high - margin) for margin in (0, (high - low) // 20))
    return bool(is_bright) and any(flatness(grey, band) < FLAT for band in bands)


def _is_blended(ids: NDArray, levels: list[int]) -> bool:
    """Tell whether there are many values, most of which form no region."""
    if len(levels) <= 16:
        return False
    solid = levels_of(ids[..., :-1, :-1][flat_pixels(ids)])
    return len(solid) < len(levels) / 2 or flatness(ids, ids != 0) < FLAT / 2


def _bright_half(grey: NDArray, levels: list[int], is_lossy: bool) -> NDArray[np.bool_]:
    """Cut a two-tone picture half way between its tones."""
    low, span = levels[0], levels[-1] - levels[0]
    is_between = (grey > low + 0.2 * span) & (grey < low + 0.8 * span)
    bright = grey > low + span / 2
    # An edge is thin. A broad middle tone is a third label, which compression has smeared.
    has_third_tone = is_lossy and core_of(is_between, 4).sum() > 0.1 * bright.sum()
    if is_between.mean() > 0.3 or has_third_tone or span < _SMALL_INDEX / 2:
        raise Refusal("looks like a photo, not a two-tone mask; if it is one, pass threshold=")
    return bright


def is_inverted(grey: NDArray, white: int, may_be_paper: bool, invert: bool | None) -> bool:
    """Tell black on white from white on black. White is the object unless it is on most sides."""
    if invert is not None:
        return invert
    if not may_be_paper or (share := border_share(grey, white)) <= _MOST_OF_BORDER:
        return False
    if share < 1 or not _is_silhouette(grey != white):
        raise Refusal(
            f"has a border that is {int(100 * share)}% white; pass invert=True if the object is "
            "black, or invert=False if it is white"
        )
    return True


def _is_silhouette(dark: NDArray) -> bool:
    """Tell a shape on paper from holes in a full mask, and from a mask with a white margin."""
    if not _INK[0] < dark.mean() < _INK[1]:
        return False
    rows, columns = (np.flatnonzero(dark.any(axis)) for axis in (-1, -2))
    box = dark[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return bool(box.all() or border_share(box, True) <= _MOST_OF_BORDER)


def _is_white(level: int) -> bool:
    return level in (255, 65535)


def _is_near_white(level: int) -> bool:
    return 200 <= level <= 255 or 65000 <= level <= 65535
