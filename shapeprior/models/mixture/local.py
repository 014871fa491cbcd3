"""The local term: each cell's log-odds also depend on its earlier neighbours.

Given the latent state, ShapeOdds draws cells independently, and so spends most of its nats on
outlines that real shapes keep smooth. In raster order, each cell is a normalised Bernoulli given
the cells before it, so the probabilities still sum to one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from ...kernels.context import context_codes, draw_in_order
from ...kernels.logistic import derivatives
from ..shapeodds.posterior import COLD_STEPS, MAX_STEPS, TOLERANCE, Basis, Beliefs, batches

# Model files depend on these three.
CONTEXT_BITS = 16  # neighbours; a rare context falls back on the smaller ones that it contains
CELL_BITS = 4  # the smallest context, of which each cell has a table of its own too
SHARE = 0.3  # of a component's log-odds, now that the neighbours predict most of what they did

ROUNDS = 5  # of EM
MAX_STEP = 1.5  # of a table's entry: Newton overshoots where the cells are saturated


@cache
def earlier_neighbours(grid: tuple[int, ...]) -> np.ndarray:
    """``(cells, bits)``: the nearest cells before each, as flat indices, or -1 off the grid."""
    before = [o for o in product(range(-3, 4), repeat=len(grid)) if o < (0,) * len(grid)]
    offsets = np.array(sorted(before, key=lambda o: np.dot(o, o))[:CONTEXT_BITS])
    cells = np.indices(grid).reshape(len(grid), -1, 1) + offsets.T[:, None]
    on_grid = ((cells >= 0) & (cells < np.reshape(grid, (-1, 1, 1)))).all(0)
    return np.where(on_grid, np.ravel_multi_index(tuple(cells), grid, mode="clip"), -1)


@dataclass(frozen=True)
class LocalTerm:
    """Log-odds are ``SHARE·φ + by_context[code] + by_cell[cell, the code's lowest bits]``."""

    grid: tuple[int, ...]
    by_context: np.ndarray
    by_cell: np.ndarray

    def __post_init__(self) -> None:
        expected = (1 << CONTEXT_BITS,), (int(np.prod(self.grid)), 1 << CELL_BITS)
        if (self.by_context.shape, self.by_cell.shape) != expected:
            raise ValueError("the local term does not fit the grid")

    def codes(self, shapes: np.ndarray) -> np.ndarray:
        return context_codes(shapes, earlier_neighbours(self.grid))

    def beliefs(
        self, basis: Basis, ones: np.ndarray, total: np.ndarray, codes: np.ndarray, steps: int
    ) -> Iterator[tuple[slice, Beliefs]]:
        """The posteriors under one component, batch by batch."""
        scaled = Basis(basis.rows * np.float32(SHARE)).for_shapes(len(ones))
        for part in batches(len(ones)):
            by_cell = self.by_cell.take(_cell_entries(codes[part]))
            shifted = scaled.shifted(self.by_context.take(codes[part]) + by_cell)
            beliefs = Beliefs.cold(shifted, ones[part], total[part])
            beliefs.settle(shifted, steps, TOLERANCE)
            yield part, beliefs

    def log_prob(self, basis: Basis, ones: np.ndarray, total: np.ndarray) -> np.ndarray:
        """A lower bound for each shape. As context, an unknown cell takes its usual value."""
        codes = self.codes(np.where(total > 0, 2 * ones > total, basis.offset > 0))
        found = self.beliefs(basis, ones, total, codes, MAX_STEPS)
        return np.concatenate([beliefs.bound() for _, beliefs in found])

    def draw(self, log_odds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Flat bool shapes, from flat log-odds of the latent state."""
        perturbed = SHARE * log_odds + rng.logistic(size=log_odds.shape)
        return draw_in_order(
            perturbed, earlier_neighbours(self.grid), self.by_context, self.by_cell
        )


def _cell_entries(codes: np.ndarray) -> np.ndarray:
    return (np.arange(codes.shape[1], dtype=np.int32) << CELL_BITS) + codes % (1 << CELL_BITS)


def _improve(table: np.ndarray, entry: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """A Newton step on `table`, from each cell's `derivatives`. Returns each cell's change.

    Each entry has a standard normal prior.
    """
    gradient, curvature = (np.bincount(entry.ravel(), s.ravel(), len(table)) for s in slopes)
    step = ((gradient - table) / (curvature + 1)).clip(-MAX_STEP, MAX_STEP)
    table += step
    return step.astype(np.float32).take(entry)


def learn_local_term(
    grid: tuple[int, ...], bases: list[Basis], shapes: list[tuple[np.ndarray, np.ndarray]]
) -> LocalTerm:
    """Variational EM on the tables, given each component's basis and its shapes' counts."""
    sizes = range(CELL_BITS, CONTEXT_BITS + 1, CELL_BITS)
    nested = [np.zeros(1 << bits, np.float32) for bits in sizes]
    term = LocalTerm(grid, nested[-1], np.zeros((int(np.prod(grid)), 1 << CELL_BITS), np.float32))
    total = np.concatenate([known for _, known in shapes])
    ones = total * np.concatenate([2 * inside > known for inside, known in shapes])
    codes = term.codes(ones > 0)
    tables = [*nested, term.by_cell.reshape(-1)]
    entries = [*(codes % len(table) for table in nested), _cell_entries(codes)]
    ends = np.cumsum([len(inside) for inside, _ in shapes])
    mean, sharpness = np.zeros_like(ones), np.ones_like(ones)
    for _ in range(ROUNDS):
        for basis, first, end in zip(bases, [0, *ends], ends, strict=False):
            own = slice(first, end)
            found = term.beliefs(basis, ones[own], total[own], codes[own], COLD_STEPS)
            for part, beliefs in found:
                mean[own][part], sharpness[own][part] = beliefs.mean, beliefs.sharpness
        for table, entry in zip(tables, entries, strict=True):
            mean += _improve(table, entry, derivatives(mean, sharpness, ones, total))
        by_context = sum(np.resize(table, len(nested[-1])) for table in nested)
        term = LocalTerm(grid, np.asarray(by_context), term.by_cell)
    return term
