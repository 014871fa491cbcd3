"""Choose a file's decoder."""

from pathlib import Path

from .arrays import NUMPY_SUFFIXES, decode_npy, decode_npz
from .errors import Refusal
from .folders import suffix_of
from .pictures import PILLOW_SUFFIXES, TIFF_SUFFIXES, decode_picture, decode_tiff
from .raster import Raster
from .volumes import NIFTI_SUFFIXES, NRRD_SUFFIXES, decode_nifti, decode_nrrd

RASTER_SUFFIXES = PILLOW_SUFFIXES | TIFF_SUFFIXES | NIFTI_SUFFIXES | NRRD_SUFFIXES | NUMPY_SUFFIXES


def decode(path: Path, key: str | None = None) -> Raster:
    """Decode a picture, a volume or an array; `key` names the array in an .npz."""
    suffix = suffix_of(path)
    if suffix in PILLOW_SUFFIXES:
        return decode_picture(path)
    if path.is_dir():
        raise Refusal("is a folder; give one of its files")
    path.stat()  # a missing file is an OSError, whatever its extension or its decoder's habit
    if suffix in TIFF_SUFFIXES:
        return decode_tiff(path)
    if suffix in NIFTI_SUFFIXES:
        return decode_nifti(path)
    if suffix in NRRD_SUFFIXES:
        return decode_nrrd(path)
    if suffix in NUMPY_SUFFIXES:
        return decode_npz(path, key) if suffix == ".npz" else decode_npy(path)
    raise Refusal("is of no known image type; convert it to PNG, TIFF, NIfTI, NRRD or .npy")
