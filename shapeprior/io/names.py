"""Find what a table says about a file, however the table spells the file's name."""

from collections.abc import Iterable

from .annotations import ANNOTATION_SUFFIXES
from .decoding import RASTER_SUFFIXES
from .folders import bare, folded, split_name

READABLE_SUFFIXES = RASTER_SUFFIXES | ANNOTATION_SUFFIXES


class Names:
    """A name matches without its folder, and else without its extension and case too."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = {}
        for name in names:
            self._by_stem.setdefault(folded(image_stem(name)), []).append(name)

    def like(self, name: str) -> list[str]:
        """Return the best matches of `name`: none, one, or several if it is ambiguous."""
        found = self._by_stem.get(folded(image_stem(name)), [])
        if len(found) < 2:
            return found
        return [other for other in found if bare(other) == bare(name)] or found


def image_stem(name: str) -> str:
    """Return ``a`` for ``photos/a.jpg``, and for its objects ``a.jpg#1`` and ``a.jpg#2``."""
    image, _, number = (name := bare(name)).rpartition("#")
    stem, suffix = split_name(image if image and number.isdecimal() else name)
    return stem if suffix in READABLE_SUFFIXES else stem + suffix
