"""Pictures of priors and fits.

Each function returns a `matplotlib.figure.Figure` and leaves pyplot alone: call its ``savefig``,
or let a notebook show it. Shapes have their true proportions, and a volume is shown as three
orthogonal slices.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure, FigureBase
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

from .geometry import windows
from .inputs import Spacing, as_probability, as_spacing
from .prior.prior import Prior
from .protocol import Fit, ShapePrior
from .training.corruption import WHERE
from .training.evaluation import Realism, Report, Score

__all__ = [
    "comparison",
    "contact_sheet",
    "curves",
    "fit",
    "mean",
    "modes",
    "realism",
    "samples",
    "shapes",
]

PAPER, INK = np.array(to_rgb("#f1efe9")), np.array(to_rgb("#1f2a44"))
CLUTTER, MISSING, UNKNOWN = (np.array(to_rgb(c)) for c in ("#d55e00", "#56b4e9", "#b0b0b0"))
DEVIATIONS = (-2, -1, 0, 1, 2)
DRAWS = 300  # from which modes are estimated: enough to tell the first few apart
GAP = 0.06  # between tiles, as a share of their size
MAX_INCHES = 14
MEASURES = ("cross-entropy (lower is better)", "IoU")

Curves = Mapping[str, Mapping[float, Score]]


@dataclass(frozen=True)
class _View:
    """How arrays of one size become tiles."""

    size: np.ndarray
    """The physical length of each axis."""
    point: tuple[int, ...]
    """Where a volume is sliced."""

    @classmethod
    def of(cls, typical: np.ndarray, spacing: Spacing) -> "_View":
        """Along each axis, take the slice that shows most of a typical shape."""
        axes = set(range(typical.ndim))
        point = tuple(int(typical.sum(tuple(axes - {axis})).argmax()) for axis in sorted(axes))
        return cls(np.multiply(typical.shape, as_spacing(spacing, typical.ndim) or 1.0), point)

    @property
    def faces(self) -> np.ndarray:
        """The height and width of each picture in a tile."""
        return self.size[[[0, 1]] if len(self.size) == 2 else [[1, 2], [0, 2], [0, 1]]]

    @property
    def pitch(self) -> np.ndarray:
        """From one tile to the next, down and across."""
        tile = np.array([self.faces[:, 0].max(), self.faces[:, 1].sum()])
        return tile + GAP * tile.max()

    def inches(self, rows: int, columns: int, tile: float) -> np.ndarray:
        """The width and height of a sheet whose pictures are about `tile` inches in size."""
        size = self.pitch[::-1] * (columns, rows) * tile / np.sqrt(self.faces.prod(1).mean())
        return size * min(1, MAX_INCHES / size[0])

    def draw(
        self, axes: Axes, tiles: Sequence[np.ndarray], columns: int, captions: Sequence[str] = ()
    ) -> None:
        """Lay RGB tiles out in one axes, which is far quicker than an axes for each."""
        for index, tile in enumerate(tiles):
            top, left = self.pitch * divmod(index, columns)
            if captions:
                axes.text(left, top, captions[index], fontsize=6, va="top", parse_math=False)
            slices = (tile.take(at, axis) for axis, at in enumerate(self.point))
            pictures = [tile] if len(self.size) == 2 else slices
            for picture, (height, width) in zip(pictures, self.faces, strict=True):
                axes.imshow(picture.clip(0, 1), extent=(left, left + width, top + height, top))
                left += width
        bottom, right = self.pitch * (-(-len(tiles) // columns), columns)
        axes.set(xlim=(0, right), ylim=(bottom, 0), xticks=[], yticks=[], frame_on=False)
        axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=9)

    def name(self, axes: Axes, rows: Sequence[str], columns: Sequence[str]) -> None:
        axes.set_yticks(self.pitch[0] * (np.arange(len(rows)) + 0.5), rows)
        axes.set_xticks(self.pitch[1] * (np.arange(len(columns)) + 0.5), columns)

    def sheet(
        self,
        tiles: Sequence[np.ndarray],
        columns: int,
        tile: float,
        row_names: Sequence[str] = (),
        column_names: Sequence[str] = (),
    ) -> Figure:
        margins = 0.2 + 0.08 * max(map(len, row_names), default=0), 0.5
        inches = self.inches(-(-len(tiles) // columns), columns, tile) + margins
        figure = Figure(tuple(inches), layout="compressed")
        axes = figure.add_subplot()
        self.draw(axes, tiles, columns)
        self.name(axes, row_names, column_names)
        return figure


def _painted(share: np.ndarray, colour: np.ndarray = INK, on: np.ndarray = PAPER) -> np.ndarray:
    return on + share[..., None] * (colour - on)


def _colours(part_shares: np.ndarray) -> np.ndarray:
    """The mix of the parts' colours at each pixel; ink if there are no parts."""
    palette = colormaps["tab10"](np.arange(len(part_shares)) % 10)[:, :3]
    return np.tensordot(part_shares, palette, (0, 0)) if len(part_shares) else INK


