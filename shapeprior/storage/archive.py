"""The model file's container: a zip of `.npy` arrays and a JSON header. Nothing is executed."""

import io
import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..io.atomic import atomic_path

FORMAT = "shapeprior"
VERSION = 2
HEADER = "header.json"
MAX_BYTES = 1 << 30
"""After unpacking. Trained priors take a few megabytes."""
MAX_HEADER_BYTES = 1 << 24
MAX_MEMBERS = 4096
PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile unpacks the others without bound


class ModelFileError(ValueError):
    """A file is no shape prior, is damaged, or comes from a newer release."""


def write(path: str | PathLike[str], header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write atomically. Members carry no date, so that equal priors give equal files."""
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        header = {"format": FORMAT, "version": VERSION, **header}
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            if array.dtype == np.uint8:  # floats hardly shrink
                entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w") as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)
        if excess := _excess(archive):
            raise ModelFileError(
                f"{path} would have {excess}; use a coarser grid or a smaller model"
            )


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """The header and the arrays. What goes wrong while they are used counts as damage too.

    Sizes are checked before anything is allocated.
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = _read_header(archive)
                names = {name for name in archive.namelist() if name.endswith(".npy")}
                yield header, {name[:-4]: _as_array(_read(archive, name)) for name in sorted(names)}
        except ModelFileError as error:
            raise ModelFileError(f"{path} {error}") from None
        except MemoryError:
            raise ModelFileError(f"{path} does not fit in memory; free some") from None
        except DAMAGE as error:
            raise ModelFileError(
                f"{path} is not a shape prior, or is damaged; make one with `shapeprior train`"
            ) from error


# What zipfile, json and NumPy raise on bytes that are not what they claim to be.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,
)


def _excess(archive: zipfile.ZipFile) -> str | None:
    """The limit that the archive's directory breaks, if any."""
    members = archive.infolist()
    for what, amount, limit in (
        ("bytes when unpacked", sum(member.file_size for member in members), MAX_BYTES),
        ("bytes of header", archive.getinfo(HEADER).file_size, MAX_HEADER_BYTES),
        ("members", len(members), MAX_MEMBERS),
    ):
        if amount > limit:
            return f"{amount:,} {what}, over the limit of {limit:,}"
    return None


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unlike `ZipFile.read`, this unpacks no more than the directory states."""
    member = archive.getinfo(name)
    if member.compress_type not in PACKINGS:
        raise ValueError("an unknown compression")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _read_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    if excess := _excess(archive):
        raise ModelFileError(f"has {excess}")
    header = json.loads(_read(archive, HEADER))
    if header["format"] != FORMAT:
        raise ValueError("another format")
    if header["version"] > VERSION:
        raise ModelFileError(
            f"has format version {header['version']}, and this release reads up to {VERSION}; "
            "upgrade shapeprior"
        )
    return header


def _as_array(data: bytes) -> np.ndarray:
    """Unlike `np.load`, this never allocates what a header merely claims."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    array = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
    if dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError("not an array of finite numbers")
    native = dtype.newbyteorder("=")
    return array.reshape(shape, order="F" if fortran else "C").astype(native, order="C")
