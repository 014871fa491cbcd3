"""The gate for any change of method: every class of photographed object, by cross-validation.

    python benchmarks/gate.py FITTING [--folds 4] [--variants shapeodds mean ...]

FITTING has a folder of `images` and `masks` for each class. A fold holds out a quarter of a class.
The shipped networks learned from these classes, so the figures are also given for those that the
corrector never saw.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from joblib import Memory, Parallel, delayed
from scipy import ndimage as ndi
from scipy import special

import shapeprior as sp
from shapeprior import adapters
from shapeprior.correction.errors import Errors
from shapeprior.geometry import windows
from shapeprior.geometry.overlap import overlap
from shapeprior.io import read_image
from shapeprior.registration.gallery import Gallery

UNSEEN_CLASSES = slice(2, None, 6)  # as in tools/corrector_cases.py


@dataclass(frozen=True)
class MeanShape(sp.models.Model):
    """Predicts the mean of the training shapes, whatever it is shown."""

    name, log_prob_kind = "mean", "exact"
    _log_odds: np.ndarray | None = field(default=None, repr=False)

    @property
    def grid(self):
        return self._log_odds.shape

    def learn(self, examples, rng, progress):
        return replace(
            self, _log_odds=special.logit(examples.counts[:, 1].mean(0).clip(1e-4, 1 - 1e-4))
        )

    def infer(self, counts, init=None, steps=None):
        return sp.models.Posterior(self._log_odds, np.zeros(1), self.log_prob(counts[None])[0])

    def log_prob(self, counts):
        return -np.tensordot(counts, np.logaddexp(0, [self._log_odds, -self._log_odds]), 3)

    def sample(self, n, rng, given):
        return np.array([self._log_odds] * n)

    def to_arrays(self):
        return {}, {"log_odds": self._log_odds}

    @classmethod
    def from_arrays(cls, settings, arrays):
        return cls(arrays["log_odds"])


class Uncorrected:
    """A prior whose repair is the model's bare prediction."""

    def __init__(self, prior):
        self.ndim, self.traits, self.infer = prior.ndim, prior.traits, prior.infer
        self.complete, self.log_prob, self.sample = prior.complete, prior.log_prob, prior.sample

    def robust_fit(self, observed, *, known=None, **options):
        votes = (2 * np.float32(observed) - 1) * (True if known is None else known)
        fit = self.infer(3 * votes, **options)
        return fit.replaced(evidence=0 * fit.evidence, status="ok")


def prior_of(masks, variant, train):
    """`variant` is a model's name, or a part of the default prior that is taken away."""
    if variant == "mean":
        prior = sp.train(masks, model=MeanShape())
        mean = np.uint8(prior.fitter.gallery.shapes.mean(0, keepdims=True))
        return replace(prior, fitter=replace(prior.fitter, gallery=Gallery(mean)))
    if variant == "no-model":
        return sp.train(masks, model=MeanShape())
    if variant == "no-corrector":
        return Uncorrected(train(masks, model="shapeodds"))
    if variant == "no-adaptation":
        prior = train(masks, model="shapeodds")
        return replace(prior, record=replace(prior.record, adaptation=()))
    return train(masks, model=variant)


def scores(folder, stranger, fold, variant, options):
    """Each measure's values on the held-out cases of one class."""
    masks, rng = list(sp.read_masks(folder / "masks")), np.random.default_rng(fold)
    photos, foreign = sorted((folder / "images").iterdir()), sp.read_masks(stranger / "masks")
    held_out, found = range(fold, len(masks), 4), defaultdict(list)
    training = [mask for index, mask in enumerate(masks) if index not in held_out]
    prior = prior_of(training, variant, Memory(options.cache, verbose=0).cache(sp.train))
    for index in held_out:
        truth = masks[index]
        errors = Errors(np.uint8(truth), 2, np.ones(2), rng)
        cover = errors.bar()
        for name, output in (("errors", errors.draw()[1]), ("a bar", truth & ~cover)):
            before = overlap(output > 0.5, truth)
            after = overlap(adapters.refine(output, prior).mask, truth)
            found[f"IoU with {name}: the input"].append(before)
            found[f"IoU with {name}: refine"].append(after)
            found["share that refine worsens by 0.05"].append(after < before - 0.05)
        kept, turned = adapters.refine(truth, prior), np.rot90(truth)
        found["share of true masks damaged"].append(overlap(kept.mask, truth) < 0.95)
        found["the same, turned"].append(overlap(adapters.refine(turned, prior).mask, turned) < 0.9)
        found["share of true masks called ok"].append(kept.status == "ok")
        found["of other objects"].append(prior.robust_fit(foreign[index]).status == "ok")
        noise = ndi.gaussian_filter(rng.normal(size=truth.shape), rng.uniform(2, 15))
        noise = rng.uniform(0.52, 0.8) * (noise - noise.min()) / np.ptp(noise)
        found["of noise"].append(prior.robust_fit(noise).status == "ok")
        if not options.no_photos:
            photo, box = read_image(photos[index]), windows.bounds(truth)
            box = windows.grown(box, rng.uniform(0.03, 0.1) * np.array(windows.shape_of(box)))
            hidden = photo.copy()
            hidden[cover] = rng.integers(256, size=photo.shape[2:])
            for name, image in (("clear", photo), ("behind a bar", hidden)):
                mask = adapters.graph_cut(image, prior, box=box).mask
                found[f"graph_cut IoU, {name}"].append(overlap(mask, truth))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fitting", type=Path)
    parser.add_argument("--folds", type=int, choices=range(1, 5), default=2)
    parser.add_argument(
        "--variants",
        nargs="+",
        default=["shapeodds"],
        help="a model's name, mean, no-model, no-corrector or no-adaptation",
    )
    parser.add_argument("--unseen", action="store_true", help="only classes new to the corrector")
    parser.add_argument("--no-photos", action="store_true", help="leave out graph_cut")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the trained priors")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    classes = sorted(path for path in options.fitting.iterdir() if path.is_dir())
    unseen = classes[UNSEEN_CLASSES]
    runs = [
        (one, fold)
        for one in (unseen if options.unseen else classes)
        for fold in range(options.folds)
    ]
    for variant in options.variants:
        results = Parallel(options.jobs)(
            delayed(scores)(one, classes[classes.index(one) - 1], fold, variant, options)
            for one, fold in runs
        )
        is_unseen = [one in unseen for one, _ in runs]
        print(f"\n{variant:40}{'all':>7}{'unseen':>8}")
        for name in results[0]:
            means = np.array([np.mean(result[name]) for result in results])
            print(f"{name:40}{means.mean():7.3f}{means[is_unseen].mean():8.3f}", flush=True)


if __name__ == "__main__":
    main()
