"""Test priors on held-out masks. `compare` runs every test; docs/evaluation.md explains them."""

from .training.cases import Score
from .training.corruption import corrupt
from .training.evaluation import Report, compare, completion, reconstruction, recovery, robustness
from .training.holding_out import split
from .training.parts import deepest_seeds, imputation_score, nearest_seed
from .training.realism import Realism, realism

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
