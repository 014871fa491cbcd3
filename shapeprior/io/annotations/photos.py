"""Find the photo of an annotation file that does not state its image's size."""

from pathlib import Path

from ..errors import Refusal
from ..pictures import PILLOW_SUFFIXES, TIFF_SUFFIXES, upright_size
from .shapes import Size


def size_of_photo(annotation: Path) -> Size:
    """Look beside the file, and in the ``images`` twin of a ``labels`` folder, as YOLO does."""
    folder = annotation.absolute().parent
    before, labels, after = f"{folder.as_posix()}/".rpartition("/labels/")
    for place in (folder, Path(f"{before}/images/{after}")) if labels else (folder,):
        for suffix in sorted(PILLOW_SUFFIXES | TIFF_SUFFIXES):
            for spelling in (suffix, suffix.upper()):
                if (photo := place / f"{annotation.stem}{spelling}").is_file():
                    return upright_size(photo)
    raise Refusal("states no image size and has no photo beside it; pass size= (rows, columns)")
