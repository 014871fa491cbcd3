"""Where a host's votes cannot be believed, and what the prior makes of the others.

Votes run from -1 (surely background) to 1 (surely object); 0 says nothing.
"""

from dataclasses import dataclass

import numpy as np

from ..geometry.resample import blur
from ..kernels.logistic import sigmoid

F = np.float32


def size_of(mask: np.ndarray) -> float:
    """The side of a square or cube as large as the mask."""
    return float(np.count_nonzero(mask) + 1) ** (1 / mask.ndim)


@dataclass(frozen=True)
class Suspicion:
    """Errors come in patches: votes are doubted around those that contradict a sure prediction.

    So a gap that bites deep into the shape loses its say at the outline too, where it would
    otherwise pull the shape in; a sliver, which is detail that the model lacks, keeps it.
    """

    reach: float
    """Of a contradiction, as a share of the object's size."""
    sure: float
    """The log-odds from which a prediction is sure."""
    of_gaps: float
    of_clutter: float

    def trust(self, votes: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
        """From 0 to 1, for each vote."""
        return np.where(votes > 0, *self.trust_by_side(votes, log_odds))

    def trust_by_side(self, votes: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
        """At each place: that of a vote for the object, and that of one for the background."""
        sigma = self.reach * size_of(log_odds > 0)
        contradicted = np.abs(votes) * sigmoid(-2 * (np.sign(votes) * log_odds + F(self.sure)))
        gaps, clutter = (blur(contradicted * side, sigma) for side in (votes < 0, votes > 0))
        return np.exp([F(-self.of_clutter) * clutter, F(-self.of_gaps) * gaps])


def anchored(votes: np.ndarray, guide: np.ndarray, temper: float, anchor: float) -> np.ndarray:
    """Probabilities for `ShapeTerm.sharpen`: tempered votes, and a little of a safe prediction."""
    return (F(0.5) + F(temper / 2) * votes + F(anchor) * (sigmoid(guide) - F(0.5))).clip(0, 1)
