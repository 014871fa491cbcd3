"""Nothing of the user's is replaced or lost, and no failure passes for success."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from shapeprior import io

COMMANDS = {
    "refine": (["refine", "P", "masks", "-o", "out"], "out/a0.png"),
    "refine one": (["refine", "P", "masks/a0.png", "-o", "out"], "out/a0.png"),
    "report": (["refine", "P", "masks", "-o", "out"], "out/changes.csv"),
    "segment": (["segment", "P", "masks", "--box", 5, 5, 150, 110, "-o", "out"], "out/a0.png"),
    "complete": (
        ["complete", "P", "masks", "--missing-box", 0, 0, 9, 9, "-o", "b", "--probability", "out"],
        "out/a0.png",
    ),
    "sample": (["sample", "P", "-n", 1, "--masks", "out"], "out/1.png"),
    "picture": (["sample", "P", "-n", 1], "samples.png"),
    "track": (["track", "P", "masks", "--mask", "masks/a0.png", "-o", "out"], "out/track.csv"),
    "frames": (["track", "P", "masks", "--mask", "masks/a0.png", "-o", "out"], "out/masks/a0.png"),
}


@pytest.mark.parametrize("case", COMMANDS)
def test_a_command_replaces_only_what_it_wrote(run, fill, prior_file, animals, case):
    fill(animals[35:36])
    arguments, name = COMMANDS[case]
    command, file = [prior_file if word == "P" else word for word in arguments], Path(name)
    file.parent.mkdir(parents=True, exist_ok=True)
    for _ in ("a file from before", "an output that was edited"):
        file.write_text("mine")
        assert "--overwrite" in run(*command, status=1).stderr
        assert file.read_text() == "mine"
        run(*command, "--overwrite")
        assert file.read_bytes() != b"mine"
    run(*command)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["evaluate", "masks", "-o", "."], "scores.csv"),
        (["demo", "-o", "."], "photo.png"),
        (["train", "masks", "-o", "horse"], "horse.png"),
    ],
)
def test_long_commands_refuse_before_they_start(run, fill, animals, command, name):
    fill(animals[:2])
    Path(name).write_text("mine")
    assert f"{name} would be replaced" in run(*command, status=1).stderr
    assert Path(name).read_text() == "mine"


def test_another_command_s_outputs_and_notes_in_a_report_are_kept(run, fill, prior_file, animals):
    fill(animals[35:36])
    run("refine", prior_file, "masks", "-o", "out")
    run("complete", prior_file, "masks", "--missing-box", 0, 0, 9, 9, "-o", "out", status=1)
    header, row = (report := Path("out/changes.csv")).read_text("utf-8").splitlines()
    report.write_text(noted := f"{header},note\n{row},checked\n", "utf-8")
    run("refine", prior_file, "masks", "-o", "out", status=1)
    assert report.read_text("utf-8") == noted


def test_a_missing_output_is_made_again_and_a_stale_one_set_aside(run, fill, prior_file, animals):
    fill(animals[:2])
    command = ["refine", prior_file, "masks", "-o", "out"]
    run(*command)
    Path("out/a0.png").unlink()
    assert "1 done, 1 skipped" in run(*command, "--skip-existing").stderr
    earlier = Path("out/a1.png").read_bytes()
    Path("masks/a1.png").write_text("broken")
    run(*command, status=1)
    assert [path.name for path in io.list_files("out")] == ["a0.png", "changes.csv"]
    assert Path("out/a1.png.outdated").read_bytes() == earlier
    fill(animals[:2])
    run(*command, "--skip-existing")
    assert Path("out/a1.png").exists() and not Path("out/a1.png.outdated").exists()


def test_samples_of_two_runs_do_not_mix(run, prior_file):
    for count in (3, 2):
        run("sample", prior_file, "-n", count, "--masks", "out")
    assert [path.name for path in io.list_files("out")] == ["1.png", "2.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such names")
@pytest.mark.parametrize("command", [["score", "-o", "t.csv"], ["refine", "-o", "out"]])
def test_odd_names_are_known_again(run, fill, prior_file, animals, command):
    names = [" a.png", "# b.png", "'c.png", "d\n;e.png", "f\u2028.png", os.fsdecode(b"\xe9.png")]
    fill(dict.fromkeys(names, animals[0] & False))
    run(*command, prior_file, "masks")
    assert "6 files: 6 skipped" in run(*command, prior_file, "masks", "--skip-existing").stderr
    table = Path("t.csv" if "score" in command else "out/changes.csv")
    first = table.read_bytes()
    run(*command, prior_file, "masks")
    assert table.read_bytes() == first


@contextmanager
def files_end_at(size):
    """As on a full disk, a write beyond this fails."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("suffix", ["png", "tif", "npy", "npz", "nii", "nii.gz", "nrrd"])
def test_a_full_disk_is_named_and_leaves_no_mask(tmp_path, suffix):
    mask = np.random.default_rng(0).random((50, 50)) > 0.5
    io.write_mask(like := tmp_path / f"in.{suffix}", mask)
    io.write_mask(like, mask, like=like)
    with pytest.raises(OSError, match=f"out.{suffix}"), files_end_at(like.stat().st_size - 9):
        io.write_mask(tmp_path / f"out.{suffix}", mask, like=like)
    assert list(tmp_path.iterdir()) == [like]


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_a_video_that_was_cut_short_is_an_error(tmp_path, name):
    frames = np.random.default_rng(0).integers(0, 256, (9, 64, 64, 3), dtype=np.uint8)
    with (
        pytest.raises(OSError, match=name),
        files_end_at(9000),
        io.video_writer(tmp_path / name, (64, 64)) as write,
    ):
        list(map(write, frames))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["score", "-o", "t.csv"], ["refine", "-o", "out"]])
def test_no_table_is_announced_that_was_not_written(run, fill, prior_file, animals, command):
    fill(animals[:1])
    run(*command[:2], f"warm_{command[2]}", prior_file, "masks")  # kernels are cached on disk too
    with files_end_at(40):
        said = run(*command, prior_file, "masks", status=1).stderr
    assert "File too large" in said and "Wrote" not in said and "holds" not in said
