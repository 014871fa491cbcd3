"""Choose a file's decoder."""

from pathlib import Path

from .arrays import NUMPY_SUFFIXES, decode_npy, decode_npz
from .errors import Refusal
from .folders import suffix_of
from .pictures import PILLOW_SUFFIXES, decode_picture
from .raster import Raster, Spacing
from .tiff import TIFF_SUFFIXES, decode_tiff, tiff_space
from .volumes import (
    NIFTI_SUFFIXES,
    NRRD_SUFFIXES,
    VOLUME_SUFFIXES,
    decode_nifti,
    decode_nrrd,
    volume_space,
)

RASTER_SUFFIXES = PILLOW_SUFFIXES | TIFF_SUFFIXES | VOLUME_SUFFIXES | NUMPY_SUFFIXES


def decode(path: Path, key: str | None = None) -> Raster:
    """Decode a picture, a volume or an array; `key` names the array in an .npz."""
    if (suffix := suffix_of(path)) in PILLOW_SUFFIXES:
        return decode_picture(path)
    _require_raster(path)
    if suffix in TIFF_SUFFIXES:
        return decode_tiff(path)
    if suffix in NIFTI_SUFFIXES:
        return decode_nifti(path)
    if suffix in NRRD_SUFFIXES:
        return decode_nrrd(path)
    return decode_npz(path, key) if suffix == ".npz" else decode_npy(path)


def stated_spacing(path: Path) -> Spacing | None:
    """Return the spacing that `decode` would, from the header alone."""
    _require_raster(path)
    if suffix_of(path) in TIFF_SUFFIXES:
        return tiff_space(path).spacing
    return volume_space(path).spacing if suffix_of(path) in VOLUME_SUFFIXES else None


def _require_raster(path: Path) -> None:
    if path.is_dir():
        raise Refusal("is a folder; give one of its files")
    path.stat()  # a missing file is an OSError, whatever its extension or its decoder's habit
    if suffix_of(path) not in RASTER_SUFFIXES:
        raise Refusal("is of no known image type; convert it to PNG, TIFF, NIfTI, NRRD or .npy")
