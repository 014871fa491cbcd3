"""Test priors on held-out masks. `compare` runs every test; docs/evaluation.md explains them."""

from .cases import Score
from .corruption import corrupt
from .measures import Report, compare, completion, reconstruction, recovery, robustness
from .parts import deepest_seeds, imputation_score, nearest_seed
from .samples import Realism, realism
from .splitting import split

__all__ = [
    "Realism",
    "Report",
    "Score",
    "compare",
    "completion",
    "corrupt",
    "deepest_seeds",
    "imputation_score",
    "nearest_seed",
    "realism",
    "reconstruction",
    "recovery",
    "robustness",
    "split",
]
