"""Which files a command reads, and the names of those that it writes."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..io.atomic import atomic_path
from ..io.folders import list_files, stem_of, suffix_of
from .messages import counted, note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KEPT_SUFFIXES = {".png", ".tif", ".tiff", ".npy", ".npz", ".nii", ".nii.gz", ".nrrd"}
"""Formats that hold any mask. An input of another format gives a PNG."""


def inputs_in(source: Path, annotations: bool = False) -> list[Path]:
    """The file itself, or a folder's images and volumes, and its `annotations` if those count."""
    from ..io.annotations import ANNOTATION_SUFFIXES
    from ..io.decoding import RASTER_SUFFIXES
    from ..io.names import READABLE_SUFFIXES

    if not source.is_dir():
        return [source]
    files = list_files(source)
    drawn = {path for path in files if annotations and suffix_of(path) in ANNOTATION_SUFFIXES}
    photos = set(map(stem_of, drawn))
    others = [path for path in files if suffix_of(path) not in READABLE_SUFFIXES]
    if others:
        note(f"Passed over {counted(len(others), 'file')} of no known type, like {others[0].name}")
    found = [
        path
        for path in files
        if path in drawn or (suffix_of(path) in RASTER_SUFFIXES and stem_of(path) not in photos)
    ]
    if not found:
        raise ValueError(f"{source} holds no images (subfolders are not searched)")
    return found


def outputs_for(source: Path, files: list[Path], output: Path) -> list[Path]:
    """`output` for a single file; in a folder, each input's own name."""
    if not (source.is_dir() or output.is_dir()):
        return [output]
    require_own_folder(output, source)
    names = [f.name if suffix_of(f) in KEPT_SUFFIXES else f"{stem_of(f)}.png" for f in files]
    uses = Counter(name.casefold() for name in names)  # a.jpg beside a.png gives a.jpg.png
    return [
        output / (name if uses[name.casefold()] == 1 or name == file.name else f"{file.name}.png")
        for file, name in zip(files, names, strict=True)
    ]


def require_own_folder(output: Path, source: Path) -> None:
    """Refuse a folder for outputs that is a file, or that is the folder of the inputs."""
    if output.exists() and (not output.is_dir() or output.samefile(source)):
        raise ValueError(f"the outputs need a folder of their own, and {output} is not one")


def require_new(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse outputs that are each other, or an input, or a file in a folder of inputs."""
    given = [path for path in inputs if path is not None and path.exists()]
    read = {_identity(f) for path in given for f in (list_files(path) if path.is_dir() else [path])}
    written = set()
    for path in filter(None, outputs):
        if (identity := _identity(path)) in read:
            raise ValueError(f"{path} is an input, and would be overwritten; name another output")
        if identity in written:
            raise ValueError(f"two outputs would be written to {path}; give each its own name")
        written.add(identity)


def prepare(outputs: list[Path | None], inputs: Iterable[Path | None]) -> None:
    """Find out before a long job, not after it, that its files cannot be written."""
    require_new(outputs, inputs)
    for path in filter(None, outputs):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            raise IsADirectoryError(f"cannot write {path}: it is a folder; give a file name")
        if not os.access(path.parent, os.W_OK):
            raise PermissionError(f"cannot write {path}: its folder is read-only")


def save_figure(figure: Figure, path: Path) -> None:
    """Write atomically, in the format that the extension names."""
    with atomic_path(path) as temporary:
        figure.savefig(temporary)


def _identity(path: Path) -> object:
    """The same for all names of a file, through links and on disks that ignore case."""
    if path.exists() and (status := path.stat()).st_ino:
        return status.st_dev, status.st_ino
    return path.resolve()


class Partners:
    """A second input: one file for all, or a folder with a file named like each first input."""

    def __init__(self, path: Path) -> None:
        from ..io.names import Names

        self._path = path
        self._names = Names(file.name for file in inputs_in(path))

    def of(self, source: Path | str) -> Path:
        """The file that goes with `source`: of its name, or else of its name in another format."""
        if not self._path.is_dir():
            return self._path
        name = Path(source).name
        if len(found := self._names.like(name)) != 1:
            files = counted(len(found), "file")
            raise ValueError(f"{self._path} has {files} named like {name}, and needs one")
        return self._path / found[0]
