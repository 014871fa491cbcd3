"""NIfTI and NRRD: read into one orientation, and written back into the file's own.

In memory the three axes run towards the patient's right, front and head (RAS).
"""

import bz2
import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..geometry import windows
from ..geometry.orientation import Orientation
from ..inputs import kept_axes
from .errors import Refusal
from .folders import suffix_of
from .limits import check_size
from .raster import Raster, Segment, Space, Spacing
from .units import MILLIMETRE, converted

NIFTI_SUFFIXES = {".nii", ".nii.gz"}
NRRD_SUFFIXES = {".nrrd"}
VOLUME_SUFFIXES = NIFTI_SUFFIXES | NRRD_SUFFIXES

_UNPACKERS: dict[str, Any] = {
    "gzip": gzip.open,
    "gz": gzip.open,
    "bzip2": bz2.open,
    "bz2": bz2.open,
}
_WIDEST_VOXEL = 8  # bytes
_NIFTI_UNITS = {1: "m", 3: "um"}  # by the code in the low bits of xyzt_units; the rest mean mm


@dataclass(frozen=True)
class _Grid:
    """The axes that a header lays out in space, without those of length one."""

    shape: tuple[int, ...]
    steps: NDArray  # a column for each axis, in millimetres
    is_oriented: bool = True  # whether the header says where the patient's right is

    @classmethod
    def of(cls, shape: Sequence[int], steps: NDArray, is_oriented: bool = True) -> "_Grid":
        kept = kept_axes(shape)
        return cls(tuple(shape[axis] for axis in kept), steps[:, kept], is_oriented)

    @property
    def turn(self) -> Orientation | None:
        """None for a slice, which keeps its stored order."""
        if len(self.shape) != 3:
            return None
        affine = np.eye(4)
        affine[:3, :3] = self.steps
        try:
            return Orientation.of(affine)
        except ValueError:
            raise Refusal(
                "has axes that do not span space; repair its affine or space directions"
            ) from None

    @property
    def space(self) -> Space:
        spacing = tuple(np.linalg.norm(self.steps, axis=0).tolist())
        if (turn := self.turn) is None:
            return Space(spacing, MILLIMETRE)
        return Space(turn.reordered(spacing), MILLIMETRE, turn.code if self.is_oriented else None)

    def in_memory(self, stored: NDArray) -> NDArray:
        pixels = _in_c_order(stored.reshape(self.shape))
        return turn.to_canonical(pixels) if (turn := self.turn) else pixels

    def as_stored(self, pixels: NDArray) -> NDArray:
        turn = self.turn
        if pixels.shape != (expected := turn.reordered(self.shape) if turn else self.shape):
            raise Refusal(f"has size {expected}, so like= cannot fit one of size {pixels.shape}")
        return turn.from_canonical(pixels) if turn else pixels


def decode_nifti(path: Path) -> Raster:
    """Decode a NIfTI file."""
    image, grid = _open_nifti(path)
    return Raster(grid.in_memory(np.asarray(image.dataobj)), space=grid.space)


def decode_nrrd(path: Path) -> Raster:
    """Decode an NRRD file, with the segments and layers that 3D Slicer puts in it."""
    import nrrd

    header, grid = _open_nrrd(path)
    _check_unpacked_size(path)
    axes = _spatial_axes(header)
    stored = np.moveaxis(nrrd.read(str(path))[0], axes, range(-len(axes), 0))
    layers = tuple(map(grid.in_memory, stored.reshape(-1, *grid.shape)))
    segments = _segments(header, layers)
    if len(layers) > 1 and not segments:
        raise Refusal(f"holds {len(layers)} volumes; save them one to a file")
    return Raster(
        layers[0],
        space=grid.space,
        layers=layers if segments else (),
        segments=segments,
        style=header,
    )


def volume_space(path: Path) -> Space:
    """Read a volume's spacing, and none of its voxels."""
    return _grid(path).space


def window_in_memory(path: Path, ranges: Sequence[tuple[float, float]]) -> tuple[slice, ...]:
    """Turn a start and a stop along x, y and perhaps z, as viewers number them, into slices."""
    window = tuple(slice(*ends) for ends in ranges)
    if suffix_of(path) not in VOLUME_SUFFIXES:  # pictures, in which x runs fastest
        return window[::-1]
    if len((grid := _grid(path)).shape) != len(ranges):
        raise Refusal(f"is {len(grid.shape)}-D, but the box is {len(ranges)}-D")
    return turn.window(window, grid.shape) if (turn := grid.turn) else window


def encode_nifti(path: Path, raster: Raster, like: Path | None, spacing: Spacing | None) -> None:
    """Write a NIfTI file, with the geometry of `like`, or else with `spacing`."""
    import nibabel

    pixels = raster.pixels
    if like is None:
        affine = np.diag([*(spacing or ()), 1, 1, 1, 1][:4])
        image = nibabel.Nifti1Image(pixels, affine, dtype=pixels.dtype)
    else:
        original, grid = _open_nifti(like)
        stored = grid.as_stored(pixels).reshape(original.shape)
        image = type(original)(stored, original.affine, original.header, dtype=pixels.dtype)
        image.header["cal_min"] = image.header["cal_max"] = 0  # the scan's display range
    image.to_filename(path)