def _belief(field: np.ndarray) -> np.ndarray:
    """A picture of the object's log-odds, followed by those of its parts if it has any."""
    return _painted(expit(field[0]), _colours(softmax(field[1:], 0)) if len(field) > 1 else INK)


def _labelled(labels: np.ndarray, values: Sequence[int]) -> np.ndarray:
    return _painted(labels > 0, _colours(np.array([labels == value for value in values])))


def _grid_view(prior: Prior) -> _View:
    return _View.of(expit(prior.fitter.unobserved.log_odds), prior.cell)


def _require_count(value: int, name: str) -> None:
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")


def mean(prior: Prior) -> Figure:
    """The probability of each cell before anything is observed.

    Examples
    --------
    >>> import shapeprior as sp
    >>> prior = sp.train(sp.datasets.animals(3), augment=False)
    >>> figure = sp.plot.mean(prior)
    """
    belief = prior.fitter.unobserved
    field = np.stack([belief.log_odds, *(() if belief.parts is None else belief.parts)])
    return _grid_view(prior).sheet([_belief(field)], 1, 3.5, column_names=["mean"])


def _modes(prior: Prior, count: int) -> tuple[list[np.ndarray], list[str], list[str]]:
    """The tiles of the modes, and the names of their rows and columns.

    The directions come from the probabilities of the model's samples, because log-odds vary most
    far from the outline, where it does not show. The log-odds are then regressed on each.
    """
    _require_count(count, "count")
    drawn = prior.model.sample(DRAWS, np.random.default_rng(0), None)
    fields = drawn.reshape(DRAWS, -1, *prior.grid)
    visible = expit(fields[:, :1])
    if prior.labels:
        visible = visible * np.exp(fields[:, 1:])
    centred = (visible - visible.mean(0)).reshape(DRAWS, -1)
    variances, scores = np.linalg.eigh(centred @ centred.T)
    shares = variances[::-1][:count] / max(variances.sum(), 1e-9)
    middle = fields.mean(0)
    slopes = np.tensordot(scores.T[::-1][:count], fields - middle, 1) / np.sqrt(DRAWS)
    tiles = [_belief(middle + step * slope) for slope in slopes for step in DEVIATIONS]
    names = [f"mode {index + 1}\n{abs(share):.0%}" for index, share in enumerate(shares)]
    return tiles, names, [f"{step:+}σ" if step else "mean" for step in DEVIATIONS]


def modes(prior: Prior, count: int = 4) -> Figure:
    """The main ways in which the shape varies, each with its share of the variance.

    They are estimated from the model's samples, so every kind of model has them.

    Examples
    --------
    >>> import shapeprior as sp
    >>> prior = sp.train(sp.datasets.animals(3), augment=False)
    >>> figure = sp.plot.modes(prior, count=2)
    """
    tiles, rows, columns = _modes(prior, count)
    return _grid_view(prior).sheet(tiles, len(columns), 1.4, rows, columns)


def samples(
    prior: ShapePrior,
    n: int = 24,
    *,
    given: Fit | None = None,
    rng: int | np.random.Generator = 0,
    **options: Any,
) -> Figure:
    """Shapes drawn from the prior or, `given` a fit, from its posterior. Parts are coloured.

    Other `options`, such as ``coherence=1``, go to the prior's ``sample``.

    Examples
    --------
    >>> import shapeprior as sp
    >>> prior = sp.train(sp.datasets.animals(3), augment=False)
    >>> figure = sp.plot.samples(prior, 6)
    """
    values = getattr(prior, "labels", ())
    if values:
        options.setdefault("labels", True)
    drawn = prior.sample(n, given=given, rng=rng, **options)
    if given is not None:
        drawn = drawn[:, *_shown_window(given)]
    spacing = given.pose.spacing if given else getattr(prior, "cell", None)
    view = _View.of((drawn > 0).mean(0), spacing)
    tiles = [_labelled(one, () if one.dtype == bool else values) for one in drawn]
    return view.sheet(tiles, min(n, 6 if prior.ndim == 2 else 3), 1.4)


