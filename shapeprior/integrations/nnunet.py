"""The folder that nnU-Net (version 2) writes its predictions to."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..geometry.orientation import Orientation
from ..io.arrays import decode_npz
from ..io.errors import blaming
from ..io.folders import list_files
from ..io.forms import Form

AGREEMENT = 0.99  # of the object's pixels: ties and half precision may change the rest


@dataclass(frozen=True)
class Results:
    """Label files, with a `dataset.json` and perhaps an `.npz` of probabilities for each."""

    folder: Path
    ending: str
    ids: dict[str, int]
    """By name. Regions, which overlap, have none."""

    @classmethod
    def at(cls, path: Path) -> "Results | None":
        """Those in a folder, or around one of their label files; None for anything else."""
        folder = path if path.is_dir() else path.parent
        file = folder / "dataset.json"
        if not file.is_file() and folder.absolute().name == "validation":  # of one fold
            file = folder.absolute().parent.parent / file.name
        try:
            fields = json.loads(file.read_bytes())
            ending, labels = str(fields["file_ending"]), fields["labels"].items()
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None  # other tools use that name too
        ids = {name: int(id_) for name, id_ in labels if str(id_).isdecimal() and int(id_)}
        return cls(folder, ending, ids) if path.is_dir() or path.name.endswith(ending) else None

    @property
    def names(self) -> dict[int, str]:
        return {id_: name for name, id_ in self.ids.items()}

    def cases(self) -> list[Path]:
        """The label files."""
        if found := [path for path in list_files(self.folder) if path.name.endswith(self.ending)]:
            return found
        raise ValueError(f"{self.folder} has nnU-Net's dataset.json, but no {self.ending} file")

    def image_name(self, case: Path) -> str:
        """Of a case's first channel."""
        return f"{case.name.removesuffix(self.ending)}_0000{self.ending}"

    def probabilities(self, form: Form) -> np.ndarray | None:
        """``(classes, ...)`` of a label file that has been read, in its axes.

        None if there are none, or if the labels are not their argmax, as after post-processing.
        """
        assert form.path and form.raster and form.meaning
        path = form.path.with_name(f"{form.path.name.removesuffix(self.ending)}.npz")
        if not path.is_file():
            return None
        with blaming(path):
            stored = decode_npz(path, "probabilities").pixels
        ids = form.meaning.ids
        for classes in _orders(stored, form.raster.space.stored_orientation):
            if classes.shape[1:] == ids.shape:
                differing = np.count_nonzero(classes.argmax(0) != ids)
                if differing <= (1 - AGREEMENT) * np.count_nonzero(ids):
                    return classes
        return None


def _orders(stored: np.ndarray, orientation: str | None) -> Iterator[np.ndarray]:
    """nnU-Net's readers reverse a volume's axes; one of them turns it to RAS first."""
    reversed_ = np.moveaxis(stored.T, -1, 0)
    if orientation and stored.ndim == 4:
        yield Orientation(orientation).to_canonical(reversed_)
    yield from (stored, reversed_)
