"""The caller's answers to what a file leaves open."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import Refusal

Label = int | str
Labels = Label | Sequence[Label]

_LISTED = 12  # labels fit on a line of a message


@dataclass(frozen=True)
class Options:
    """The options of `read_masks`. Labels are in lists, as they were typed."""

    labels: bool | None = None
    label: list[Label] | None = None
    void: list[Label] | None = None
    invert: bool | None = None
    threshold: float | None = None
    size: tuple[int, int] | None = None
    key: str | None = None
    instances: bool = False
    keep_empty: bool = False

    def __post_init__(self) -> None:
        if self.size is not None and (np.shape(self.size) != (2,) or min(self.size) < 1):
            raise ValueError(f"size must be (rows, columns), not {self.size}")

    @classmethod
    def of(cls, label: Labels | None = None, void: Labels | None = None, **rest: Any) -> "Options":
        """Take the arguments of `read_masks`."""
        return cls(label=label_list(label), void=label_list(void), **rest)

    @property
    def settles_labels(self) -> bool:
        """Whether the caller has said what the labels mean."""
        return bool(self.labels or self.label or self.instances or self.void is not None)


def canonical(label: Label) -> Label:
    """Return the number that ``"5"`` or ``"#ff0000"`` spells; any other name stays a name."""
    if not isinstance(label, str):
        return int(label)
    if re.fullmatch(r"#[0-9a-fA-F]{6}", label):
        return int(label[1:], 16)
    return int(label) if re.fullmatch(r"-?\d+", label) else label


def spelled(id_: int, is_colour: bool) -> Label:
    """Return an id as a user would type it."""
    return f"#{id_:06x}" if is_colour else id_


def label_list(labels: Labels | None) -> list[Label] | None:
    """Return one label or several as a list."""
    if labels is None:
        return None
    return [n if isinstance(n, str) else int(n) for n in np.array(labels, dtype=object).ravel()]


def no_such_label(wanted: Iterable[Label], present: Collection[Label]) -> Refusal:
    """Return the error for a `label=` that matches nothing."""
    return Refusal(f"has no label {' or '.join(map(str, wanted))}; it has {listing(present)}")


def listing(labels: Collection[Label]) -> str:
    """Spell the first few labels for a message."""
    shown = ", ".join(map(str, list(labels)[:_LISTED]))
    return f"{shown}, ... ({len(labels)} in all)" if len(labels) > _LISTED else shown or "none"
