import cv2
import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from shapeprior import read_mask, read_masks

BLACK, WHITE, RED, GREEN = (0, 0, 0), (255, 255, 255), (128, 0, 0), (0, 66, 0)


def paint(ids, *colours):
    return np.array(colours, np.uint8)[ids.astype(int)]


def soften(pixels):
    return cv2.GaussianBlur(pixels, (0, 0), 0.7)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("suffix", ["png", "PNG", "bmp", "gif", "tif", "webp"])
@pytest.mark.parametrize(
    "colours",
    [(0, 1), (0, 255), (255, 0), (BLACK, WHITE), (WHITE, BLACK)],
    ids=str,
)
def test_two_tones_in_any_format(save, shape, colours, suffix):
    mask = read_mask(save(paint(shape, *colours), f"mask.{suffix}", lossless=True))
    assert_array_equal(mask, shape, strict=True)


@pytest.mark.parametrize(
    "colours",
    [(BLACK, RED), (WHITE, RED), ((0, 255), (255, 255)), ((0, 0), (0, 100)), ((9, 0), (9, 255))],
    ids=str,
)
def test_one_colour_or_alpha(save, shape, colours):
    assert_array_equal(read_mask(save(paint(shape, *colours))), shape)


@pytest.mark.parametrize("suffix", ["png", "gif", "tif", "webp"])
@pytest.mark.parametrize("colours", [(BLACK, BLACK), (WHITE, RED)], ids=str)
def test_the_shape_in_alpha(save, shape, colours, suffix):
    pixels = np.dstack([paint(shape, *colours), paint(shape, 0, 255)])
    assert_array_equal(read_mask(save(pixels, f"mask.{suffix}", lossless=True)), shape)


def test_one_bit_gives_proper_booleans(save, shape):
    assert_array_equal(read_mask(save(shape)).view(np.uint8), shape)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_labels_keep_their_low_byte(tmp_path, parts, channels):
    pixels = np.dstack([parts.astype(np.uint16)] * channels)
    if channels % 2 == 0:
        pixels[..., -1] = 65535
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(pixels))
    assert_array_equal(read_mask(tmp_path / "deep.png", labels=True), parts)


@pytest.mark.parametrize("name", ["mask.png", "mask.tif", "mask.bmp"])
@pytest.mark.parametrize(
    "palette", [[BLACK, RED, GREEN], [BLACK, (9, 9, 9), WHITE], [WHITE, BLACK, RED]], ids=str
)
def test_palette_labels_survive_even_if_their_greys_are_equal(save, parts, palette, name):
    assert_array_equal(read_mask(save(parts, name, palette), labels=True), parts)


def test_a_black_and_white_palette_is_read_by_colour(save, shape):
    assert_array_equal(read_mask(save((~shape).astype(np.uint8), palette=[WHITE, BLACK])), shape)


def test_a_transparent_palette_entry_is_background(save, shape):
    path = save((~shape).astype(np.uint8), palette=[RED, GREEN], transparency=1)
    assert_array_equal(read_mask(path), shape)


@pytest.mark.parametrize("transparent_background", [False, True])
def test_grey_and_alpha_labels(save, parts, transparent_background):
    alpha = paint(parts > 0, 0 if transparent_background else 255, 255)
    assert_array_equal(read_mask(save(np.dstack([parts, alpha])), labels=True), parts)


def test_a_photo_cut_out_by_alpha(save, shape):
    photo = skimage.data.coffee()[100:190, 200:320]
    masks = read_masks(save(np.dstack([photo, paint(shape, 0, 255)])))
    assert_array_equal(masks[0], shape, strict=True)


@pytest.mark.parametrize(
    ("dtype", "void", "name"),
    [("u1", 255, "m.png"), ("u2", 255, "m.png"), ("i4", -1, "m.npy"), ("f4", np.nan, "m.npy")],
)
def test_void_is_unknown_and_not_object(save, parts, dtype, void, name):
    stored = parts.astype(dtype)
    stored[40:45] = void
    parts[40:45] = 0
    path = save(stored, name)
    masks = read_masks(path)
    assert_array_equal(read_mask(path), parts > 0)
    assert_array_equal(masks[0], parts)
    assert np.flatnonzero(~masks.known[0].any(axis=1)).tolist() == [40, 41, 42, 43, 44]


def test_stray_pixels_do_not_turn_the_object_into_void(save, shape):
    stored = paint(shape, 0, 255)
    stored[0, 0], stored[-3:, :3] = 1, 7
    with pytest.raises(ValueError, match="specks of 1, 7 beside 255"):
        read_mask(path := save(stored))
    assert_array_equal(read_mask(path, label=255), shape)
    assert read_mask(path, void=255).sum() == 10


def test_a_few_labelled_slices_among_void_are_no_strays(save, shape):
    volume = np.full((90, 30, 120), 255, np.uint8)
    volume[:, 9] = shape
    assert read_mask(save(volume, "sparse.npy")).sum() == shape.sum()


def test_void_can_be_named_or_turned_off(save, parts):
    trimap = save(paint(parts, 0, 128, 255))
    assert_array_equal(read_mask(trimap, void=128), parts == 2)
    assert_array_equal(read_masks(trimap, void=128).known[0], parts != 1)
    assert_array_equal(read_mask(save(paint(parts, 0, 1, 255)), void=()), parts > 0)


@pytest.mark.parametrize(
    "colours", [(0, 255), (255, 0), (0, 128), (BLACK, RED), (WHITE, GREEN)], ids=str
)
@pytest.mark.parametrize("name", ["soft.png", "soft.gif", "ringing.jpg"])
def test_a_smooth_edge_is_one_object_not_hundreds(save, shape, colours, name):
    path = save(soften(paint(shape, *colours)), name)
    assert iou(read_mask(path), shape) > 0.93
    assert read_mask(path, labels=True).max() == 1
    assert len(read_masks(path, instances=True)) < 4


