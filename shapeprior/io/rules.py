"""Decide what in a raster is the object. The table in docs/reading-masks.md states these rules."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..geometry.interpolated import interpolated_ids, is_unit_range, whole_numbers
from ..keywords import keyword
from .errors import Refusal
from .limits import check_label_count
from .looks import (
    FLAT,
    SMALL_INDEX,
    are_strays,
    bright_half,
    is_blended,
    is_cut_out,
    is_inverted,
    is_near_white,
    is_soft,
)
from .measures import as_bytes, border_share, colour_codes, flatness, has_no_colour, levels_of
from .options import Label, Options, canonical, listing, no_such_label, spelled
from .raster import Raster, split_alpha

_WHITE = 0xFFFFFF
_VOC_VOID, _VOC_VOID_COLOUR = 255, 0xE0E0C0
_PAPER = 240  # in every channel: lighter is white paper, even after JPEG
_WHOLE_BORDER = 0.9  # a value on more of the border than this is probably the background


@dataclass
class LabelMap:
    """The meaning of a raster's pixels."""

    ids: NDArray  # integers, or bool for a plain mask
    labels: list[int]  # the ids that are object
    void: tuple[int, ...] = ()  # the ids that are unknown; all others are background
    doubt: str = ""  # why the caller must confirm that all labels are the object
    is_colour: bool = False
    is_cut: bool = False  # from greys by a threshold, so that no stored value stands for the object
    is_inverted: bool = False  # of such greys: the object is the dark
    is_soft: bool = False  # two tones with a smooth edge, which a photo may have too

    def label_map(self) -> NDArray:
        """Return the labels, with 0 for everything else."""
        if self.labels == [0]:
            return self.mask().view(np.uint8)
        return np.asarray(self.ids * self.mask(), np.result_type(self.ids, np.uint8))

    def mask(self) -> NDArray[np.bool_]:
        """Return the union of the labels."""
        if self.ids.dtype == bool and self.labels == [1]:
            return self.ids
        if len(self.labels) == 1:
            return self.ids == self.labels[0]
        return np.isin(self.ids, self.labels)

    def known(self) -> NDArray[np.bool_] | None:
        """Return the pixels that are not void, or None if that is all of them."""
        return ~np.isin(self.ids, self.void) if self.void else None

    def spelled(self, ids: list[int]) -> list[Label]:
        """Return ids as a user would type them."""
        return [spelled(id_, self.is_colour) for id_ in ids]


def interpret(raster: Raster, options: Options) -> LabelMap:
    """Return the labels that `options` ask for, or refuse a raster that leaves them open."""
    if raster.pixels.ndim - raster.has_channels not in (2, 3):
        raise Refusal(f"has size {raster.pixels.shape}; save a 2-D image or a 3-D volume")
    if raster.palette is not None:
        found = _from_palette(raster, raster.palette, options)
    else:
        found = _from_channels(raster, options)
    if found.doubt and not options.settles_labels:
        raise Refusal(
            f"{found.doubt}; pick the object with {keyword('label')}, or keep all with "
            f"{keyword('labels', True)}"
        )
    return _picked(found, options)


def _picked(found: LabelMap, options: Options) -> LabelMap:
    if options.void is None and not options.label:
        return found
    present = levels_of(found.ids)
    void = found.void if options.void is None else list(map(canonical, options.void))
    wanted = list(map(canonical, options.label or ()))
    labels = [id_ for id_ in (*found.labels, *found.void) if id_ not in void]
    if options.label and not (labels := [id_ for id_ in present if id_ in wanted]):
        raise no_such_label(options.label, found.spelled(present))
    unknown = tuple(id_ for id_ in present if id_ in void and id_ not in labels)
    return replace(found, labels=labels, void=unknown)


