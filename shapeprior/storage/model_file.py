"""What the model file holds. docs/model-file.md describes the format."""

from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from ..geometry.pose import Frame, as_floats
from ..models import model_class
from ..registration.fitting import Fitter
from ..registration.gallery import Gallery
from ..registration.pose_space import PoseSpace
from . import archive
from .record import Record, UsualPlace


def save(path: str | PathLike[str], fitter: Fitter, record: Record) -> None:
    settings, arrays = fitter.model.to_arrays()
    header = {
        "model": {"name": fitter.model.name, "settings": settings},
        "frame": asdict(fitter.frame),
        "space": fitter.space and asdict(fitter.space),
        "gallery": {"suspects": fitter.gallery.suspects},
        "record": asdict(record),
    }
    members = {f"model/{name}": array for name, array in arrays.items()}
    if fitter.gallery.parts is not None:
        members["gallery_parts"] = fitter.gallery.parts
    archive.write(path, header, {"gallery": fitter.gallery.shapes, **members})


def load(path: str | PathLike[str]) -> tuple[Fitter, Record]:
    with archive.reading(path) as (header, arrays):
        fitter = _fitter(header, arrays)
        return fitter, _record(header["record"], len(fitter.frame.grid))


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("the parts do not fit together")


def _vector(values: Any, length: int) -> tuple[float, ...]:
    vector = np.array(values, float)
    _require(vector.shape == (length,) and np.isfinite(vector).all())
    return as_floats(vector)


def _fitter(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Fitter:
    try:
        kind = model_class(str(header["model"]["name"]))
    except ValueError as error:
        raise archive.ModelFileError(f"needs a model that is not imported: {error}") from None
    prefix = "model/"
    learned = {
        name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)
    }
    model = kind.from_arrays(header["model"]["settings"], learned)
    grid, ndim = model.grid, len(model.grid)
    frame = Frame(
        grid, _vector(header["frame"]["cell"], ndim), _vector(header["frame"]["origin"], ndim)
    )
    _require(ndim in (2, 3) and list(grid) == header["frame"]["grid"] and min(frame.cell) > 0)
    space = None if header["space"] is None else PoseSpace(**header["space"])
    _require(space is None or (0 <= space.max_angle <= 180 and 0 <= space.mirror_share <= 1))
    _require(space is None or isinstance(space.free_scale, bool))
    _require(1e-12 < min(frame.cell) <= max(frame.cell) < 1e4 * min(frame.cell) < 1e16)
    _require((np.abs(frame.origin) <= 4 * max(grid) * np.array(frame.cell)).all())
    suspects = tuple(map(int, header["gallery"]["suspects"]))
    gallery = Gallery(arrays["gallery"], suspects, arrays.get("gallery_parts"))
    for maps in (gallery.shapes, *(() if gallery.parts is None else [gallery.parts])):
        _require(maps.dtype == np.uint8 and maps.shape == (len(gallery.shapes), *grid))
    _require(gallery.usable.size)
    return Fitter(model, frame, space, gallery)


def _record(fields: dict[str, Any], ndim: int) -> Record:
    usual = fields["usual"]
    _require(int(fields["shapes"]) > 0)
    return Record(
        int(fields["shapes"]),
        bool(fields["needs_spacing"]),
        tuple(_vector(scores, 2) for scores in fields["held_out"]),
        None
        if usual is None
        else UsualPlace(_vector(usual["center"], ndim), float(usual["scale"])),
        tuple(map(int, fields["labels"])),
        tuple(map(int, fields["suspects"])),
        _vector(fields["trust"], len(fields["trust"])),
    )
