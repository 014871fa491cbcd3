"""The methods of a prior."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage as ndi

import shapeprior as sp
from shapeprior import adapters

from .inputs import MODELS, SIZES, Inputs, blurred, cropped, gap_in, resized
from .table import Job, Table, mask_of


def fits(prior: sp.Prior, mask: np.ndarray) -> dict[str, Job]:
    """Each fit is rendered, as a caller would have it."""
    missing = gap_in(mask)
    cut, warm = mask & ~missing, prior.project(mask)
    evidence = np.where(cut, np.float32(2), np.float32(-2))
    return {
        "infer": lambda: prior.infer(evidence).log_odds,
        "infer, warm": lambda: prior.infer(evidence, init=warm).log_odds,
        "project": lambda: prior.project(mask).log_odds,
        "robust_fit": lambda: prior.robust_fit(cut).mask,
        "complete": lambda: prior.complete(cut, missing).mask,
        "log_prob": lambda: prior.log_prob(mask),
        "typicality": lambda: prior.typicality(mask),
        "deviation": lambda: prior.deviation(mask),
        "sample, given a fit": lambda: prior.sample(1, given=warm),
    }


def by_size(table: Table, inputs: list[np.ndarray], jobs: Callable[..., dict[str, Job]]) -> None:
    """The rows of each job stand together."""
    made = [jobs(one) for one in inputs]
    for name in made[0]:
        for one, named in zip(inputs, made, strict=True):
            table.row(name, named[name], one)


def grid(table: Table, inputs: Inputs) -> None:
    """ShapeOdds without pose, on a 64×64 grid with 48 factors"""
    masks = [resized(cropped(mask), (64, 64)) for mask in (inputs.unseen, *inputs.masks(200))]
    model = sp.models.ShapeOdds(factors=48)
    prior = inputs.kept("64×64", lambda: sp.train(masks[1:], model=model, align="none"))
    mask, spoiled = masks[0], sp.evaluation.corrupt(masks[0], 0.2)
    for name, earlier in {"the same mask": mask, "a pixel away": np.roll(mask, 1, 1)}.items():
        warm = prior.project(earlier)
        table.row(f"project, warm from {name}", lambda w=warm: prior.project(mask, init=w).log_odds)
    table.row("project", lambda: prior.project(mask).log_odds)
    table.row("robust_fit, 20% noise", lambda: prior.robust_fit(spoiled).mask)
    table.row(
        "robust_fit, Bianco–Yohai", lambda: prior.robust_fit(spoiled, method="bianco-yohai").mask
    )
    for count in (20, 200):
        table.row(
            "log_prob of a stack", partial(prior.log_prob, np.array(masks[:count])), count=count
        )


def models(table: Table, inputs: Inputs) -> None:
    """every method of every model, on one mask"""
    for model in MODELS:
        prior = inputs.prior(model)
        print(f"  {prior}")
        for name, job in fits(prior, inputs.unseen).items():
            table.row(f"{model} {name}", job)
        for count in (10, 100):
            table.row(f"{model} sample", partial(prior.sample, count), count=count)
        table.row(f"{model} sample, coherent", partial(prior.sample, 10, coherence=1), count=10)
        table.row(f"{model} save", partial(prior.save, "prior"))
        table.row(f"{model} load", partial(sp.load, "prior"))
    seeds = sp.train_seed_finder(inputs.masks(10)).find([inputs.unseen])[0]
    table.row(
        "msbm from_seeds", lambda: inputs.prior("msbm").from_seeds(seeds, inputs.unseen.shape).mask
    )
    truths = inputs.masks(5)
    maps = [blurred(truth & ~gap_in(truth)) for truth in truths]
    table.row("calibrate", partial(inputs.prior().calibrate, maps, truths), count=len(maps))


def images(table: Table, inputs: Inputs) -> None:
    """ShapeOdds, by the size of the image"""
    by_size(table, [resized(inputs.unseen, size) for size in SIZES], partial(fits, inputs.prior()))


def volumes(table: Table, inputs: Inputs) -> None:
    """3-D, by the size of the volume"""
    organs = [sp.datasets.organs(1, spacing=mm, rng=1)[0] > 0 for mm in (1, 10 ** (-1 / 3))]
    prior = inputs.organ_prior()

    def hosts(organ: np.ndarray) -> dict[str, Job]:
        scan = organ + np.random.default_rng(0).normal(0, 0.3, organ.shape).astype(np.float32)
        start, cut = ndi.binary_erosion(organ), organ & ~gap_in(organ)
        return {
            "refine": lambda: adapters.refine(cut, prior).mask,
            "graph_cut": lambda: adapters.graph_cut(scan, prior).mask,
            "level_set": lambda: adapters.level_set(scan, prior, start).mask,
        }

    by_size(table, organs, lambda organ: fits(prior, organ) | hosts(organ))
    for name, job in fits(inputs.organ_prior("pca"), organs[0]).items():
        table.row(f"pca {name}", job, organs[0])
    small, large = np.zeros((2, 400, 512, 512), bool)
    small[tuple(slice(150, 150 + n) for n in organs[1].shape)] = organs[1]
    large[60:340, 30:478, 100:380] = np.kron(organs[0], np.ones((7, 7, 7), bool))
    for name, truth in {"a small organ": small, "a large organ": large}.items():
        seen = truth & ~gap_in(truth)
        job = partial(mask_of, adapters.refine, seen, prior)
        table.row(f"refine, {name} in a scan", job, seen, truth=truth)