def _from_palette(raster: Raster, palette: NDArray, options: Options) -> LabelMap:
    """Take the indices, unless the palette is only a way to store a grey picture."""
    indices = raster.pixels.astype(np.intp) if raster.pixels.dtype == bool else raster.pixels
    used = levels_of(indices)
    rgb, alpha = palette[used, :3], palette[used, 3]
    if alpha[0] > alpha.min():  # a cut-out: what is transparent is not index 0
        return _from_channels(raster, options)
    if has_no_colour(rgb) and alpha.min() == alpha.max():
        grey, shades = palette[indices, 0], rgb[:, 0].tolist()
        if len(used) <= 2 and sorted(shades) in ([0, 255], [0], [255]):
            return _from_grey(grey > 0, raster, options)
        if shades == used or is_soft(grey, sorted(shades)):
            return _from_grey(grey, raster, options)
    if is_blended(indices, used):
        return _from_channels(raster, options)  # a quantised picture
    found = _from_ids(indices, used, is_indexed=True)
    if any(border_share(indices, index) > _WHOLE_BORDER for index in found.labels) and rgb[0].any():
        found.doubt = f"has the palette indices {listing(used)}, and 0 is not on the border"
    return found


def _from_channels(raster: Raster, options: Options) -> LabelMap:
    if (channels := raster.channels()).shape[-1] > 4:
        raise Refusal(f"has {channels.shape[-1]} channels; save the mask's channel alone")
    colour, alpha = split_alpha(channels)
    if alpha is not None and is_cut_out(colour, alpha):
        return _from_alpha(alpha, colour, options)
    if has_no_colour(colour):
        return _from_grey(colour[..., 0], raster, options)
    return _from_colour(colour, raster, options)


def _from_alpha(alpha: NDArray, colour: NDArray, options: Options) -> LabelMap:
    """Take what is opaque, and keep the labels that may be painted on it."""
    opaque = alpha > (alpha.max() / 2 if options.threshold is None else options.threshold)
    is_grey = has_no_colour(colour)
    ids = np.where(opaque, colour[..., 0] if is_grey else colour_codes(colour), 0)
    painted = levels_of(ids[opaque])
    is_smooth = len(levels_of(alpha)) > 2 or is_blended(ids, painted)
    if (
        is_smooth or len(painted) < 2 or (painted[0] == 0 and not is_grey)
    ):  # black paint is no label
        return LabelMap(opaque, [1], is_soft=is_smooth)
    doubt = f"has one shape in alpha and another in the greys {listing(painted)}"
    found = _from_ids(ids, sorted({0, *painted}))
    return replace(found, doubt=doubt if painted[0] == 0 else "", is_colour=not is_grey)


def _from_colour(rgb: NDArray, raster: Raster, options: Options) -> LabelMap:
    """Take each flat colour as a label, on black or on white."""
    codes = colour_codes(rgb)
    lightness = as_bytes(rgb).min(axis=-1)
    on_white = options.invert
    if on_white is None:
        on_white = border_share(lightness > _PAPER, True) > 0.5
    paper = _WHITE if on_white else 0
    contrast = 255 - lightness if on_white else as_bytes(rgb).max(axis=-1)
    has_soft_edge = flatness(codes, (contrast > 0) & (contrast < contrast.max())) < FLAT
    if raster.is_lossy or has_soft_edge or options.threshold is not None:
        cut = _from_grey(contrast, replace(raster, is_lossy=True), replace(options, invert=False))
        return replace(cut, is_cut=True, is_inverted=bool(on_white))
    colours = levels_of(codes)
    check_label_count(colours)
    void = (_VOC_VOID_COLOUR,) if _VOC_VOID_COLOUR in colours and len(colours) > 2 else ()
    labels = [colour for colour in colours if colour not in (paper, *void)]
    found = LabelMap(codes, labels, void, is_colour=True)
    may_be_black = options.invert is None and 0 in labels  # the background, behind a white label
    if is_blended(codes, colours):
        found.doubt = _blended(len(colours))
    elif len(labels) > 1 and border_share(codes, paper) < (1 if may_be_black else 0.5):
        found.doubt = f"has the colours {listing(found.spelled(labels))} and no clear background"
    return found


