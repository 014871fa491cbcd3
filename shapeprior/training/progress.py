"""The bar that long jobs show."""

from typing import Any

from tqdm import tqdm

LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


def progress_bar(task: str, shown: bool | None, total: float = 1.0) -> "tqdm[Any]":
    """If `shown` is None, it shows only on a terminal."""
    hidden = None if shown is None else not shown
    return tqdm(total=total, desc=task, disable=hidden, leave=False, bar_format=LAYOUT)
