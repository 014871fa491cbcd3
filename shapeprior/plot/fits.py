"""Fits and masks."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.special import expit

from ..geometry import windows
from ..inputs import Spacing, as_probability
from ..protocol import Fit
from .tiles import (
    CLUTTER,
    MISSING,
    UNKNOWN,
    View,
    labelled,
    painted,
    shown_window,
)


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
    window = shown_window(fit)
    votes = np.tanh(fit.evidence / 2) if fit.observed is None else fit.observed
    votes = windows.pasted(votes.astype(np.float32), fit.window, fit.shape, -1)[window]
    mask, wrong = fit.mask[window], np.where((votes > 0)[..., None], CLUTTER, MISSING)
    tiles = {
        "observed": painted(votes == 0, UNKNOWN, painted((1 + votes) / 2)),
        "expected": painted(expit(fit.object_log_odds[window])),
        f"result ({fit.status})": labelled(
            fit.labels[window], fit.parts.values if fit.parts else ()
        ),
        "outliers": painted(fit.outliers[window], wrong, painted(0.2 * mask)),
    }
    view = View.of(mask, fit.pose.spacing)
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
    view = View.of(maps[0], spacing)
    return view.sheet([painted(one) for one in maps], lengths.pop(), 1.0, list(rows))