def _shown_window(fit: Fit) -> windows.Window:
    return fit.window if fit.evidence.size else windows.whole(fit.shape)


def fit(fit: Fit) -> Figure:
    """What was observed, what the prior expects, the result, and where the input was distrusted.

    Unknown pixels are grey. Among the outliers, clutter is orange and what was missing is blue.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(4)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> figure = sp.plot.fit(prior.robust_fit(masks[3]))
    """
    window = _shown_window(fit)
    votes = np.tanh(fit.evidence / 2) if fit.observed is None else fit.observed
    votes = windows.pasted(votes.astype(np.float32), fit.window, fit.shape, -1)[window]
    mask, wrong = fit.mask[window], np.where((votes > 0)[..., None], CLUTTER, MISSING)
    tiles = {
        "observed": _painted(votes == 0, UNKNOWN, _painted((1 + votes) / 2)),
        "expected": _painted(expit(fit.object_log_odds[window])),
        f"result ({fit.status})": _labelled(
            fit.labels[window], fit.parts.values if fit.parts else ()
        ),
        "outliers": _painted(fit.outliers[window], wrong, _painted(0.2 * mask)),
    }
    view = _View.of(mask, fit.pose.spacing)
    if mask.ndim == 2:
        return view.sheet(list(tiles.values()), len(tiles), 2.4, column_names=list(tiles))
    return view.sheet(list(tiles.values()), 1, 1.8, row_names=list(tiles))


def shapes(rows: Mapping[str, Sequence[ArrayLike]], *, spacing: Spacing = None) -> Figure:
    """Named rows of masks or probability maps, all of one rank. Each fills a tile.

    Examples
    --------
    >>> import shapeprior as sp
    >>> figure = sp.plot.shapes({"animals": sp.datasets.animals(5)})
    """
    lengths = {len(row) for row in rows.values()}
    if len(lengths) != 1 or 0 in lengths:
        raise ValueError("rows must hold equally many masks under each name, and at least one")
    maps = [as_probability(one, name) for name, row in rows.items() for one in row]
    view = _View.of(maps[0], spacing)
    return view.sheet([_painted(one) for one in maps], lengths.pop(), 1.0, list(rows))


