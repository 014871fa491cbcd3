"""Leading principal components, without the cost of a full decomposition."""

import numpy as np

SPARE = 16  # directions carried along, so that the last wanted ones converge too


def principal_components(fields: np.ndarray, factors: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and latent states, in float32, such that ``fields ≈ rows[0] + latent @ rows[1:]``.

    `fields` is ``(shapes, cells)``. The latent states have unit variance, and there are as many
    `factors` as the data allow, but at least one. Found by subspace iteration.
    """
    mean = fields.mean(0)
    centred, root = fields - mean, np.sqrt(len(fields))
    factors = max(min(factors, len(fields) - 1, fields.shape[1]), 1)
    span = np.random.default_rng(0).standard_normal((len(fields), factors + SPARE), np.float32)
    for _ in range(2):
        span = np.linalg.qr(centred @ (centred.T @ span))[0]
    reduced = span.T @ centred
    turn = np.linalg.eigh(reduced.astype(float) @ reduced.T)[1][:, ::-1][:, :factors]
    rows = np.vstack([mean, turn.T @ reduced / root], dtype=np.float32)
    return rows, (root * span @ turn).astype(np.float32)
