"""Write masks and images, whole or not at all."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from .arrays import NUMPY_SUFFIXES
from .atomic import atomic_path
from .errors import FileError, blaming
from .folders import StrPath, suffix_of
from .pictures import JPEG_SUFFIXES, PILLOW_SUFFIXES, TIFF_SUFFIXES, tiff_spacing
from .raster import Spacing
from .volumes import NIFTI_SUFFIXES, NRRD_SUFFIXES, VOLUME_SUFFIXES, encode_nifti, encode_nrrd

_JPEG_QUALITY = 95  # the most that Pillow advises: these pictures are measured, not only seen


def write_mask(
    path: StrPath, mask: ArrayLike, like: StrPath | None = None, spacing: Spacing | None = None
) -> None:
    """Write a mask or a label map, in the format that the extension names.

    Parameters
    ----------
    path : str or path-like
        Any type that `read_mask` reads as pixels, but for JPEG, which would blur the labels.
    mask : array_like
        Bool becomes 0 and 255 in a picture and 0 and 1 in a volume; integers are kept.
    like : str or path-like, optional
        The input that the mask belongs to. NIfTI and NRRD get back its orientation and affine,
        and TIFF its spacing.
    spacing : tuple of float, optional
        Without `like`, the pixel size that NIfTI, NRRD and TIFF state.
    """
    path, mask = Path(path), np.asarray(mask)
    if mask.dtype.kind not in "biu" or mask.ndim not in (2, 3) or not mask.size:
        raise ValueError(f"mask must be 2-D or 3-D bool or integers, not {mask.shape} {mask.dtype}")
    if suffix_of(path) in JPEG_SUFFIXES:
        raise FileError(path, "JPEG would blur the mask; name it .png")
    if mask.dtype != bool:
        smallest = np.min_scalar_type(mask.max()) if mask.min() >= 0 else np.int32
        mask = mask.astype(np.promote_types(smallest, np.min_scalar_type(mask.min())))
    _write(path, mask, like, spacing, is_colour=False)


def write_image(path: StrPath, image: ArrayLike, like: StrPath | None = None) -> None:
    """Write a photo, a probability map or a scan, in the format that the extension names.

    Parameters
    ----------
    path : str or path-like
    image : array_like
        Grey, or with a last axis of RGB or RGBA. Where the format has no floats, 0..1 becomes
        0..255.
    like : str or path-like, optional
        As in `write_mask`.
    """
    path, image = Path(path), np.asarray(image)
    if image.dtype.kind not in "biuf" or image.ndim < 2 or not image.size:
        raise ValueError(
            f"image must be numbers on 2 axes or more, not {image.shape} {image.dtype}"
        )
    if image.dtype.kind == "f" and suffix_of(path) in PILLOW_SUFFIXES:
        if not ((image >= 0) & (image <= 1)).all():
            raise FileError(path, "cannot hold floats outside 0..1; name it .tif or .npy")
        image = np.rint(image * 255).astype(np.uint8)
    _write(path, image, like, None, is_colour=image.ndim > 2 and image.shape[-1] in (3, 4))


def _write(
    path: Path, pixels: NDArray, like: StrPath | None, spacing: Spacing | None, is_colour: bool
) -> None:
    suffix, like = suffix_of(path), None if like is None else Path(like)
    if pixels.dtype == bool and suffix not in NUMPY_SUFFIXES:
        pixels = pixels * np.uint8(1 if suffix in VOLUME_SUFFIXES else 255)
    with atomic_path(path) as temporary:
        if suffix in PILLOW_SUFFIXES:
            _check_picture(path, pixels, is_colour)
            Image.fromarray(pixels).save(temporary, quality=_JPEG_QUALITY, lossless=True)
        elif suffix in TIFF_SUFFIXES:
            _write_tiff(temporary, pixels, like, spacing, is_colour)
        elif suffix in NUMPY_SUFFIXES:
            (np.save if suffix == ".npy" else np.savez_compressed)(temporary, pixels)
        elif suffix in VOLUME_SUFFIXES:
            _write_volume(path, temporary, pixels, like, spacing)
        else:
            raise FileError(path, "is of no known type; name it .png, .tif, .nii.gz, .nrrd or .npy")


def _check_picture(path: Path, pixels: NDArray, is_colour: bool) -> None:
    is_deep_png = pixels.dtype == np.uint16 and suffix_of(path) == ".png" and not is_colour
    if pixels.ndim - is_colour != 2 or not (pixels.dtype == np.uint8 or is_deep_png):
        raise FileError(path, f"cannot hold {pixels.shape} {pixels.dtype}; name it .tif or .npy")


def _write_tiff(
    path: Path, pixels: NDArray, like: Path | None, spacing: Spacing | None, is_colour: bool
) -> None:
    import tifffile

    if like is not None and suffix_of(like) in TIFF_SUFFIXES:
        with blaming(like):
            spacing = tiff_spacing(like)
    axes = "ZYX"[is_colour - pixels.ndim :]
    sizes = zip(reversed(axes), reversed(spacing or ()), strict=False)
    metadata = {"axes": axes + "S" * is_colour} | {f"PhysicalSize{a}": s for a, s in sizes}
    tifffile.imwrite(
        path,
        pixels,
        photometric="rgb" if is_colour else "minisblack",
        compression="zlib",
        ome=spacing is not None,
        metadata=metadata,
    )


def _write_volume(
    path: Path, temporary: Path, pixels: NDArray, like: Path | None, spacing: Spacing | None
) -> None:
    is_nifti = suffix_of(path) in NIFTI_SUFFIXES
    if like is not None and suffix_of(like) not in (NIFTI_SUFFIXES if is_nifti else NRRD_SUFFIXES):
        raise FileError(path, f"cannot take its geometry from {like}; give both the same format")
    with blaming(like or path):
        (encode_nifti if is_nifti else encode_nrrd)(temporary, pixels, like, spacing)
