import csv
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from measures import iou

import shapeprior as sp
from shapeprior import io

FRAMES = 12


@pytest.fixture(scope="module")
def clip():
    return sp.datasets.walk(60, size=(95, 255), rng=1)


@pytest.fixture
def files(clip, tmp_path):
    """The clip's start as walk.avi and in frames/, and first.png."""
    (tmp_path / "frames").mkdir()
    with io.video_writer(tmp_path / "walk.avi", (94, 254), rate=10) as write:
        for index, frame in enumerate(clip.frames[:FRAMES, :94, :254]):
            write(frame)
            io.write_image(tmp_path / "frames" / f"f{index}.png", clip.frames[index])
    io.write_mask(tmp_path / "first.png", clip.masks[0])


def table():
    return list(csv.DictReader(Path("out/track.csv").read_text().splitlines()))


def test_a_folder_is_tracked_in_natural_order_without_a_prior(run, files, clip):
    assert (
        "12 frames: 12 tracking"
        in run("track", "frames", "--mask", "first.png", "-o", "out").output
    )
    for index in (2, 11):
        assert iou(sp.read_mask(f"out/masks/f{index}.png"), clip.masks[index]) > 0.8
    assert (np.diff([float(row["x"]) for row in table()[::2]]) < 0).all()
    assert [frame.shape for frame in io.Video("out/overlay.mp4")] == [(96, 256, 3)] * FRAMES


def test_a_video_is_tracked_from_a_box(run, files, clip, prior_file):
    x, y, width, height = cv2.boundingRect(clip.masks[0].astype(np.uint8))
    run("track", prior_file, "walk.avi", "--box", x - 4, y - 4, width + 8, height + 8, "-o", "out")
    assert iou(sp.read_mask("out/masks/000011.png"), clip.masks[11, :94, :254]) > 0.7
    assert io.Video("out/overlay.mp4").rate == 10


@pytest.fixture
def arena(tmp_path):
    """Frames in mice/, and each one's ids 10, 20 and 30 in ids/."""
    clip = sp.datasets.arena(5, size=(130, 130))
    for name, pictures in (("mice", clip.frames), ("ids", 10 * clip.labels)):
        (tmp_path / name).mkdir()
        for index, picture in enumerate(pictures):
            io.write_image(tmp_path / name / f"{index}.png", picture)
    return clip


def test_each_id_of_the_first_mask_is_an_object(run, arena):
    run("track", "mice", "--mask", "ids/0.png", "-o", "out")
    ids, rows = io.read_image("out/masks/4.png"), table()[-3:]
    boxes = np.loadtxt("out/mot.txt", delimiter=",")[-3:]
    for number, truth, row, box in zip((10, 20, 30), arena.masks[4], rows, boxes, strict=True):
        mask = ids == number
        assert iou(mask, truth) > 0.8
        assert (row["frame"], int(row["id"]), int(row["area"])) == ("4", number, mask.sum())
        assert [float(row["y"]), float(row["x"])] == pytest.approx(
            np.argwhere(mask).mean(0), abs=0.01
        )
        left, top, *size = cv2.boundingRect(mask.astype(np.uint8))
        assert box[:6].tolist() == [5, number, left + 1, top + 1, *size]


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["ids/0.png", "--merge-labels"], "1"),
        (["plain.png"], "1"),
        (["plain.png", "--instances"], "123"),
    ],
)
def test_options_say_what_an_object_is(run, arena, options, ids):
    io.write_mask("plain.png", arena.labels[0] > 0)
    run("track", "mice", "--mask", *options, "-o", "out")
    assert [row["id"] for row in table() if row["frame"] == "4"] == list(ids)


def test_another_trackers_masks_are_kept_and_a_swap_is_flagged(run, arena):
    io.write_image("ids/3.png", swapped := np.uint8([0, 20, 10, 30])[arena.labels[3]])
    io.write_image("ids/1.png", np.uint8([0, 0, 20, 0])[arena.labels[1]])
    assert "2 doubtful" in run("track", "mice", "--masks", "ids", "-o", "out").output
    flagged = [(row["frame"], row["id"]) for row in table() if row["status"] != "tracking"]
    assert flagged == [("3", "10"), ("3", "20")]
    assert np.array_equal(io.read_image("out/masks/3.png"), swapped)
    assert np.unique(io.read_image("out/masks/1.png")).tolist() == [0, 10, 20, 30]