def _from_grey(grey: NDArray, raster: Raster, options: Options) -> LabelMap:
    if options.threshold is not None:
        is_dark = bool(options.invert)
        on_paper = is_dark and raster.is_picture
        return LabelMap(
            (grey > options.threshold) ^ is_dark, [1], is_cut=True, is_inverted=on_paper
        )
    if grey.dtype.kind == "f":
        return _from_floats(grey, raster, options)
    levels = levels_of(grey)
    if len(levels) > 1 and (raster.is_lossy or is_soft(grey, levels)):
        bright = bright_half(grey, levels, raster.is_lossy)
        is_dark = is_inverted(bright, True, raster.is_picture, options.invert)
        return LabelMap(
            bright ^ is_dark, [1], is_cut=raster.is_lossy, is_inverted=is_dark, is_soft=True
        )
    may_be_paper = raster.is_picture and (grey.dtype == bool or levels[-1] in (255, 65535))
    is_plain = len(levels) == 2 and not options.label
    if is_plain and is_inverted(grey, levels[1], may_be_paper, options.invert):
        return LabelMap(grey == levels[0], [1])
    found = _from_ids(grey, levels)
    if len(levels) > 2 and may_be_paper and border_share(grey, levels[-1]) > _WHOLE_BORDER:
        found.doubt = f"has the greys {listing(levels)} on white, which may be void or paper"
    return found


def _from_floats(values: NDArray, raster: Raster, options: Options) -> LabelMap:
    """Take whole or resampled numbers as ids, 0..255 as grey, 0..1 as probability, NaN as void."""
    is_void = ~np.isfinite(values)
    values = np.where(is_void, 0, values)
    low, high = float(values.min()), float(values.max())
    ids, is_cut = whole_numbers(values), False
    if ids is None and is_unit_range(low, high):
        ids, is_cut = (values >= 0.5).astype(np.int64), True
    elif ids is None and round(low) >= 0 and is_near_white(round(high)):
        ids = np.rint(values).astype(np.int64)
    elif ids is None and (ids := interpolated_ids(values)) is None:
        raise Refusal(
            f"has fractions from {low:g} to {high:g}; pass {keyword('threshold')} to cut them"
        )
    found = _from_grey(ids, raster, options)
    found.is_cut |= is_cut
    if is_void.any():
        return replace(found, ids=np.where(is_void, -1, found.ids), void=(*{*found.void, -1},))
    return found


def _blended(count: int) -> str:
    cure = f"{keyword('threshold')} would cut them"
    return f"has {count} values that run into each other, as in a photo ({cure})"


def _from_ids(ids: NDArray, levels: list[int], is_indexed: bool = False) -> LabelMap:
    """Take 0 as background, the customary ignore values as void, and the rest as labels."""
    check_label_count(levels)
    labels = [level for level in levels if level > 0]
    void = tuple(level for level in levels if level < 0) if 0 in levels else ()
    if len(labels) > 1 and labels[-1] == _VOC_VOID and (is_indexed or labels[-2] < SMALL_INDEX):
        if not are_strays((ids > 0) & (ids != _VOC_VOID), ids == _VOC_VOID):
            return LabelMap(ids, labels[:-1], (*void, _VOC_VOID))
        doubt = f"has only specks of {listing(labels[:-1])} beside 255, which may be object or void"
        return LabelMap(ids, labels, void, doubt)
    found = LabelMap(ids, labels, void)
    if is_blended(ids, levels):
        found.doubt = _blended(len(levels))
    elif len(labels) == 2 and labels[-1] == _VOC_VOID:
        found.doubt = (
            f"has {labels[0]} beside 255: a class, or a band to mark with {keyword('void')}"
        )
    elif len(labels) > 1 and levels[0] > 0:
        found.doubt = f"has the values {listing(levels)} and no 0 for background"
    return found
