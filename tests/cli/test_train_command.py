"""`train`, and the commands that show its result: `info`, `sample` and `demo`."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import shapeprior as sp
from shapeprior.training import run as training_run

QUICK = ["--set", "factors=4", "--set", "rounds=2", "--grid", 16, "--no-augment"]
MSBM = ["--model", "msbm", "--set", "hidden=[8,2]", "--set", "iterations=20", "--grid", 16]
MSBM += ["--set", "pretraining=20", "--no-augment", "--no-sheet"]


def halves(mask):
    return mask * np.where(np.arange(mask.shape[1]) < np.nonzero(mask)[1].mean(), 3, 7)


def test_train_reports_what_it_learned_from(run, fill, animals, tmp_path):
    disc = np.hypot(*np.ogrid[-60:60, -80:80]) < 40
    folder = fill([*animals[:20], disc, np.zeros((9, 9), bool)])
    (folder / "broken.png").write_text("?")
    said = run("train", folder, "-o", "new/p.shapeprior", *QUICK, "--grid", 32).stdout
    assert "Learned from 21 masks" in said
    assert re.search(r"Skipped: 2\n  a21.png is empty\n  broken.png is no picture", said)
    assert re.search(r"Unlike the rest: \d\n  a20.png", said)
    assert sorted(p.name for p in (tmp_path / "new").iterdir()) == [
        "p.shapeprior",
        "p.shapeprior.png",
    ]


def test_options_reach_the_library(run, fill, animals):
    choices = [
        "--rotation",
        12.5,
        "--no-mirror",
        "--scale",
        "fixed",
        "--spacing",
        "1,2",
        "--rng",
        3,
    ]
    run("train", fill(animals[:3]), "-o", "p", "--no-sheet", *QUICK, *choices)
    model = sp.models.ShapeOdds(factors=4, rounds=2)
    same = {"rotation": 12.5, "mirror": False, "scale": "fixed", "spacing": (1, 2), "rng": 3}
    expected = sp.train(animals[:3], model=model, grid=16, augment=False, **same)
    assert_array_equal(sp.load("p").sample(3), expected.sample(3))
    facts = json.loads(run("info", "p", "--json").stdout)
    assert facts.items() >= {"rotation_degrees": 12.5, "mirrors": False, "scales": False}.items()
    assert re.search(r"needs spacing +yes", run("info", "p").stdout)


def test_training_beside_the_masks_can_be_repeated(run, fill, animals):
    fill(animals[:2], ".")
    first, second = (run("train", ".", "-o", "p.shapeprior", *QUICK).stdout for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--model", "cat"], "no model 'cat'"),
        (["--model", "msbm"], "--parts N"),
        (["--set", "layers=2"], "no setting 'layers'"),
        (["--set", "rounds=many"], "rounds must be"),
        (["--rotation", "some"], "rotation must be"),
        (["--groups", "patient"], "finds nothing in the name a0.png"),
        (["--label", 9], "has no label 9"),
        (["--sheet", "masks/a0.png"], "is an input"),
    ],
)
def test_bad_options_leave_nothing(run, fill, animals, tmp_path, arguments, words):
    assert words in run("train", fill(animals[:2]), "-o", "p", *arguments, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["masks"]


def test_a_sheet_of_no_known_format_is_refused_before_training(run, fill):
    assert "end in .png" in run("train", fill([]), "-o", "p", "--sheet", "a.doc", status=2).stderr


def test_no_masks_and_empty_masks(run, fill):
    assert "holds no masks" in run("train", fill([]), "-o", "p", status=1).stderr
    assert "is empty" in run("train", fill([np.zeros((9, 9), bool)]), "-o", "p", status=1).stderr


def test_classes_are_not_merged_unasked(run, fill, animals, tmp_path):
    fill([animals[0] * 3, animals[1] * 5], "ids")
    shapes = [{"label": name, "points": [[5, 5], [40, 9], [20, 30]]} for name in ("cat", "dog")]
    (tmp_path / "a.json").write_text(
        json.dumps({"imageHeight": 50, "imageWidth": 50, "shapes": shapes})
    )
    for source, classes in [("ids", ("3", "5")), ("a.json", ("cat", "dog"))]:
        command = ["train", source, "-o", "p", "--no-sheet", *QUICK]
        said = run(*command, status=1).stderr
        assert re.search(r"several classes \({} as in a\S+, {} as in a".format(*classes), said)
        assert "from 1 mask:" in run(*command, "--label", classes[-1]).stdout
        assert "from 2 masks:" in run(*command, "--merge-labels").stdout


def test_the_odd_file_is_named(run, fill, animals, tmp_path):
    def refusal(*options):
        return run("train", "masks", "-o", "p", *options, status=1).stderr

    folder = fill(animals[:4])
    (tmp_path / "s.csv").write_text("name,part,x,y\na0,head,9,9\na1,tail,20,150")
    assert "'tail' at x 20, y 150 lies off a1.png" in refusal("--seeds", "s.csv")
    Image.fromarray(animals[4][..., None] * np.uint8([128, 0, 0])).save(folder / "red.png")
    assert "#800000 as in red.png" in refusal()
    assert re.search("#800000 is in red.png.*--merge-labels", refusal("--labels"))
    np.save(folder / "scan.npy", np.stack(animals[:3]))
    assert "volumes among the pictures: scan.npy" in refusal()


def test_labels_stay_parts_and_are_sampled_as_such(run, fill, animals):
    assert (
        "the labels 3, 7"
        in run("train", fill(list(map(halves, animals[:4]))), "-o", "p", *MSBM).stdout
    )
    run("sample", "p", "-n", 2, "--masks", "drawn")
    assert set(np.unique(sp.read_mask("drawn/1.png", labels=True))) == {0, 3, 7}
    fill({"front.png": (halves(animals[5]) == 3) * 3}, "cut")
    run("complete", "p", "cut", "-o", "whole", "--missing-box", 100, 0, 60, 120)
    assert set(np.unique(sp.read_mask("whole/front.png", labels=True)[:, :100])) == {0, 3}


def test_seeds_from_a_file_name_the_parts(run, fill, animals, tmp_path):
    lines = ["name,part,x,y"]
    for number, mask in enumerate(animals[:3]):
        points = np.argwhere(mask.T)
        lines += [
            f"a{number},{part},{x},{y}"
            for part, (x, y) in [("tail", points[-50]), ("head", points[50])]
        ]
    (tmp_path / "seeds.csv").write_text("\n".join(lines))
    said = run("train", fill(animals[:4]), "-o", "p", "--seeds", "seeds.csv", *MSBM).stdout
    assert "Part 1 is tail: 3 seeds\nPart 2 is head: 3 seeds\nWithout seeds: 1\n  a3.png" in said
    assert sp.load("p").labels == (1, 2)


def test_seeds_are_found(run, fill, animals):
    command = ["train", fill(animals[:6]), "-o", "p", "--parts", 3]
    assert "no use for seeds" in run(*command, "--model", "pca", status=2).stderr
    run(*command, *MSBM[2:])
    assert sp.load("p").labels == (1, 2, 3)


def test_an_interrupted_training_resumes(run, fill, animals, tmp_path, monkeypatch):
    write = training_run.archive.write

    def write_and_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    command = ["train", fill(list(map(halves, animals[:4]))), "-o", "p", *MSBM]
    with monkeypatch.context() as patch:
        patch.setattr(training_run, "CHECKPOINT_SECONDS", 0)
        patch.setattr(training_run.archive, "write", write_and_stop)
        assert "goes on from p.checkpoint" in run(*command, status=130).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["masks", "p.checkpoint"]
    assert "no checkpoint of this training" in run(*command, "--grid", 12, status=1).stderr
    assert "Resuming" in run(*command).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["masks", "p"]


def test_samples_have_true_proportions_on_any_grid(run, fill):
    bar = np.pad(np.ones((20, 80), bool), 12)
    run("train", fill([bar]), "-o", "p", "--no-sheet", *QUICK)
    run("sample", "p", "-n", 3, "-o", "s.png", "--masks", "drawn")
    height, width = np.ptp(np.argwhere(sp.read_mask("drawn/1.png")), axis=0) + 1
    assert 3 < width / height < 5
    assert Image.open("s.png").width > 300


def test_the_demo_beats_grabcut_and_its_last_command_runs(run, tmp_path, monkeypatch):
    said = run("demo", "--quick").stdout
    plain, helped = map(float, re.findall(r"IoU (\S+)", said))
    assert helped > plain + 0.1
    monkeypatch.chdir("shapeprior-demo")
    run(*said.splitlines()[-1].split()[1:])
    assert sp.read_mask("mask.png").any()
    assert (tmp_path / "shapeprior-demo/demo.png").stat().st_size < 250_000
