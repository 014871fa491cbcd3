"""The energy of a true mask given a noisy one. Votes are positive for object, 0 for unknown."""

import numpy as np

from .jit import kernel


def _as_volume(array: np.ndarray) -> np.ndarray:
    return array.reshape((1,) * (3 - array.ndim) + array.shape)


def edge_statistics(votes: np.ndarray, log_odds: np.ndarray, sure: float) -> np.ndarray:
    """Tallies where `log_odds` is below ``-sure`` (row 0) and above `sure` (row 1).

    The columns are: pixels, those that vote the other way, pairs of neighbours along the axes, and
    those whose votes differ.
    """
    return _edge_statistics(_as_volume(votes), _as_volume(log_odds), sure)


@kernel
def _edge_statistics(votes: np.ndarray, log_odds: np.ndarray, sure: float) -> np.ndarray:
    tallies = np.zeros((2, 4))
    planes, rows, columns = votes.shape
    for z in range(planes):
        for y in range(rows):
            for x in range(columns):
                vote, side = votes[z, y, x], int(log_odds[z, y, x] > 0)
                if vote == 0 or abs(log_odds[z, y, x]) < sure:
                    continue
                tallies[side, 0] += 1
                tallies[side, 1] += (vote > 0) != side
                for k, j, i in ((z - 1, y, x), (z, y - 1, x), (z, y, x - 1)):
                    if min(k, j, i) < 0 or votes[k, j, i] == 0:
                        continue
                    if log_odds[k, j, i] * (2 * side - 1) >= sure:
                        tallies[side, 2] += 1
                        tallies[side, 3] += vote * votes[k, j, i] < 0
    return tallies


def repair_energy(
    votes: np.ndarray, unary: np.ndarray, costs: np.ndarray, offsets: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Turn the costs of pairs into the weights of a cut, adding what is left over to `unary`.

    ``costs[a, b, c, d]`` is paid where neighbours vote a and b and are truly c and d. A pair that
    is not submodular gets the weight 0. A pair with an unknown pixel pays what an observed outline
    does.
    """
    weights = np.zeros((len(offsets), *_as_volume(votes).shape), np.float32)
    steps = np.pad(offsets, ((0, 0), (3 - votes.ndim, 0)))
    _repair_energy(_as_volume(votes), _as_volume(unary), costs, steps, shares, weights)
    return weights.reshape(len(offsets), *votes.shape)


@kernel
def _repair_energy(
    votes: np.ndarray,
    unary: np.ndarray,
    costs: np.ndarray,
    offsets: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
) -> None:
    planes, rows, columns = votes.shape
    unseen = costs[0, 1, 0, 1]
    for n in range(len(offsets)):
        dz, dy, dx, share = offsets[n, 0], offsets[n, 1], offsets[n, 2], shares[n]
        for z in range(max(-dz, 0), planes - max(dz, 0)):
            for y in range(max(-dy, 0), rows - max(dy, 0)):
                for x in range(max(-dx, 0), columns - max(dx, 0)):
                    first, second = votes[z, y, x], votes[z + dz, y + dy, x + dx]
                    if first == 0 or second == 0:
                        weights[n, z, y, x] = share * unseen
                        continue
                    a, b = int(first > 0), int(second > 0)
                    neither, both = costs[a, b, 0, 0], costs[a, b, 1, 1]
                    only_first, only_second = costs[a, b, 1, 0], costs[a, b, 0, 1]
                    split = (only_first + only_second - neither - both) / 2
                    weights[n, z, y, x] = share * max(split, 0)
                    unary[z, y, x] += share * (neither + split - only_first)
                    unary[z + dz, y + dy, x + dx] += share * (neither + split - only_second)
