"""Departures from the ShapeOdds paper that its demo does not measure: M-step, bound and MRF.

python benchmarks/shapeodds_departures.py [FILE.npz]   # with `train` and `test`; else made-up masks
"""

import argparse
import time

import numpy as np
from scipy import fft
from scipy import ndimage as ndi

import shapeprior as sp
from shapeprior.kernels.linalg import packed_products
from shapeprior.models import ShapeOdds
from shapeprior.models.shapeodds.learning import Statistics, maximise, principal_start
from shapeprior.models.shapeodds.posterior import Beliefs, PairedBasis
from shapeprior.models.shapeodds.smoothness import Smoothness

MOST_STEPS = 2000


def bounds(train, test):
    sp.train(train[:20], model=ShapeOdds(4, 2), align="none").log_prob(test[0])  # compile
    for bound in "piecewise", "probit":
        start = time.process_time()
        prior = sp.train(train, model=ShapeOdds(bound=bound), align="none", augment=False)
        seconds = time.process_time() - start
        print(
            f"{bound}: {prior.model.describe()}, {seconds:.1f} s, "
            f"reconstruction {sp.evaluation.reconstruction(prior, test).cross_entropy:.3f}, "
            f"completion {sp.evaluation.completion(prior, test).cross_entropy:.3f}, "
            f"log_prob {prior.log_prob(test).mean():.0f}"
        )
    return prior


def coherence(prior, test):
    def outline(masks):
        pieces = np.mean([ndi.label(mask, np.ones((3, 3)))[1] for mask in masks])
        length = sum(np.diff(masks, axis=axis).sum() for axis in (1, 2)) / len(masks)
        return f"{pieces:.1f} pieces, outline of {length:.0f} pixel edges"

    print("real shapes:", outline(test))
    for strength in 0, 0.5, 1:
        print(f"coherence {strength}:", outline(prior.sample(200, coherence=strength)))


def m_step(train, factors=32):
    """Steps to gain 99% of the first M-step. In both solvers, each costs one Hessian product."""
    grid, ones = train.shape[1:], train.reshape(len(train), -1).astype(np.float32)
    start, latent = principal_start(ones, np.ones_like(ones), grid, factors)
    basis, statistics = PairedBasis(start), Statistics.zeros(*start.shape)
    beliefs = Beliefs.cold(basis, ones, np.ones_like(ones))
    beliefs.latent = latent
    beliefs.step(basis)
    statistics.add(beliefs)
    prior = Smoothness(grid, *np.full((2, len(start)), 0.5, np.float32))

    def ascent(rows):
        return statistics.targets - packed_products(statistics.hessians, rows)

    def energy(rows):
        return (
            np.vdot(rows.astype(float), prior.times(rows) - ascent(rows) - statistics.targets) / 2
        )

    def semi_implicit_steps(dt):
        bending = np.add.outer(*(2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in grid)) ** 2
        rows = start
        for step in range(1, MOST_STEPS):
            explicit = (rows + dt * (ascent(rows) - 0.5 * rows)).reshape(-1, *grid)
            spectrum = fft.dctn(explicit, axes=(1, 2)) / np.float32(1 + dt * 0.5 * bending)
            rows = fft.idctn(spectrum, axes=(1, 2)).reshape(start.shape)
            if (reached := energy(rows)) < goal:
                return step
            if reached > first:  # unstable
                break
        return MOST_STEPS

    first = energy(start)
    goal = 0.01 * first + 0.99 * energy(maximise(start, statistics, prior, 300))
    ours = next(n for n in range(1, 300) if energy(maximise(start, statistics, prior, n)) < goal)
    theirs = min(map(semi_implicit_steps, np.geomspace(0.005, 0.3, 19).tolist()))
    print(f"M-step: {ours} steps of conjugate gradients; {theirs} of equation 26 at its best Δt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    if file := parser.parse_args().file:
        train, test = (np.load(file)[key] > 0 for key in ("train", "test"))
    else:
        train, test = np.split(np.array(sp.datasets.animals(150, size=(32, 40))), [100])
    m_step(train)
    coherence(bounds(train, test), test)
