"""How a file stores its mask, so that a result is stored in the same way.

A result is painted over the stored pixels: only those whose meaning changed get a new value. So
polarity, ids, colours, void and the labels that were not asked for all come back as they were.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .annotations.objects import draw_map, segment_numbers, wanted_numbers
from .contents import contents_of
from .decoding import decode
from .errors import Refusal, blaming
from .measures import colours_of, levels_of
from .options import Options
from .raster import Raster
from .rules import LabelMap, interpret

_SAMPLE = 1000  # pixels, from which the usual stored value of a label is taken


@dataclass(frozen=True)
class Form:
    """A file as the model for an output. With a path alone, it gives only its geometry."""

    path: Path | None = None
    raster: Raster | None = None
    meaning: LabelMap | None = None
    keeps_void: bool = True  # void stays void, except where the result has the object
    ids_are_colours: bool = False

    def painted(self, mask: NDArray) -> Raster | None:
        """Return the file's raster with this mask in it; None if its values cannot hold that."""
        raster, meaning = self.raster, self.meaning
        if raster is None or meaning is None or mask.shape != meaning.ids.shape:
            return None
        if meaning.is_cut:
            is_ink = meaning.is_inverted and mask.dtype == bool
            return Raster(~mask) if is_ink else None
        before = meaning.label_map()
        if (after := _as_ids(mask, before, meaning, raster)) is None:
            return None
        changed = (after != before) & ((after == 0) | (after != meaning.ids))
        if meaning.void and not (self.keeps_void and not np.isin(after, meaning.void).any()):
            changed |= np.isin(meaning.ids, meaning.void) & (after != meaning.ids)
        if raster.segments:
            return _with_segments(raster, meaning, after, changed)
        pixels = raster.pixels.copy()
        target = pixels[..., : raster.channels().shape[-1]] if raster.has_channels else pixels
        for id_ in np.unique(after[changed]).tolist():
            if (value := _stored_value(id_, raster, meaning)) is None:
                return None
            target[changed & (after == id_)] = value
        return replace(raster, pixels=pixels)

    def blank(self) -> "Form":
        """Return the form for another picture, which has none of this one's void or labels."""
        if self.raster is None or self.meaning is None or self.meaning.is_cut:
            return self
        if self.meaning.is_soft:
            return replace(self, meaning=replace(self.meaning, is_cut=True))
        meaning, pixels = self.meaning, self.raster.pixels.copy()
        paper = _stored_value(0, self.raster, meaning)
        if paper is None or len(meaning.labels) != 1 or meaning.labels == [0]:
            return Form(self.path)
        mask = meaning.mask()
        (pixels[..., : np.size(paper)] if self.raster.has_channels else pixels)[~mask] = paper
        cleared = replace(meaning, ids=meaning.label_map(), void=())
        return replace(self, raster=replace(self.raster, pixels=pixels), meaning=cleared)


def read_form(path: Path, options: Options) -> Form:
    """Read a picture, a volume or an array, with the meaning of its values."""
    with blaming(path):
        return form_of(path, decode(path, options.key), options)


def form_of(path: Path, raster: Raster, options: Options) -> Form:
    """Return what `read_form` does, of a file that is already decoded."""
    if isinstance(contents := contents_of(path.name, raster, options), Raster):
        return Form(path, contents, interpret(contents, options))
    [sheet] = contents
    whole = draw_map(sheet, replace(options, labels=True, instances=False))
    ids = whole.pixels if whole.known is None else np.where(whole.known, whole.pixels, -1)
    void = () if whole.known is None else (-1,)
    drawn = [level for level in levels_of(ids) if level > 0]
    return Form(path, raster, LabelMap(ids, drawn or wanted_numbers(sheet, options)[:1], void))


def _as_ids(mask: NDArray, before: NDArray, meaning: LabelMap, raster: Raster) -> NDArray | None:
    """Return a result in the file's own ids; None if it has others, as parts of a plain mask do."""
    if mask.dtype != bool:
        if not (meaning.ids.dtype == bool and mask.min() >= 0 and mask.max() <= 1):
            is_foreign = meaning.labels and mask.any() and not np.isin(mask, meaning.labels).any()
            return None if meaning.ids.dtype == bool or is_foreign else mask
        mask = mask != 0
    if len(meaning.labels) > 1 and before.any():
        if not (mask & (before == 0)).any():
            return before * mask
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(before == 0, return_distances=False, return_indices=True)
        return before[tuple(nearest)] * mask
    is_shown = raster.is_picture and raster.palette is None and raster.pixels.dtype != bool
    label = next(iter(meaning.labels), 255 if is_shown and not meaning.void else 1)
    return mask * np.array(label or 1, np.min_scalar_type(label))  # label 0 is black ink


def _stored_value(id_: int, raster: Raster, meaning: LabelMap) -> NDArray | None:
    """Return what the file usually stores for an id, or would; None if it cannot."""
    shown = raster.channels() if raster.has_channels else raster.pixels
    where = meaning.ids == id_
    if id_ == 0 and (0 in meaning.labels or not where.any()):
        where = ~np.isin(meaning.ids, [*meaning.labels, *meaning.void])
    elif id_ == 1 and meaning.labels == [0]:
        where = meaning.ids == 0
    if where.any():
        values = shown[where]
        values, counts = np.unique(
            values[:: len(values) // _SAMPLE + 1], axis=0, return_counts=True
        )
        return values[counts.argmax()]
    if not raster.has_channels:
        value = np.array(id_)
    elif meaning.is_colour:
        value = colours_of(np.array(id_))
    else:
        value = np.full(1 if shown.shape[-1] < 3 else 3, id_)
    if raster.has_channels and len(value) < shown.shape[-1]:
        value = np.append(value, shown[..., -1].max())
    return value if np.array_equal(value.astype(shown.dtype), value) else None


def _with_segments(raster: Raster, meaning: LabelMap, after: NDArray, changed: NDArray) -> Raster:
    """Paint each label into its segment's layer, and leave the other segments there."""
    segments = dict(zip(segment_numbers(raster), raster.segments, strict=True))
    if strangers := set(np.unique(after[changed]).tolist()) - {0, *segments}:
        raise Refusal(f"has no segment for the label {min(strangers)}; add an empty one")
    layers = [layer.copy() for layer in raster.layers]
    for number in meaning.labels:
        layer = layers[segments[number].layer]
        is_gone = changed & ((after == 0) | (meaning.ids == number))
        layer[is_gone & (layer == segments[number].value)] = 0
    for number, segment in segments.items():
        layers[segment.layer][changed & (after == number)] = segment.value
    return replace(raster, pixels=layers[0], layers=tuple(layers))
