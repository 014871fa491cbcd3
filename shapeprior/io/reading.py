"""Read masks and photos as their tools saved them."""

from pathlib import Path

from numpy.typing import NDArray

from .annotations import ANNOTATION_SUFFIXES, is_annotation
from .annotations.labelme import no_area
from .annotations.yolo_dataset import DATASET_NAMES
from .arrays import NUMPY_SUFFIXES
from .contents import all_masks, load, one_mask
from .decoding import decode, stated_spacing
from .errors import FileError, blaming
from .folders import StrPath, list_files, suffix_of
from .mask_set import Item, MaskSet, Skipped
from .measures import has_no_colour
from .names import image_stem
from .options import Labels, Options, label_list
from .raster import Raster, Spacing, native, split_alpha

_REASONS_SHOWN = 5  # when a whole folder is unusable, the first few tell why


def read_mask(
    path: StrPath,
    *,
    labels: bool = False,
    label: Labels | None = None,
    void: Labels | None = None,
    invert: bool | None = None,
    threshold: float | None = None,
    size: tuple[int, int] | None = None,
    key: str | None = None,
) -> NDArray:
    """Read the object in a picture, a volume, an array or one image's annotations.

    Parameters
    ----------
    path : str or path-like
    labels : bool
        Return the stored ids instead of their union.
    label : int, str or a sequence of them, optional
        Keep only these ids, class names or colours (``"#rrggbb"``).
    void : int, str or a sequence of them, optional
        The labels that mean "unknown". By default 255 beside small ids; ``()`` for none.
    invert : bool, optional
        Whether the object is dark on light. By default the border decides.
    threshold : float, optional
        Take the values above this one as the object, in place of every other rule.
    size : (int, int), optional
        The image's rows and columns, for annotations that state none and have no photo.
    key : str, optional
        The array to take from an .npz that holds several, or the split of a YOLO data.yaml.

    Returns
    -------
    ndarray
        2-D or 3-D; bool, or integers with ``labels=True``.

    Raises
    ------
    ValueError
        If the file is damaged, too large or ambiguous. The message names it and the cure.
    OSError
        If the file is missing.
    """
    path = Path(path)
    options = Options(labels, label_list(label), label_list(void), invert, threshold, size, key)
    with blaming(path):
        return one_mask(load(path, options), options)


def read_masks(
    source: StrPath,
    *,
    labels: bool | None = None,
    label: Labels | None = None,
    instances: bool = False,
    stack: bool | None = None,
    keep_empty: bool = False,
    void: Labels | None = None,
    invert: bool | None = None,
    threshold: float | None = None,
    size: tuple[int, int] | None = None,
    key: str | None = None,
) -> MaskSet:
    """Read a training set: a mask for each file of a folder, or for each annotated object.

    Parameters
    ----------
    source : str or path-like
        A folder or a file.
    labels : bool, optional
        True gives label maps, and one for each image from annotations. False merges each file's
        labels. By default the masks are bool, unless a file holds several labels.
    instances : bool
        Give each id, or each connected piece of a plain mask, a cropped mask of its own.
    stack : bool, optional
        Whether a file's first axis counts masks. By default, only if `source` is itself an
        .npy or .npz file of more than two dimensions.
    keep_empty : bool
        Give a picture or volume without an object as an empty mask, instead of skipping it.
    label, void, invert, threshold, size, key
        As in `read_mask`.

    Returns
    -------
    MaskSet
        A sequence of arrays. Unreadable and empty files are listed in its ``skipped``.

    Raises
    ------
    ValueError
        If no mask is left.
    OSError
        If `source` is missing.
    """
    source = Path(source)
    picked = label_list(label), label_list(void)
    options = Options(labels, *picked, invert, threshold, size, key, instances, keep_empty)
    if source.is_dir():
        found = _read_folder(source, options, bool(stack))
    else:
        found = _read_file(source, options, stack)
    items = [item for item in found if isinstance(item, Item)]
    skipped = [item for item in found if isinstance(item, Skipped)]
    if not items:
        is_own = [name for name, _ in skipped] == [source.name]
        raise FileError(source, skipped[0].reason if is_own else _why_nothing(skipped))
    if (labels and not instances) or any(item.pixels.dtype != bool for item in items):
        for item in items:
            item.pixels = item.ids()
    return MaskSet(items, skipped)


def read_image(path: StrPath) -> NDArray:
    """Read a photo, a probability map or a scan, the way up that its mask is read.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    ndarray
        Grey, or with a last axis of RGB, at the stored depth. Alpha is dropped.
    """
    return read_scan(path)[0]


def read_scan(path: StrPath) -> tuple[NDArray, Spacing | None]:
    """Return what `read_image` and `read_spacing` do, and decode the file only once."""
    with blaming(path := Path(path)):
        raster = decode(path)
        colour = split_alpha(raster.channels())[0]
        has_grey_palette = raster.palette is not None and has_no_colour(raster.palette[:, :3])
        is_grey = colour.shape[-1] == 1 or has_grey_palette
        return native(colour[..., 0] if is_grey else colour), raster.space.spacing


def read_spacing(path: StrPath) -> Spacing | None:
    """Read the pixel size along each axis of the array that `read_image` returns.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    tuple of float or None
        In millimetres for NIfTI and NRRD, and in micrometres for TIFF, whichever unit the file
        states it in. None if it states none.
    """
    with blaming(path := Path(path)):
        return stated_spacing(path)


def _read_file(path: Path, options: Options, stack: bool | None) -> list[Item | Skipped]:
    with blaming(path):
        contents = load(path, options)
        if stack is None and isinstance(contents, Raster):
            stack = suffix_of(path) in NUMPY_SUFFIXES and contents.pixels.ndim > 2
        return list(all_masks(path.name, contents, options, bool(stack)))


def _read_folder(folder: Path, options: Options, stack: bool) -> list[Item | Skipped]:
    """Read the annotations first: a picture that they describe is a photo, not a mask."""
    paths = list_files(folder)
    annotations = {
        path: _read_or_skip(path, options, stack)
        for path in paths
        if suffix_of(path) in ANNOTATION_SUFFIXES
    }
    for found in annotations.values():  # points alone are seeds, and were clicked on a mask
        if all(isinstance(item, Skipped) and item.reason == no_area("point") for item in found):
            found.clear()
    photos = {
        image_stem(item.name)
        for path, found in annotations.items()
        for item in found
        if isinstance(item, Item) or item.name != path.name
    }
    found = [item for items in annotations.values() for item in items]
    for path in paths:
        if not is_annotation(path) and image_stem(path.name) not in photos:
            found += _read_or_skip(path, options, stack)
    datasets = [path for path in paths if path.name in DATASET_NAMES]
    if datasets and not any(isinstance(item, Item) for item in found):
        return _read_file(datasets[0], options, stack)
    return found


def _read_or_skip(path: Path, options: Options, stack: bool) -> list[Item | Skipped]:
    try:
        return _read_file(path, options, stack)
    except FileError as error:
        return [Skipped(path.name, error.args[1])]
    except OSError as error:
        return [Skipped(path.name, f"cannot be opened: {error.strerror}")]


def _why_nothing(skipped: list[Skipped]) -> str:
    if not skipped:
        return "holds no masks (subfolders are not searched); give the folder that does"
    lines = [f"\n  {name} {reason}" for name, reason in skipped[:_REASONS_SHOWN]]
    more = f"\n  and {len(skipped) - len(lines)} more" if len(skipped) > len(lines) else ""
    return f"holds no usable mask:{''.join(lines)}{more}"
