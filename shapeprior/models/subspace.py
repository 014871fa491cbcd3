"""Leading principal components, without the cost of a full decomposition."""

import numpy as np

from .libraries import scikit_learn

POWER_ITERATIONS = 2  # the library's 4 to 7 take twice as long, and learning goes on from here


def principal_components(fields: np.ndarray, factors: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and latent states, in float32, such that ``fields ≈ rows[0] + latent @ rows[1:]``.

    `fields` is ``(shapes, cells)``. The latent states have unit variance, and there are as many
    `factors` as the data allow, but at least one. Found by randomised SVD.
    """
    mean, root = fields.mean(0), np.sqrt(len(fields))
    left, lengths, right = scikit_learn("utils.extmath").randomized_svd(
        fields - mean,
        max(min(factors, len(fields) - 1, fields.shape[1]), 1),
        n_iter=POWER_ITERATIONS,
        power_iteration_normalizer="LU",  # without one, float32 loses the smaller components
        random_state=0,
    )
    rows = np.vstack([mean, lengths[:, None] * right / root])
    return np.ascontiguousarray(rows, np.float32), np.ascontiguousarray(root * left, np.float32)
