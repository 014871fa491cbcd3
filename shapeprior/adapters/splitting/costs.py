"""The weights by which proposals are scored. `tools/fit_splitting.py` refits them."""

import json
from pathlib import Path
from typing import NamedTuple

TABLE = Path(__file__).with_suffix(".json")


class Costs(NamedTuple):
    """In nats, unless said otherwise."""

    least_spread: float
    """The least standard deviation of a measure: samples are more alike than real shapes."""
    size_spread: float
    """That of the size, until the image tells: samples all have the same size."""
    cut_off: float
    """How many times wider the spreads are for an object that the image's border cuts."""
    seam: float
    """For a compact object whose whole outline lies within the clump."""
    radius: float
    """Of a tube, as a share of an object's greatest: objects taper, and samples are too thick."""
    bending: float
    """For the root of a tube's squared curvature, summed along it in radii."""
    buried: float
    """For a tube that touches the outline nowhere."""
    neck: float
    """For a tube that thins to nothing and thickens again."""
    hidden_end: float
    """For each end of a tube that is no tip of the clump."""
    overlap: float
    """For one object's area that two tubes cover."""
    gap: float
    """For one object's area that no tube covers."""


COSTS = Costs(**json.loads(TABLE.read_text()))
