"""Pictures that commands write."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..io.atomic import atomic_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figure(figure: Figure, path: Path) -> None:
    """Write atomically, in the format that the extension names."""
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:] or "png")
