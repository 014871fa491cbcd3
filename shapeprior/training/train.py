"""`train`: from masks to a prior."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from ..models import Model, model_class
from ..prior.prior import Prior
from ..prior.record import Record
from ..prior.seeds import as_seeds
from . import alignment
from .augmentation import make_examples
from .holding_out import hold_out
from .run import Run
from .shapes import Given, Shape, require_size
from .streaming import Stream, sample_of

MAX_CELLS = 1 << 16
"""The largest grid. Time and memory grow with it, and hosts supply the fine detail anyway."""


def train(
    masks: Iterable[ArrayLike],
    *,
    model: str | Model = "shapeodds",
    align: Literal["auto", "none"] = "auto",
    rotation: Literal["auto", "any"] | float = "auto",
    mirror: Literal["auto"] | bool = "auto",
    scale: Literal["auto", "fixed"] = "auto",
    grid: int | Sequence[int] | None = None,
    augment: Literal["auto"] | bool = "auto",
    known: Sequence[ArrayLike] | None = None,
    spacing: Any = None,
    groups: Sequence[Hashable] | None = None,
    seeds: ArrayLike | None = None,
    checkpoint: str | PathLike[str] | None = None,
    rng: int | np.random.Generator = 0,
    progress: bool | None = None,
) -> Prior:
    """Learn a shape prior from masks.

    Parameters
    ----------
    masks
        One object in each, of any size and place; 2-D or 3-D; binary, or maps of part labels.
        One mask gives a usable prior, and
        ten a good one. The result of `read_masks` brings its own `known` and `spacing`.
    model
        A model's name, or a configured object from `shapeprior.models`.
    align
        "none" takes the masks' common size as the model's grid, and fits without pose.
    rotation
        How far shapes may turn: degrees either way, "any" (objects seen from above), or "auto",
        which is as far as the training shapes do, and a margin.
    mirror
        "auto" allows the mirror image of a 2-D shape at a cost, unless the masks are registered
        (one image size, place and facing). True allows it freely; False forbids it.
    scale
        "fixed" keeps the size of the training shapes, in the units of `spacing`.
    grid
        Cells along each axis. By default from the data, and fine enough for thin parts.
    augment
        Whether to add slightly deformed copies of the masks.
    known
        For each mask, a bool map of the pixels that were labelled.
    spacing
        The pixel size along each axis: one tuple for all masks, or one for each.
    groups
        For each mask, its patient or clip. Masks of one group are held out together when
        `typicality` is calibrated.
    seeds
        For ``model="msbm"`` on binary masks: ``(masks, parts, 2)``, a (row, column) on each part,
        NaN where it is missing.
    checkpoint
        A file in which slow models save their state now and then. The same call resumes from it,
        and it is removed at the end.
    rng
        The source of randomness. The same number gives the same prior.
    progress
        Whether to show a bar; by default, on a terminal.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(11)
    >>> prior = sp.train(masks[:10])
    >>> prior.robust_fit(masks[10]).status
    'ok'
    """
    _choose("align", align, ("auto", "none"))
    _choose("mirror", mirror, ("auto", True, False))
    _choose("scale", scale, ("auto", "fixed"))
    _choose("augment", augment, ("auto", True, False))
    max_angle = _max_angle(rotation)
    learner = model if isinstance(model, Model) else model_class(model)()
    if seeds is not None and not learner.learns_from_seeds:
        raise ValueError(f'{learner.name} has no use for seeds; choose model="msbm"')
    generator = np.random.default_rng(rng)
    hidden = None if progress is None else not progress
    bar_format = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(
        total=1.0, desc="aligning", disable=hidden, leave=False, bar_format=bar_format
    ) as bar:
        given = Given(masks, known, spacing)
        sample = sample_of(given, learner.streams and seeds is None, generator)
        shapes = [given.shape(index) for index in sample]
        if align == "none":
            _require_common_grid(shapes, grid)
            aligned = alignment.as_given(shapes)
        else:
            by_default = False if len(given.labels) > 1 else None
            mirrors = by_default if mirror == "auto" else bool(mirror)
            aligned = alignment.align(
                shapes, max_angle, mirrors, scale == "auto", _as_grid(grid, given.ndim)
            )
        points = None if seeds is None else _as_seeds(seeds, shapes)
        examples = make_examples(shapes, aligned, points, bool(augment), generator)
        held_out = hold_out(sample, len(given), groups, generator)
        held_out = held_out[~np.isin(held_out, list(aligned.suspects))]
        stream = None
        if len(sample) < len(given):
            order = generator.permutation(np.setdiff1d(range(len(given)), sample[held_out]))
            radius = np.median(
                [s.radius / p.scale for s, p in zip(shapes, aligned.poses, strict=True)]
            )
            stream = Stream(given, order, float(radius), aligned.oddness)
        bar.set_description_str("learning")
        run = Run(learner, examples, checkpoint, generator, lambda done: bar.update(done - bar.n))
        fitter, scores = run.finish(shapes, aligned, held_out, stream)
    odd = stream.suspects if stream else aligned.suspects
    record = Record(
        shapes=len(given),
        needs_spacing=any(len(set(shape.spacing or ())) > 1 for shape in shapes),
        held_out=scores,
        usual=aligned.usual,
        labels=given.labels,
        suspects=tuple(sorted(odd, key=odd.__getitem__, reverse=True)),
    )
    return Prior(fitter, record)


def _as_seeds(seeds: Any, shapes: list[Shape]) -> np.ndarray:
    if not hasattr(seeds, "__len__") or len(seeds) != len(shapes) or np.ndim(seeds[0]) != 2:
        raise ValueError(
            f"seeds must have shape ({len(shapes)} masks, parts, 2), NaN where missing"
        )
    return np.array(
        [
            as_seeds(seeds[i], f"seeds[{i}]", s.image_shape, len(seeds[0]))
            for i, s in enumerate(shapes)
        ]
    )


def _choose(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _max_angle(rotation: object) -> float | None:
    if isinstance(rotation, Real) and 0 <= float(rotation) <= 360:
        return min(float(rotation), 180.0)
    if rotation not in ("auto", "any"):
        raise ValueError(f'rotation must be "auto", "any" or degrees, not {rotation!r}')
    return None if rotation == "auto" else 180.0


def _as_grid(grid: int | Sequence[int] | None, ndim: int) -> tuple[int, ...] | None:
    if grid is None:
        return None
    cells = np.asarray(grid)
    if cells.dtype.kind not in "iu" or cells.shape not in ((), (ndim,)) or cells.min() < 4:
        raise ValueError(f"grid must be {ndim} whole numbers, each at least 4, not {grid!r}")
    cells = np.broadcast_to(cells, ndim)
    if cells.prod(dtype=float) > MAX_CELLS:
        raise ValueError(f"grid {grid!r} has more than {MAX_CELLS:,} cells; choose a coarser one")
    return tuple(cells.tolist())


def _require_common_grid(shapes: list[Shape], grid: object) -> None:
    for shape in shapes:
        require_size(shape, shapes[0].image_shape)
    if grid is not None or np.prod(shapes[0].image_shape) > MAX_CELLS:
        raise ValueError(
            f'with align="none" the grid is the masks\' own size, of at most {MAX_CELLS:,} pixels; '
            'shrink the masks, or use align="auto"'
        )
