"""Part labels as a chain of yes-or-no questions, so that one Bernoulli model serves for them too.

The first question is "object?"; then, if so, "part 1?"; if not that, "part 2?", and so on. The
answers' probabilities multiply to a categorical distribution that sums to one, as a softmax does,
and each keeps the logistic bound (stick-breaking; Khan, Mohamed, Marlin and Murphy, 2012).
"""

import numpy as np


def as_questions(counts: np.ndarray, questions: int) -> tuple[np.ndarray, np.ndarray]:
    """For a stack of counts: how often each question was answered yes, and how often at all."""
    ones, total = np.zeros((2, len(counts), questions, *counts.shape[2:]), np.float32)
    ones[:, 0], total[:, 0] = counts[:, 1], counts[:, 0] + counts[:, 1]
    if counts.shape[1] > 2 and questions > 1:
        ones[:, 1:] = counts[:, 2:-1]
        total[:, 1:] = np.cumsum(counts[:, :1:-1], axis=1)[:, :0:-1]
    return ones.reshape(len(counts), -1), total.reshape(len(counts), -1)


def with_log_shares(log_odds: np.ndarray) -> np.ndarray:
    """From a stack of each question's log-odds: the object's, then each part's log-probability."""
    yes, no = -np.logaddexp(0, -log_odds[:, 1:]), -np.logaddexp(0, log_odds[:, 1:])
    passed = np.cumsum(no, axis=1)
    return np.concatenate([log_odds[:, :1], yes + passed - no, passed[:, -1:]], axis=1)
