"""Decode and encode NumPy's .npy and .npz."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from numpy.lib import format as npy

from ..inputs import squeezed
from ..keywords import keyword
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
            raise Refusal(f"holds the arrays {listing(keys)}; choose one with {keyword('key')}")
        with archive.open(f"{key}.npy") as stream:
            return replace(_decode(stream), key=key)


def encode_npy(path: Path, raster: Raster) -> None:
    """Write a single array."""
    path.write_bytes(_encoded(raster))


def encode_npz(path: Path, raster: Raster, like: Path | None) -> None:
    """Write an array under its key, beside the other arrays of the file that it came from."""
    own = f"{raster.key or 'arr_0'}.npy"
    with ZipFile(path, "w") as archive:
        if like is None or raster.key is None:
            archive.writestr(ZipInfo(own), _encoded(raster), ZIP_DEFLATED)
            return
        with ZipFile(like) as source:
            for name in source.namelist():
                data = _encoded(raster) if name == own else source.read(name)
                archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)


def _encoded(raster: Raster) -> memoryview:
    """In memory, since NumPy does not always notice that a disk is full."""
    stream = BytesIO()
    npy.write_array(stream, raster.pixels.reshape(raster.stored_shape or raster.pixels.shape))
    return stream.getbuffer()


def _decode(stream: IO[bytes]) -> Raster:
    is_version_1 = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.kind not in "biuf":
        raise Refusal(f"holds {dtype} values; save a plain array of numbers")
    check_size(shape)
    stream.seek(0)
    pixels = npy.read_array(stream, allow_pickle=False)
    return Raster(squeezed(pixels), stored_shape=shape)