def encode_nrrd(path: Path, raster: Raster, like: Path | None, spacing: Spacing | None) -> None:
    """Write an NRRD file, with the geometry of `like`, or else with `spacing`.

    A raster that came from `like` gets its whole header back, and so Slicer's segments.
    """
    import nrrd

    if like is None:
        nrrd.write(str(path), raster.pixels, {"spacings": spacing} if spacing else {})
        return
    header, grid = _open_nrrd(like)
    axes = _spatial_axes(header)
    shape = header["sizes"][axes]
    layers = [grid.as_stored(layer).reshape(shape) for layer in raster.layers or [raster.pixels]]
    if raster.style:
        fields = {name: value for name, value in header.items() if not name.endswith("skip")}
        for index, segment in enumerate(raster.segments):  # Slicer crops a segment to its extent
            if box := windows.bounds(layers[segment.layer] == segment.value):
                fields[f"Segment{index}_Extent"] = " ".join(f"{s.start} {s.stop - 1}" for s in box)
        nrrd.write(str(path), np.stack(layers).reshape(header["sizes"]), fields)
        return
    shared = header.keys() & {"space", "space dimension", "space origin", "space units"}
    per_axis = header.keys() & {"space directions", "spacings", "units"}
    fields = {name: header[name] for name in shared}
    fields |= {name: np.array(header[name])[axes] for name in per_axis}
    nrrd.write(str(path), layers[0], fields)


def _in_c_order(stored: NDArray) -> NDArray:
    """Both formats are in Fortran's order. OpenCV transposes up to six times as fast as NumPy."""
    import cv2

    if stored.ndim != 3 or not stored.flags.f_contiguous:
        return stored
    result = np.empty(stored.shape, stored.dtype)
    source, target = (array[..., None].view(np.uint8) for array in (stored.T, result))
    for middle in range(stored.shape[1]):
        target[:, middle] = np.atleast_3d(cv2.transpose(source[:, middle]))
    return result


def _grid(path: Path) -> _Grid:
    return (_open_nifti if suffix_of(path) in NIFTI_SUFFIXES else _open_nrrd)(path)[1]


def _open_nifti(path: Path) -> tuple[Any, _Grid]:
    """Return the lazy image, and its grid."""
    import nibabel

    image: Any = nibabel.load(path, mmap=False)
    check_size(image.shape)
    if any(length > 1 for length in image.shape[3:]):
        raise Refusal(f"holds several volumes, {image.shape}; save them one to a file")
    unit = converted(1.0, _NIFTI_UNITS.get(int(image.header["xyzt_units"]) % 8), MILLIMETRE)
    return image, _Grid.of(image.shape[:3], unit * image.affine[:3, :3])


def _open_nrrd(path: Path) -> tuple[dict, _Grid]:
    """Return the header, and its grid."""
    import nrrd

    header = nrrd.read_header(str(path))
    if header.keys() & {"data file", "datafile"}:
        raise Refusal("keeps its voxels in another file; save it as a single .nrrd")
    check_size(sizes := header["sizes"].tolist())
    axes = _spatial_axes(header)
    if "space directions" in header:
        steps = np.array(header["space directions"])[axes].T
        space = header.get("space", "RAS").upper()
        towards = "".join(word[0] for word in space.split("-")) if "-" in space else space
        signs = {"LPS": (-1, -1, 1), "LAS": (-1, 1, 1)}.get(towards, (1, 1, 1))
        steps, units = np.diag(signs[: len(steps)]) @ steps, header.get("space units")
    else:
        steps = np.diag(header.get("spacings", np.ones(len(sizes)))[axes])
        units = "units" in header and [header["units"][axis] for axis in axes]
    if units:
        steps = np.diag([converted(1.0, unit, MILLIMETRE) for unit in units]) @ steps
    return header, _Grid.of([sizes[axis] for axis in axes], steps, "space" in header)


def _spatial_axes(header: dict) -> list[int]:
    """Any other axis counts layers, and has no direction."""
    if "space directions" not in header:
        return kept_axes(header["sizes"].tolist(), 3)[-3:]
    return np.flatnonzero(~np.isnan(header["space directions"]).all(1)).tolist()[-3:]


def _check_unpacked_size(path: Path) -> None:
    """Count the data's bytes without keeping them: pynrrd unpacks all before it compares."""
    import nrrd

    with path.open("rb") as file:
        header = nrrd.read_header(file)
        if header["encoding"] not in _UNPACKERS:
            return
        most = _WIDEST_VOXEL * int(header["sizes"].prod())
        with _UNPACKERS[header["encoding"]](file) as data:
            data.seek(most)
            if data.read(1):
                raise Refusal("unpacks to more voxels than its header states; export it again")


def _segments(header: dict, layers: Sequence[NDArray]) -> tuple[Segment, ...]:
    segments: list[Segment] = []
    while (name := header.get(f"Segment{(index := len(segments))}_Name")) is not None:
        # Before Slicer 4.11, each segment had a layer to itself and neither field.
        layer = int(header.get(f"Segment{index}_Layer", index if len(layers) > 1 else 0))
        value = int(header.get(f"Segment{index}_LabelValue") or layers[layer].max() or 1)
        segments.append(Segment(name, layer, value))
    return tuple(segments)
