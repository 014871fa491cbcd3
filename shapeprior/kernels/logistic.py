"""Bernoulli likelihoods under Gaussian log-odds, vectorised.

All arrays are float32 and ``(shapes, cells)``. `ones` and `total` are the object's count and the
whole count of a cell. With log-odds φ ~ N(mean, variance), E[softplus(φ)] is approximated by
s·softplus(mean/s), where s = sqrt(1 + π·variance/8); `sharpness` is 1/s.
"""

import numpy as np

from .jit import inline, kernel

F = np.float32
SATURATED = 20.0  # the sigmoid is within 2e-9 of 0 or 1 beyond this, and nothing goes subnormal


@inline
def _decay(x: np.float32) -> np.float32:
    """exp(-|x|), as a Taylor series squared four times: `math.exp` would not vectorise."""
    t = min(abs(x), F(SATURATED)) * F(1 / 16)
    tail = F(1 / 24) + t * (F(1 / 120) + t * (F(1 / 720) + t * F(1 / 5040)))
    e = F(1) / (F(1) + t * (F(1) + t * (F(1 / 2) + t * (F(1 / 6) + t * tail))))
    e *= e
    e *= e
    e *= e
    return e * e


@inline
def _sigmoid_and_slope(x: np.float32) -> tuple[np.float32, np.float32]:
    e = _decay(x)
    larger = F(1) / (F(1) + e)
    return (larger if x > 0 else e * larger), e * larger * larger


@inline
def _softplus(x: np.float32) -> np.float32:
    e = _decay(x)
    u = e / (F(2) + e)  # log(1 + e) = 2·atanh(u), with u at most 1/3
    w = u * u
    series = F(1) + w * (F(1 / 3) + w * (F(1 / 5) + w * (F(1 / 7) + w * F(1 / 9))))
    return max(x, F(0)) + F(2) * u * series


@kernel
def _sigmoid(x: np.ndarray) -> np.ndarray:
    out = np.empty_like(x)
    for i in range(x.size):
        out[i] = _sigmoid_and_slope(x[i])[0]
    return out


def sigmoid(x: np.ndarray) -> np.ndarray:
    """The logistic function of an array of any shape, in float32."""
    return _sigmoid(np.ravel(x).astype(F, copy=False)).reshape(np.shape(x))


@kernel
def _sharpness(variance: np.ndarray, out: np.ndarray) -> None:
    for i in range(variance.size):
        out[i] = F(1) / np.sqrt(F(1) + F(np.pi / 8) * max(variance[i], F(0)))


def sharpness_of(variance: np.ndarray) -> np.ndarray:
    """The factor by which a log-odds shrinks when its variance is integrated out."""
    out = np.empty(variance.shape, variance.dtype)
    _sharpness(variance.ravel(), out.ravel())
    return out


@kernel
def _derivatives(
    mean: np.ndarray, sharpness: np.ndarray, ones: np.ndarray, total: np.ndarray, out: np.ndarray
) -> None:
    for n in range(mean.shape[0]):
        for d in range(mean.shape[1]):
            p, slope = _sigmoid_and_slope(mean[n, d] * sharpness[n, d])
            out[0, n, d] = ones[n, d] - total[n, d] * p
            out[1, n, d] = total[n, d] * slope * sharpness[n, d]


def derivatives(
    mean: np.ndarray, sharpness: np.ndarray, ones: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """The first and the negated second derivative of `expected_likelihood` in each mean."""
    out = np.empty((2, *mean.shape), F)  # NumPy asks for huge pages, and Numba does not
    _derivatives(mean, sharpness, ones, total, out)
    return out


@kernel
def expected_likelihood(
    mean: np.ndarray, sharpness: np.ndarray, ones: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """The expected log-likelihood of each shape."""
    out = np.empty(mean.shape[0], F)
    for n in range(mean.shape[0]):
        value = F(0)
        for d in range(mean.shape[1]):
            partition = _softplus(mean[n, d] * sharpness[n, d]) / sharpness[n, d]
            value += ones[n, d] * mean[n, d] - total[n, d] * partition
        out[n] = value
    return out


@kernel
def step_lengths(
    mean: np.ndarray,
    direction: np.ndarray,
    sharpness: np.ndarray,
    ones: np.ndarray,
    total: np.ndarray,
    linear: np.ndarray,
    quadratic: np.ndarray,
) -> np.ndarray:
    """For each shape, the t in 0..4 that maximises, to a few per cent, the concave function

    expected_likelihood(mean + t·direction) - linear·t - quadratic·t²/2.
    """
    out = np.empty(mean.shape[0], F)
    for n in range(mean.shape[0]):
        low, t, high = F(0), F(1), F(4)
        for _ in range(12):
            rise, bend = -linear[n] - quadratic[n] * t, quadratic[n] + F(1e-12)
            for d in range(mean.shape[1]):
                along = direction[n, d]
                p, slope = _sigmoid_and_slope((mean[n, d] + t * along) * sharpness[n, d])
                rise += (ones[n, d] - total[n, d] * p) * along
                bend += total[n, d] * slope * sharpness[n, d] * along * along
            low, high = (t, high) if rise > 0 else (low, t)
            newton = t + rise / bend
            settled = abs(newton - t) < F(0.1) * t
            t = newton if low <= newton <= high else F(0.5) * (low + high)
            if settled:
                break
        out[n] = t
    return out
