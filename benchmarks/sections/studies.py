"""Evaluation, plots and made-up data."""

from functools import partial

import shapeprior as sp
from shapeprior import datasets, evaluation, plot

from .inputs import LARGE, TINY, TRAINING, USUAL, Inputs, resized
from .table import Table


def studies(table: Table, inputs: Inputs) -> None:
    """evaluation of one mask, plots saved as PNG, and made-up data"""
    prior, mask, training = inputs.prior(), inputs.unseen, inputs.masks(TRAINING)
    reports = evaluation.compare({"prior": prior}, [mask], training, rates=[0.2], progress=False)
    report, labels = reports["prior"], datasets.animal_parts(1)[0]
    seeds = evaluation.deepest_seeds(labels, [1, 2, 3, 4])
    small = [resized(one, TINY) for one in training[:11]]
    machine = sp.train(small[1:], model=sp.models.SBM(iterations=20), align="none")
    for job in (
        partial(evaluation.split, training),
        partial(evaluation.reconstruction, prior, [mask]),
        partial(evaluation.completion, prior, [mask]),
        partial(evaluation.recovery, prior, [mask], [evaluation.corrupt(mask, 0.2)]),
        partial(evaluation.robustness, prior, [mask], [0.2]),
        partial(evaluation.realism, prior, [mask], training[:10]),
        partial(evaluation.compare, {"prior": prior}, [mask], rates=[0.2], progress=False),
        partial(evaluation.imputation_score, machine, small[:1]),
        partial(evaluation.deepest_seeds, labels, [1, 2, 3, 4]),
        partial(evaluation.nearest_seed, labels > 0, seeds),
        partial(sp.testing.check_prior, prior, mask),
        partial(datasets.animals, 100),
        partial(datasets.animal_parts, 100),
        partial(datasets.organs, 10),
        partial(datasets.walk, 30),
    ):
        table.row(job.func.__name__, job)
    for large in (resized(mask, size) for size in (USUAL, LARGE)):
        table.row("corrupt", partial(evaluation.corrupt, large, 0.2), large)
        table.row("scene", partial(datasets.scene, large), large)
    for draw, shown in {
        plot.mean: prior,
        plot.modes: prior,
        plot.samples: prior,
        plot.contact_sheet: prior,
        plot.fit: prior.robust_fit(mask),
        plot.shapes: {"masks": training[:10]},
        plot.realism: {"prior": report.realism},
        plot.curves: {"noise": report.robustness},
        plot.comparison: reports,
    }.items():
        table.row(f"plot.{draw.__name__}", lambda d=draw, s=shown: d(s).savefig("a.png"))