@pytest.mark.parametrize("top", [1.0, 255.0, np.uint16(65535)])
def test_smooth_edges_in_other_types(save, shape, top):
    assert iou(read_mask(save(soften(shape * top), "soft.npy")), shape) > 0.95


def test_a_matte_that_stops_short_of_black_and_white(save, shape):
    matte = soften(paint(shape, 1, 254))
    matte[0, :2] = 0, 255
    assert iou(read_mask(save(matte)), shape) > 0.95


def test_255_small_instances_are_not_a_smooth_edge(save):
    ids = np.kron(np.arange(256).reshape(16, 16), np.pad(np.ones((3, 3)), 1)).astype(np.uint8)
    assert len(read_masks(save(ids), instances=True)) == 255


def test_nearly_integer_floats_are_labels(save, parts):
    ids = parts * np.int32(100_000)
    assert_array_equal(read_mask(save(ids + 1e-4, "m.npy"), labels=True), ids)


def test_labels_are_picked_by_number_text_or_colour(save, parts):
    assert_array_equal(read_mask(save(parts), label=2), parts == 2)
    assert_array_equal(read_mask(save(parts), label=["1", 2]), parts > 0)
    assert_array_equal(read_mask(save(parts), label=2, labels=True), 2 * (parts == 2))
    assert_array_equal(
        read_mask(save(paint(parts, BLACK, RED, GREEN)), label="#800000"), parts == 1
    )
    with pytest.raises(ValueError, match=r"mask\.png: has no label 7; it has 0, 1, 2"):
        read_mask(save(parts), label=7)


@pytest.mark.parametrize("value", [True, np.uint8(1), np.uint8(255)])
def test_all_ones_is_all_object_and_all_zeros_none(save, value):
    assert read_mask(save(np.full((5, 6), value))).all()
    assert not read_mask(save(np.zeros((5, 6), type(value)))).any()


@pytest.mark.parametrize("compression", [None, "lzw", "packbits"])
def test_an_inverting_table_does_not_invert_the_object(tmp_path, shape, compression):
    path = tmp_path / "leaf.tif"
    tifffile.imwrite(path, paint(shape, 0, 255), photometric="miniswhite", compression=compression)
    assert_array_equal(read_mask(path), shape)


def test_tiff_pages_are_one_volume_however_written(save, tmp_path, parts):
    pages = [Image.fromarray(parts)] * 3
    save(pages[0], "pillow.tif", save_all=True, append_images=pages[1:])
    for _ in pages:
        tifffile.imwrite(tmp_path / "appended.tif", parts, append=True)
    assert_array_equal(list(read_masks(tmp_path)), [[parts] * 3] * 2)
    assert read_masks(tmp_path / "pillow.tif", stack=True).names[2] == "pillow.tif[2]"


def test_an_array_file_is_a_stack_alone_and_a_volume_in_a_folder(tmp_path, shape):
    np.savez(path := tmp_path / "set.npz", train=[shape] * 4, test=[shape] * 2)
    assert len(read_masks(path, key="train")) == 4
    assert read_masks(path, key="train", stack=False)[0].shape == (4, 90, 120)
    assert read_masks(tmp_path, key="test")[0].shape == (2, 90, 120)
    with pytest.raises(ValueError, match=r"set\.npz: holds the arrays train, test.*key="):
        read_mask(path)


@pytest.mark.parametrize(
    ("make", "cure"),
    [
        (lambda parts: paint(parts, 0, 128, 255), {"void": 128}),
        (lambda parts: paint(parts, 2, 1, 3), {"label": 1}),
        (lambda parts: paint(parts, 255, 0, 100), {"label": [0, 100]}),
        (lambda parts: paint(parts, (0, 0, 200), RED, GREEN), {"label": "#800000"}),
        (lambda parts: soften(paint(parts, BLACK, RED, GREEN)), {"threshold": 30}),
        (lambda parts: np.pad(paint(parts[:9, :9], 0), ((9, 0), (9, 0)), constant_values=255),
         {"invert": True}),
        (lambda parts: skimage.data.camera(), {"threshold": 100}),
        (lambda parts: skimage.data.coffee(), {"threshold": 100}),
    ],
)  # fmt: skip
def test_an_ambiguous_file_names_itself_and_an_option_that_settles_it(save, parts, make, cure):
    path = save(make(parts), compress_level=1)
    with pytest.raises(ValueError, match=rf"mask\.png: .*{next(iter(cure))}="):
        read_mask(path)
    assert 0 < read_mask(path, **cure).mean() < 1


def notched(shape):
    mask = np.ones_like(shape)
    mask[:60, 55:65] = False
    return mask


@pytest.mark.parametrize(
    "make",
    [
        notched,
        lambda shape: np.pad([[False]], 40, constant_values=True),  # full, but for a pinhole
        lambda shape: np.pad(shape, 20, constant_values=True),  # saved with a white margin
    ],
)
def test_a_white_border_alone_does_not_turn_a_mask_over(save, shape, make):
    path = save(paint(mask := make(shape), 0, 255))
    with pytest.raises(ValueError, match="invert=True if the object is black"):
        read_mask(path)
    assert_array_equal(read_mask(path, invert=False), mask)


def test_a_white_label_on_most_of_the_border_is_not_taken_for_paper(save, shape):
    colours = paint(np.where(notched(shape), 1 + shape, 0), BLACK, (255, 255, 255), RED)
    with pytest.raises(ValueError, match="no clear background"):
        read_mask(save(colours))
