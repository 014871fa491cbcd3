"""What `refine` does with one file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import shapeprior as sp

from .. import io
from .masks import Mask, mask_in, mask_of, shape_to_write, without_void, write_shape
from .paths import Partners
from .workers import Loader

if TYPE_CHECKING:
    import numpy as np

    from ..io.forms import Form

DIGITS = 3  # significant ones, of a share in the report


class Change(NamedTuple):
    """A line of the report."""

    file: str
    status: str
    change: float | None = None
    added: float | None = None
    removed: float | None = None
    typicality: float | None = None
    others: int | None = None
    absent: str = ""


def repair_object(
    path: Path,
    output: Path,
    *,
    load: Loader,
    partners: Partners | None,
    reading: dict[str, Any],
    spacing: Any,
    **settings: Any,
) -> Change:
    """Repair a mask or a probability map of one object."""
    prior = load()
    seen, form = read_output(path, prior, reading)
    spacing = spacing or seen.spacing
    image = io.read_image(partners.of(path)) if partners else None
    result = sp.adapters.refine(
        seen.pixels, prior, image, known=seen.known, spacing=spacing, **settings
    )
    write_shape(output, shape_to_write(result, prior), prior, form)
    size = max((result.visible | result.removed).sum(), 1)
    typicality = None
    if prior.record.held_out:
        typicality = prior.typicality(without_void(seen, prior, spacing), spacing=spacing)
    shares = _rounded(
        result.change, result.added.sum() / size, result.removed.sum() / size, typicality
    )
    absent = " ".join(map(str, result.absent))
    return Change(path.name, result.status, *shares)._replace(
        others=len(result.others), absent=absent
    )


def repair_instances(
    path: Path,
    output: Path,
    *,
    load: Loader,
    reading: dict[str, Any],
    spacing: Any,
    weight: float,
    max_change: float | None,
) -> Change:
    """Repair each id of an instance map, or each connected piece of a plain mask."""
    import numpy as np
    from scipy import ndimage

    from ..io.forms import read_form
    from ..io.options import Options

    prior, form = load(), read_form(path, Options.of(**reading))
    seen = mask_of(form, prior, reading)
    is_plain = seen.pixels.dtype == bool
    ids = ndimage.label(seen.pixels, np.ones((3,) * prior.ndim))[0] if is_plain else seen.pixels
    repaired, status = ids, "ok" if ids.any() else "empty"
    if weight and ids.any():
        repaired = _whole_instances(ids, seen.known, prior, spacing or seen.spacing)
    size = int(np.count_nonzero(ids)) or 1
    change = np.count_nonzero(repaired != ids) / size
    if max_change is not None and change > max_change:
        repaired, status = ids, "too_much_change"
    io.write_mask(output, repaired > 0 if is_plain else repaired, form)
    added, removed = (
        np.count_nonzero((a > 0) & (b == 0)) / size for a, b in ((repaired, ids), (ids, repaired))
    )
    return Change(path.name, status, *_rounded(change, added, removed))


def _whole_instances(
    ids: np.ndarray, known: np.ndarray | None, prior: sp.Prior, spacing: Any
) -> np.ndarray:
    import numpy as np

    if known is None:
        return sp.adapters.refine_instances(ids, prior, spacing=spacing).labels
    void = np.int64(ids.max()) + 1  # as one more neighbour, it is unknown to every object
    found = sp.adapters.refine_instances(np.where(known, ids, void), prior, spacing=spacing)
    labels = np.zeros_like(ids)
    for part in ("mask", "visible"):
        for number, one in found.objects.items():
            if number != void:
                labels[one.window][getattr(one, part)] = number
    return labels


def read_output(path: Path, prior: sp.Prior, reading: dict[str, Any]) -> tuple[Mask, Form]:
    """A segmenter's mask or probabilities, and the form of its file."""
    import numpy as np

    from ..inputs import as_prediction
    from ..io.annotations import is_annotation
    from ..io.options import Options
    from ..io.predictions import read_prediction

    if is_annotation(path):
        return mask_in(path, prior, reading)
    form, values = read_prediction(path, Options.of(**reading))
    if values is None:
        return mask_of(form, prior, reading), form
    known = ~np.isnan(values)
    values = as_prediction(np.nan_to_num(values), str(path), prior.ndim, prior.labels)
    stated = form.raster.space.spacing if form.raster else None
    return Mask(
        path.name, values, None if known.all() else known, stated and stated[-prior.ndim :]
    ), form


def _rounded(*shares: float | None) -> list[Any]:
    return [None if share is None else float(f"{share:.{DIGITS}g}") for share in shares]
