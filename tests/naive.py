"""Slow, obvious twins of the kernels, in float64."""

from itertools import product

import numpy as np
from scipy import integrate, stats
from scipy.special import expit


def expected_likelihood(mean, sharpness, ones, total):
    mean = np.asarray(mean, float)
    return (ones * mean - total * np.logaddexp(0, mean * sharpness) / sharpness).sum(-1)


def gaussian_expectation(function, mean, variance, breaks=()):
    deviation = np.sqrt(variance)
    low, high = mean - 9 * deviation, mean + 9 * deviation
    inner = [point for point in breaks if low < point < high]
    density = stats.norm(mean, deviation).pdf
    return integrate.quad(lambda x: function(x) * density(x), low, high, points=inner or None)[0]


def piecewise(x, knots, pieces):
    a, b, c = np.array(pieces)[np.searchsorted(knots, x)].T
    return a * x**2 + b * x + c


def exact_log_probs(rows, masks):
    """Of flat masks under a ShapeOdds basis with two factors, by Gauss–Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    latent = np.array(list(product(nodes, repeat=2)))
    mass = np.outer(weights, weights).ravel() / (2 * np.pi)
    p = expit(rows[0] + latent @ rows[1:])
    return np.log([mass @ np.where(mask, p, 1 - p).prod(1) for mask in masks])


def neighbour_pairs(shape, offset):
    for here in np.ndindex(shape):
        there = tuple(np.add(here, offset))
        if all(0 <= index < size for index, size in zip(there, shape, strict=True)):
            yield here, there


def cut_energy(labels, unary, weights, offsets):
    return -unary[labels].sum() + sum(
        weight[a]
        for offset, weight in zip(offsets, weights, strict=True)
        for a, b in neighbour_pairs(labels.shape, offset)
        if labels[a] != labels[b]
    )


def nearest(features, centers):
    return np.square(features.T[:, None] - centers).sum(2).argmin(1)


def context_codes(shape, neighbours):
    return [
        sum(1 << bit for bit, cell in enumerate(cells) if cell >= 0 and shape[cell])
        for cells in neighbours
    ]
