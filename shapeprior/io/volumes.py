"""NIfTI and NRRD: read into one orientation, and written back into the file's own.

In memory the three axes run towards the patient's right, front and head (RAS).
"""

import bz2
import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Refusal
from .folders import suffix_of
from .limits import check_size
from .raster import Raster, Segment, Spacing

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
_UNTURNED = np.array([[0, 1], [1, 1], [2, 1]])  # in nibabel's notation: each axis and its sign


def decode_nifti(path: Path) -> Raster:
    """Decode a NIfTI file."""
    image, shape, axes = _open_nifti(path)
    pixels = _in_c_order(np.asarray(image.dataobj).reshape(shape))
    return Raster(_to_ras(pixels, axes), spacing=_spacing(axes, len(shape)))


def decode_nrrd(path: Path) -> Raster:
    """Decode an NRRD file, with the segments and layers that 3D Slicer puts in it."""
    import nrrd

    _, shape, axes = _open_nrrd(path)
    _check_unpacked_size(path)
    stored, header = nrrd.read(str(path))
    layers = [_to_ras(_in_c_order(layer), axes) for layer in stored.reshape(-1, *shape)]
    segments = _segments(header, layers)
    if len(layers) > 1 and not segments:
        raise Refusal(f"holds {len(layers)} volumes; save them one to a file")
    return Raster(layers[0], spacing=_spacing(axes, len(shape)), segments=segments)


def volume_spacing(path: Path) -> Spacing:
    """Read a volume's spacing, and none of its voxels."""
    _, shape, axes = _open(path)
    return _spacing(axes, len(shape))


def window_in_memory(path: Path, ranges: Sequence[tuple[float, float]]) -> tuple[slice, ...]:
    """Turn a start and a stop along x, y and z, as viewers number a file's voxels, into slices."""
    if suffix_of(path) not in VOLUME_SUFFIXES:  # a stack of pictures, in which x runs fastest
        return tuple(slice(*ends) for ends in reversed(ranges))
    _, shape, axes = _open(path)
    turned = {
        axis: slice(start, stop) if sign > 0 else slice(length - stop, length - start)
        for (axis, sign), (start, stop), length in zip(
            _orientation(axes), ranges, shape, strict=True
        )
    }
    return tuple(turned[axis] for axis in sorted(turned))


def encode_nifti(path: Path, pixels: NDArray, like: Path | None, spacing: Spacing | None) -> None:
    """Write a NIfTI file, with the geometry of `like`, or else with `spacing`."""
    import nibabel

    if like is None:
        affine = np.diag([*(spacing or ()), 1, 1, 1, 1][:4])
        image = nibabel.Nifti1Image(pixels, affine, dtype=pixels.dtype)
    else:
        original, shape, axes = _open_nifti(like)
        stored = _from_ras(pixels, axes, shape).reshape(original.shape)
        image = type(original)(stored, original.affine, original.header, dtype=pixels.dtype)
        image.header["cal_min"] = image.header["cal_max"] = 0  # the scan's display range
    image.to_filename(path)


def encode_nrrd(path: Path, pixels: NDArray, like: Path | None, spacing: Spacing | None) -> None:
    """Write an NRRD file, with the geometry of `like`, or else with `spacing`."""
    import nrrd

    geometry = {"spacings": spacing} if spacing else {}
    if like is not None:
        header, shape, axes = _open_nrrd(like)
        pixels = _from_ras(pixels, axes, shape)
        shared = header.keys() & {"space", "space dimension", "space origin", "space units"}
        per_axis = header.keys() & {"space directions", "spacings"}
        geometry = {field: header[field] for field in shared}
        geometry |= {field: header[field][-len(shape) :] for field in per_axis}
    nrrd.write(str(path), pixels, geometry)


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


def _open(path: Path) -> tuple[Any, tuple[int, ...], NDArray]:
    return _open_nifti(path) if suffix_of(path) in NIFTI_SUFFIXES else _open_nrrd(path)


def _open_nifti(path: Path) -> tuple[Any, tuple[int, ...], NDArray]:
    """Return the lazy image, its shape in space, and the step of each axis as a column."""
    import nibabel

    image: Any = nibabel.load(path, mmap=False)
    check_size(image.shape)
    if any(length > 1 for length in image.shape[3:]):
        raise Refusal(f"holds several volumes, {image.shape}; save them one to a file")
    return image, image.shape[:3], image.affine[:3, :3]


def _open_nrrd(path: Path) -> tuple[dict, tuple[int, ...], NDArray]:
    """Return the header, the shape in space, and the step of each axis as a column."""
    import nrrd

    header = nrrd.read_header(str(path))
    if header.keys() & {"data file", "datafile"}:
        raise Refusal("keeps its voxels in another file; save it as a single .nrrd")
    check_size(header["sizes"].tolist())
    shape = tuple(header["sizes"][-3:].tolist())
    if "space directions" not in header:
        return header, shape, np.diag(header.get("spacings", np.ones(3))[-3:])
    axes = np.array(header["space directions"][-3:]).T
    space = header.get("space", "RAS").upper()
    towards = "".join(word[0] for word in space.split("-")) if "-" in space else space
    signs = {"LPS": (-1, -1, 1), "LAS": (-1, 1, 1)}.get(towards, (1, 1, 1))
    return header, shape, np.diag(signs[: len(axes)]) @ axes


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


def _segments(header: dict, layers: list[NDArray]) -> tuple[Segment, ...]:
    segments: list[Segment] = []
    while (name := header.get(f"Segment{(index := len(segments))}_Name")) is not None:
        # Before Slicer 4.11, each segment had a layer to itself and neither field.
        layer = layers[int(header.get(f"Segment{index}_Layer", index))]
        value = int(header.get(f"Segment{index}_LabelValue") or layer.max() or 1)
        segments.append(Segment(name, layer, value))
    return tuple(segments)


def _orientation(axes: NDArray) -> NDArray:
    from nibabel import affines, orientations

    if not (np.isfinite(axes).all() and np.linalg.matrix_rank(axes) == 3):
        raise Refusal("has axes that do not span space; repair its affine or space directions")
    return orientations.io_orientation(affines.from_matvec(axes))


def _spacing(axes: NDArray, ndim: int) -> Spacing:
    steps = np.linalg.norm(axes, axis=0)[:ndim]
    return tuple((steps[_orientation(axes)[:, 0].argsort()] if ndim == 3 else steps).tolist())


def _to_ras(stored: NDArray, axes: NDArray) -> NDArray:
    from nibabel.orientations import apply_orientation

    return apply_orientation(stored, _orientation(axes)) if stored.ndim == 3 else stored


def _from_ras(pixels: NDArray, axes: NDArray, stored_shape: tuple[int, ...]) -> NDArray:
    from nibabel.orientations import apply_orientation, ornt_transform

    expected = _to_ras(np.broadcast_to(False, stored_shape), axes).shape
    if pixels.shape != expected:
        raise Refusal(f"has size {expected}, so like= cannot fit an array of size {pixels.shape}")
    if pixels.ndim != 3:
        return pixels
    return apply_orientation(pixels, ornt_transform(_UNTURNED, _orientation(axes)))
