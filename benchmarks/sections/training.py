"""Learning."""

from functools import partial

import shapeprior as sp

from .inputs import MODELS, TRAINING, Inputs
from .table import Table


def train(table: Table, inputs: Inputs) -> None:
    """by the number of masks, with default settings but a 32×32 grid for sbm and msbm"""

    def keep(model: str, count: int) -> None:
        prior = inputs.train(model, count)
        if count == TRAINING:
            inputs.kept(model, lambda: prior)

    def keep_3d(model: str) -> None:
        prior = inputs.train_on_organs(model)
        inputs.kept(f"{model} 3-D", lambda: prior)

    for model in MODELS:
        inputs.train(model, 8, grid=12, augment=False)  # compiles
        for count in (10, TRAINING):
            table.row(f"train {model}", partial(keep, model, count), count=count, once=True)
    for model in ("shapeodds", "pca"):
        table.row(f"train {model}, 3-D", partial(keep_3d, model), count=20, once=True)
    parts = partial(sp.train, sp.datasets.animal_parts(TRAINING), progress=False)
    table.row("train shapeodds, 4 parts", parts, count=TRAINING, once=True)
    for masks in map(inputs.masks, (10, TRAINING)):
        table.row(
            "train_seed_finder", partial(sp.train_seed_finder, masks), count=len(masks), once=True
        )
    finder = sp.train_seed_finder(inputs.masks(10))
    table.row("finder.find", partial(finder.find, inputs.masks(10)), count=10)


def large_sets(table: Table, inputs: Inputs) -> None:
    """ShapeOdds on many masks; demos/large_sets.py goes further"""
    for count in (1000, 10_000):
        table.row(
            "train shapeodds", partial(inputs.train, "shapeodds", count), count=count, once=True
        )
