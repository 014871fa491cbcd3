"""Find what a table says about a file, however the table spells the file's name."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from .annotations import ANNOTATION_SUFFIXES
from .decoding import RASTER_SUFFIXES
from .folders import stem_of, suffix_of


class Names:
    """A name matches without its folder, and else without its extension and case too."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = {}
        for name in names:
            self._by_stem.setdefault(_stem(name), []).append(name)

    def like(self, name: str) -> list[str]:
        """Return the best matches of `name`: none, one, or several if it is ambiguous."""
        found = self._by_stem.get(_stem(name), [])
        return [other for other in found if _bare(other) == _bare(name)] or found


def folded(text: str) -> str:
    """Return one spelling of a typed word, whatever its case, accent encoding or end marks."""
    return unicodedata.normalize("NFKC", text).casefold().strip(" .,;:")


def _bare(name: str) -> str:
    return PureWindowsPath(name).name


def _stem(name: str) -> str:
    """The objects of an image, ``a.jpg#1`` and ``a.jpg#2``, share its stem."""
    image, _, number = _bare(name).rpartition("#")
    file = Path(image if image and number.isdecimal() else _bare(name))
    has_extension = suffix_of(file) in RASTER_SUFFIXES | ANNOTATION_SUFFIXES
    return folded(stem_of(file) if has_extension else file.name)
