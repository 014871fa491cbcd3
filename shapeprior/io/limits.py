"""Sizes beyond which a file is refused, before the memory for it is taken."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path

from ..keywords import keyword
from .errors import Refusal

MAX_PIXELS = 150_000_000  # the largest cameras; a little more, and Pillow refuses
MAX_VOXELS = 2**29  # a whole-body CT of 512 × 512 × 2048
MAX_LABELS = 65_535  # what a 16-bit instance map holds
MAX_ANNOTATION_BYTES = 2**29  # COCO's own training set is just below
MAX_DRAWN_PIXELS = 2**32  # 4 GiB of masks
MAX_COORDINATE = 2**20  # far beyond any image, and far below an overflow in drawing


def check_size(shape: Sequence[int]) -> None:
    """Refuse an image or volume that is empty or too large."""
    limit = MAX_PIXELS if len(shape) == 2 else MAX_VOXELS
    if min(shape, default=0) < 1:
        raise Refusal(f"has size {tuple(shape)}, which holds no pixels; export it again")
    if math.prod(map(int, shape)) > limit:
        raise Refusal(f"has size {tuple(shape)}, over the limit of {limit:,} pixels; shrink it")


def text_bytes(path: Path) -> bytes:
    """Return an annotation file or a table, unless it is too long to parse."""
    if path.stat().st_size > MAX_ANNOTATION_BYTES:
        raise Refusal(f"is over the limit of {MAX_ANNOTATION_BYTES:,} bytes; export it in parts")
    return path.read_bytes()


def check_label_count(labels: Collection) -> None:
    """Refuse more labels than any tool makes."""
    if len(labels) > MAX_LABELS:
        raise Refusal(
            f"has over {MAX_LABELS:,} labels; if it is no label map, pass {keyword('threshold')}"
        )
