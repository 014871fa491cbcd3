"""Pictures of priors and fits.

Each function returns a `matplotlib.figure.Figure` and leaves pyplot alone: call its ``savefig``,
or let a notebook show it. Shapes have their true proportions, and a volume is shown as three
orthogonal slices.
"""

from .fits import fit, shapes
from .priors import contact_sheet, mean, modes, samples
from .studies import comparison, curves, realism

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
