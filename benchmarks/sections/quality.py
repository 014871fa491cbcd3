"""Quality control."""

from functools import partial

import numpy as np

import shapeprior as sp
from shapeprior.correction.errors import Errors

from .commands import children_bytes, python
from .files import write_folder
from .inputs import Inputs, resized
from .table import Table

MASKS, DIFFERENT = 1000, 100


def quality(table: Table, inputs: Inputs) -> None:
    """masks of 256×256, every other one with simulated errors"""
    prior, rng = inputs.prior(), np.random.default_rng(0)
    prior.save("p")
    fitted = (resized(mask, (192, 256)) for mask in inputs.masks(2 * DIFFERENT)[DIFFERENT:])
    masks = [np.pad(mask, [(32, 32), (0, 0)]) for mask in fitted]
    masks[::2] = [Errors(1 * m, 2, np.ones(2), rng).draw()[1] > 0.5 for m in masks[::2]]
    table.row("assess", partial(sp.adapters.assess, masks[1], prior), masks[1])
    write_folder("masks", [masks[index % DIFFERENT] for index in range(MASKS)])
    line = "-m shapeprior score p masks -o scores.csv --report quality.html"
    job = partial(python, *line.split())
    table.row("shapeprior score --report", job, count=MASKS, once=True, held=children_bytes)
