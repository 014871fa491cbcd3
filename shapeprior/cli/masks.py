"""Mask files, read as a given prior takes them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import shapeprior as sp

from ..io.errors import FileError

if TYPE_CHECKING:
    import numpy as np


class Mask(NamedTuple):
    """Bool pixels, or labels for a prior that learned from label maps."""

    name: str
    pixels: np.ndarray
    known: np.ndarray | None
    spacing: tuple[float, ...] | None


def masks_in(path: Path, prior: sp.Prior, reading: dict[str, Any]) -> list[Mask]:
    """Each mask of a file, empty ones too. `reading` is what `options.reading` gathers."""
    stack = False if prior.ndim == 3 else None
    found = sp.read_masks(path, stack=stack, keep_empty=True, **reading)
    if found[0].ndim != prior.ndim:
        raise FileError(path, f"is {found[0].ndim}-D, but the prior is {prior.ndim}-D")
    if found[0].dtype != bool and not prior.record.labels:
        raise FileError(
            path, "has several labels, and the prior none; pick with label=, or use labels=False"
        )
    parts = () if reading.get("labels") is False else prior.record.labels
    maps = [  # a file that holds only one of the prior's parts is still a label map
        mask * id_ if mask.dtype == bool and id_ in parts and not name else mask
        for mask, id_, name in zip(found, found.ids, found.classes, strict=True)
    ]
    nothing = [None] * len(found)
    columns = found.names, maps, found.known or nothing, found.spacing or nothing
    return [Mask(*row) for row in zip(*columns, strict=True)]


def mask_in(path: Path, prior: sp.Prior, reading: dict[str, Any]) -> Mask:
    """The one mask of a file."""
    first, *others = masks_in(path, prior, reading)
    if others:
        raise FileError(path, f"holds {1 + len(others)} masks; save one to a file, or use label=")
    return first


def shape_to_write(result: Any, prior: sp.Prior) -> np.ndarray:
    """Of a fit or a segmentation: its labels if the prior has parts, and else its mask."""
    return result.labels if prior.labels else result.mask


def groups_of(pattern: str, names: list[str]) -> list[str]:
    """What `--groups` finds in each name: the pattern's first group, or else its whole match."""
    try:
        found = [re.search(pattern, name) for name in names]
    except re.error as error:
        raise click.BadParameter(str(error), param_hint="--groups") from error
    if None in found:
        raise ValueError(f"--groups finds nothing in the name {names[found.index(None)]}")
    return [match[min(match.re.groups, 1)] for match in found if match]
