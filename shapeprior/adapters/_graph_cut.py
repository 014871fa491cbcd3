"""GrabCut with a shape prior."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import windows
from ..inputs import Box, Spacing, as_image, as_numbers, as_window, require_shape
from ..protocol import ShapePrior
from .cutter import Cutter
from .result import Segmentation
from .shape_term import ShapeTerm


def graph_cut(
    image: ArrayLike,
    prior: ShapePrior,
    box: Box | None = None,
    scribbles: ArrayLike | None = None,
    *,
    weight: float = 1.0,
    spacing: Spacing = None,
) -> Segmentation:
    """Cut the prior's object out of a photo, hidden parts included.

    Parameters
    ----------
    image
        Grey or RGB, of any dtype and range.
    prior
        Anything that follows `shapeprior.ShapePrior`.
    box
        ``(x, y, width, height)`` or slices, loosely around the object; it may cross the border.
        Without one, or with the whole image, the object is looked for first.
    scribbles
        Of the image's size: 1 is surely object, -1 surely background, 0 is free.
    weight
        The prior's strength; 0 cuts by colour and edges alone.
    spacing
        The pixel size along each axis.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(11)
    >>> photo = sp.datasets.scene(masks[10], occlusion=0.2)
    >>> result = graph_cut(photo.image, sp.train(masks[:10]), box=photo.box)
    >>> bool(result.visible.sum() < result.mask.sum())
    True
    """
    term = ShapeTerm(prior, weight=weight, spacing=spacing)
    pixels = as_image(image, prior.ndim)
    shape = pixels.shape[:-1]
    marks = None if scribbles is None else _as_scribbles(scribbles, shape)
    region = windows.whole(shape) if box is None else as_window(box, shape)
    if windows.clipped(region, shape) == (everywhere := windows.whole(shape)):
        region = Cutter(pixels, everywhere, marks, term).look_for_object() or everywhere
    if marks is not None:
        region = windows.union(region, windows.bounds(marks > 0) or region)
    term = ShapeTerm(prior, weight=weight, box=region, spacing=spacing)
    cutter = Cutter(pixels, region, marks, term)
    seen = cutter.seen()
    term.fit = cutter.fit
    fit = term.repair(seen)
    probability = fit.object_probability if weight else seen.astype(np.float32)
    if marks is not None:
        probability = np.where(marks == 0, probability, marks > 0)
    mask = probability > 0.5
    blocks = cutter.blocks_of(mask)
    visible = seen & mask & ~cutter.hidden(blocks)
    if marks is not None:
        visible |= marks > 0
    if fit.status == "ok" and not cutter.is_set_off(blocks):  # the prior alone has drawn it
        fit = replace(fit, status="poor_fit")
    return Segmentation(mask, visible, probability, fit)


def _as_scribbles(scribbles: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    marks = as_numbers(scribbles, "scribbles")
    require_shape(marks, "scribbles", shape)
    if not ((marks == 0) | (np.abs(marks) == 1)).all():
        raise ValueError("scribbles must hold only 1 (object), -1 (background) and 0 (free)")
    return marks.astype(np.int8)
