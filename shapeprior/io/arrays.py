"""Decode NumPy's .npy and .npz."""

from pathlib import Path
from typing import IO
from zipfile import ZipFile

from numpy.lib import format as npy

from .errors import Refusal
from .limits import check_size
from .options import listing
from .raster import Raster

NUMPY_SUFFIXES = {".npy", ".npz"}


def decode_npy(path: Path) -> Raster:
    """Decode a single array."""
    with path.open("rb") as stream:
        return _decode(stream)


def decode_npz(path: Path, key: str | None) -> Raster:
    """Decode the array called `key`, or the only one."""
    with ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
        if key is None and len(keys) == 1:
            key = keys[0]
        if key not in keys:
            raise Refusal(f"holds the arrays {listing(keys)}; choose one with key=")
        with archive.open(f"{key}.npy") as stream:
            return _decode(stream)


def _decode(stream: IO[bytes]) -> Raster:
    is_version_1 = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.kind not in "biuf":
        raise Refusal(f"holds {dtype} values; save a plain array of numbers")
    check_size(shape)
    stream.seek(0)
    pixels = npy.read_array(stream, allow_pickle=False)
    return Raster(pixels[..., 0] if pixels.ndim > 2 and shape[-1] == 1 else pixels)
