"""Pictures that commands write."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..io.atomic import atomic_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".jpg", ".pdf", ".svg")


def check_figure_name(path: Path | None) -> None:
    """Refuse a format before the work that the picture is to show."""
    if path and path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"cannot draw a picture as {path}; name it {', '.join(SUFFIXES)}")


def save_figure(figure: Figure, path: Path) -> None:
    """Write atomically, in the format that the extension names."""
    with atomic_path(path) as temporary:
        figure.savefig(temporary)