def contact_sheet(prior: Prior, *, names: Sequence[str] | None = None, limit: int = 96) -> Figure:
    """What training saw and learned: the aligned shapes, and the modes below them.

    Shapes that look unlike the rest come first, in orange. A shape that is turned, cut off or of
    another object shows at a glance.

    Parameters
    ----------
    prior
        A trained prior. It holds coarse copies of its training shapes.
    names
        A caption for each training mask; by default its index.
    limit
        The most shapes to show.

    Examples
    --------
    >>> import shapeprior as sp
    >>> prior = sp.train(sp.datasets.animals(3), augment=False)
    >>> figure = sp.plot.contact_sheet(prior)
    """
    _require_count(limit, "limit")
    record, gallery = prior.record, prior.fitter.gallery
    if names is not None and len(names) != record.shapes:
        raise ValueError(f"names must have one entry for each of the {record.shapes} masks")
    stored = gallery.shapes[: record.shapes]
    sampled = len(stored) < record.shapes  # of a large set, the gallery holds an unnamed sample
    suspects = gallery.suspects if sampled else record.suspects
    order = dict.fromkeys([*suspects, *range(len(stored))])
    shown = [index for index in order if index < len(stored)][:limit]
    tiles = [_painted(stored[i] / 255, CLUTTER if i in suspects else INK) for i in shown]
    coarse = _View.of(stored.mean(0), np.multiply(prior.cell, gallery.factors).tolist())
    columns = int(np.clip(len(shown), 1, 12 if prior.ndim == 2 else 5))
    varied, mode_names, steps = _modes(prior, 3)
    fine = _grid_view(prior)
    above = coarse.inches(-(-len(shown) // columns), columns, 0.9)
    below = fine.inches(len(mode_names), len(steps), 1.2)
    inches = max(above[0], below[0]) + 1, above[1] + below[1] + 1
    figure = Figure(inches, layout="constrained")
    top, bottom = figure.subplots(2, height_ratios=[above[1], below[1]])
    captions = [names[i][-16:] if names else str(i) for i in shown]
    coarse.draw(top, tiles, columns, [""] * len(shown) if sampled else captions)
    odd = f"; {len(record.suspects)} unlike the rest, in orange" if record.suspects else ""
    top.set_title(f"{len(shown)} of {record.shapes} training shapes, aligned{odd}", fontsize=10)
    fine.draw(bottom, varied, len(steps))
    fine.name(bottom, mode_names, steps)
    return figure


def realism(found: Mapping[str, Realism], count: int = 10) -> Figure:
    """For each named result of `evaluation.realism`: samples, over their nearest training shapes.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(5)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> found = sp.evaluation.realism(prior, masks[3:], masks[:3])
    >>> figure = sp.plot.realism({"mine": found})
    """
    _require_count(count, "count")
    _require_count(len(found), "the number of results")
    views = [_View.of(one.nearest.mean(0), one.spacing) for one in found.values()]
    count = min(count, *(len(one.samples) for one in found.values()))
    sizes = np.array([view.inches(2, count, 1.0) for view in views])
    figure = Figure((sizes[:, 0].max() + 1.5, sizes[:, 1].sum() + 0.3), layout="compressed")
    panels = figure.subplots(len(found), height_ratios=list(sizes[:, 1]), squeeze=False)[:, 0]
    for axes, view, (name, one) in zip(panels, views, found.items(), strict=True):
        real = [_painted(mask, UNKNOWN) for mask in one.nearest[:count]]
        view.draw(axes, [*map(_painted, one.samples[:count]), *real], count)
        view.name(axes, [name, "nearest\nin training"], [])
    return figure


def _plot_curves(figure: FigureBase, panels: Mapping[str, Curves], xlabel: str) -> None:
    grid = figure.subplots(2, len(panels), sharex="col", sharey="row", squeeze=False)
    for column, (title, lines) in zip(grid.T, panels.items(), strict=True):
        for index, (name, line) in enumerate(lines.items()):
            style = f"C{index}" + ("o-" if index < 10 else "s--")  # there are ten colours
            for measure, axes in enumerate(column):
                values = [score[measure] for score in line.values()]
                axes.plot(list(line), values, style, markersize=3, label=name)
                axes.grid(True, alpha=0.3)
        column[0].set_title(title)
        column[1].set_xlabel(xlabel)
        column[1].xaxis.set_major_formatter("{x:.0%}")
    for axes, label in zip(grid[:, 0], MEASURES, strict=True):
        axes.set_ylabel(label)
    grid[0, -1].legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def curves(panels: Mapping[str, Curves], xlabel: str = "noise") -> Figure:
    """Scores against a share, such as `evaluation.robustness` gives: named lines in named panels.

    Examples
    --------
    >>> figure = curves({"both": {"mine": {0.1: Score(0.1, 0.9), 0.3: Score(0.2, 0.8)}}})
    """
    _require_count(len(panels), "the number of panels")
    figure = Figure((3.2 * len(panels) + 3, 6), layout="constrained")
    _plot_curves(figure, panels, xlabel)
    return figure


def comparison(reports: Mapping[str, Report]) -> Figure:
    """The scores from `evaluation.compare`: reconstruction, completion and robustness.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(4)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> reports = sp.evaluation.compare({"mine": prior}, masks[3:], rates=[0.1])
    >>> figure = sp.plot.comparison(reports)
    """
    _require_count(len(reports), "the number of reports")
    bars_height = 0.9 + 0.25 * len(reports)
    figure = Figure((12, bars_height + 5), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[bars_height, 5], squeeze=False)[:, 0]
    tests = product(("reconstruction", "completion"), enumerate(MEASURES))
    colours = [f"C{index}" for index in range(len(reports))]
    for axes, (test, (measure, label)) in zip(
        above.subplots(1, 4, sharey=True), tests, strict=True
    ):
        values = [getattr(report, test)[measure] for report in reports.values()]
        axes.bar_label(axes.barh(list(reports), values, color=colours), fmt=" %.3f", fontsize=8)
        axes.set(title=test, xlabel=label, xlim=(0, 1.25 * max(values) or 1))
        axes.yaxis.set_inverted(True)
        axes.locator_params("x", nbins=4)
    panels: dict[str, Curves] = {
        f"noise in {where}": {name: report.robustness[where] for name, report in reports.items()}
        for where in WHERE
    }
    _plot_curves(below, panels, "noise")
    return figure