def test_a_lost_frame_has_an_empty_mask_and_no_place(run, files, clip, prior_file):
    io.write_image("frames/f3.png", 0 * clip.frames[0])
    run("track", prior_file, "frames", "--mask", "first.png", "-o", "out")
    assert [(row["status"], bool(row["x"])) for row in table()[3:5]] == [
        ("lost", False),
        ("tracking", True),
    ]
    assert not io.read_image("out/masks/f3.png").any()


def test_a_frame_of_another_size_is_named_and_earlier_frames_are_whole(
    run, files, clip, prior_file
):
    io.write_image("frames/f5.png", clip.frames[5, 1:])
    result = run("track", prior_file, "frames", "--mask", "first.png", "-o", "out", status=1)
    assert "f5.png: frame has shape" in result.output
    assert (
        len(table())
        == len(list(io.Video("out/masks")))
        == len(list(io.Video("out/overlay.mp4")))
        == 5
    )


def test_an_interrupted_video_is_whole(clip, tmp_path):
    with pytest.raises(KeyboardInterrupt), io.video_writer(tmp_path / "a.mp4", (95, 255)) as write:
        write(clip.frames[0])
        raise KeyboardInterrupt
    (frame,) = io.Video(tmp_path / "a.mp4")
    assert np.abs(frame[:95, :255] - clip.frames[0].astype(int)).mean() < 8
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]


def test_bad_starts_write_nothing(run, files, clip, prior_file):
    Path("bad.mp4").write_bytes(b"no video")
    Path("nothing").mkdir()
    Path("one").mkdir()
    io.write_mask("one/0.png", clip.masks[0])
    io.write_mask("empty.png", clip.masks[0] & False)
    for arguments, status, message in [
        (["bad.mp4", "--mask", "first.png"], 1, "bad.mp4: is no readable video"),
        (["nothing", "--mask", "first.png"], 1, "holds no pictures"),
        (["frames", "--mask", "empty.png"], 1, "empty.png: is empty"),
        ([prior_file, "walk.avi", "--mask", "first.png"], 1, "has shape"),
        (["frames", "--masks", "one"], 1, "holds 1 mask for 12 frames"),
        (["frames", "--box", 1, 1, 9, 9], 2, "--box needs a PRIOR"),
        (["frames"], 2, "either --mask or --box"),
    ]:
        assert message in run("track", *arguments, "-o", "out", status=status).output
    assert not Path("out").exists()


def test_video_files_refuse_bad_names_and_frames(clip, tmp_path):
    with pytest.raises(FileNotFoundError):
        io.Video(tmp_path / "missing.mp4")
    with (
        pytest.raises(ValueError, match="must end in"),
        io.video_writer(tmp_path / "a.gif", (8, 8)),
    ):
        pass
    with (
        io.video_writer(tmp_path / "a.avi", (8, 8)) as write,
        pytest.raises(ValueError, match="uint8 RGB"),
    ):
        write(clip.frames[0])


def test_a_time_lapse_is_tracked_page_by_page_in_the_first_mask_s_values(run, clip, prior_file):
    tifffile.imwrite("lapse.tif", clip.frames[:5])
    io.write_mask("first.png", 17 * clip.masks[0])
    run("track", prior_file, "lapse.tif", "--mask", "first.png", "-o", "out")
    assert iou(io.read_image("out/masks/000004.png") == 17, clip.masks[4]) > 0.7
    tifffile.imwrite("lapse.tif", clip.frames[:2, ..., 0], imagej=True, metadata={"axes": "TYX"})
    run("track", prior_file, "lapse.tif", "--mask", "first.png", "-o", "out")
    assert len(table()) == len(io.list_files("out/masks")) == 2


def test_a_phone_s_video_comes_upright(clip, tmp_path):
    frame = clip.frames[0, :94, :254]
    with io.video_writer(path := tmp_path / "a.mp4", (94, 254)) as write:
        write(frame)
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)  # a quarter turn
    path.write_bytes(data)
    (found,) = io.Video(path)
    assert np.abs(found - np.rot90(frame, -1).astype(int)).mean() < 8
