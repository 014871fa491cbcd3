"""The errors that the polishing network learns to undo. `size` is the object's, in pixels."""

import cv2
import numpy as np
from scipy.special import expit
from species import log_uniform, smooth_noise


def patches(mask, rng, size):
    side = [np.ones_like(mask), mask, ~mask][rng.integers(3)]
    field = smooth_noise(rng, mask.shape, size * log_uniform(rng, 0.025, 0.1))
    return mask ^ (side & (field > np.quantile(field[side], rng.uniform(0.5, 0.98))))


def speckle(mask, rng, size):
    rates = rng.uniform(0.01, 0.3, 2)
    rates = rates[[0, 0]] if rng.random() < 0.7 else rates * (rng.random(2) < 0.8)
    return mask ^ (rng.random(mask.shape) < np.where(mask, *rates))


def things(mask, rng, size):
    """Bars and blobs, in front of the object or mistaken for it."""
    seen = mask.copy()
    for _ in range(rng.integers(1, 4)):
        is_bar = rng.random() < 0.4
        seen[(bar if is_bar else blob)(mask, rng, size)] = rng.random() < (0.1 if is_bar else 0.6)
    return seen


def nothing(mask, rng, size):
    return mask


def bar(mask, rng, size):
    angle, share = rng.choice([0, np.pi / 2, rng.uniform(0, 7)]), rng.uniform(0.05, 0.28)
    along = np.tensordot([np.sin(angle), np.cos(angle)], np.indices(mask.shape), 1)
    first = rng.choice([0, 1, *rng.random(3)]) * (1 - share)
    low, high = np.quantile(along[mask], np.clip([first, first + share], 0, 1))
    return (along >= low) & (along <= high)


def blob(mask, rng, size):
    center = rng.choice(np.argwhere(mask)) + rng.normal(0, 0.15 * size, 2)
    axes = size * rng.uniform(0.08, 0.4) * np.array([1, rng.choice([1, rng.uniform(0.3, 1.5)])])
    ellipse = center[::-1].tolist(), axes.tolist(), rng.uniform(0, 180)
    return cv2.ellipse(np.zeros(mask.shape, np.uint8), ellipse, 1, -1) > 0


def spoiled(mask, rng, size):
    """Votes from -1 to 1. Some are unsure, and some unknown."""
    spoil = rng.choice([patches, things, speckle, nothing], p=[0.54, 0.24, 0.16, 0.06])
    seen = spoil(mask, rng, size)
    votes = 2 * (speckle(seen, rng, size) if rng.random() < 0.03 else seen).astype(np.float32) - 1
    if rng.random() < 0.08:
        votes *= expit(2 + 1.5 * smooth_noise(rng, mask.shape, 0.06 * size))
    if rng.random() < 0.1:
        votes *= ~rng.choice([bar, blob])(mask, rng, size)
    return votes
