"""What all commands share: start-up, errors, tables and the batch runner."""

import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import click
import joblib
import numpy as np
import psutil
import pytest

import shapeprior as sp
from shapeprior.cli import main, workers
from shapeprior.cli.batch import run_batch
from shapeprior.cli.messages import flags_of
from shapeprior.cli.outputs import LEDGER
from shapeprior.cli.tables import write_csv
from shapeprior.keywords import keyword, spelled_as

DOT = np.pad([[True]], 2)
LEFT_HALF = ["--missing-box", 0, 0, 60, 120]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != LEDGER)


def test_help_and_version_import_nothing_heavy():
    code = """if True:
        import sys
        from shapeprior.cli import main
        for arguments in ["--version"], ["--help"], *([c, "-h"] for c in main.list_commands(None)):
            assert main(arguments, standalone_mode=False) == 0
        assert not {"numpy", "numba", "cv2", "matplotlib", "joblib"} & sys.modules.keys()
    """
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.startswith("shapeprior 0.")
    assert "segment" in output


@pytest.mark.parametrize(
    ("argument", "in_python", "in_a_command"),
    [
        (["label"], "label=", "--label"),
        (["labels", True], "labels=True", "--labels"),
        (["invert", False], "invert=False", "--no-invert"),
        (["align", "auto"], 'align="auto"', "--align auto"),
        (["like"], "like=", "like="),
    ],
)
def test_messages_name_the_commands_options(argument, in_python, in_a_command):
    with spelled_as(flags_of(main.get_command(None, "train"))):
        assert keyword(*argument) == in_a_command
    assert keyword(*argument) == in_python


def test_workers_name_options_too_and_leave_file_names_alone(run, fill, prior_file, animals):
    trimap = np.where(animals[0], 255, 128 * np.roll(animals[0], 9, 0))
    fill({"big.tif": np.tile(animals[0], 2), "a label=.png": trimap, "b.png": trimap})
    said = run("score", prior_file, "masks", "-j2", status=1).stderr
    assert "Failed: a label=.png: " in said
    assert said.count("pick the object with --label,") == 2


def test_a_file_that_is_no_prior_is_one_line(run, tmp_path):
    (tmp_path / "notes").write_text("hello")
    [line] = run("info", "notes", status=1).output.splitlines()
    assert "notes is not a shape prior" in line


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    risky = ["=1+1.png", "+a.png", "-a.png", "@a.png", "007", "1e5", "3-4"]
    plain = ["007.png", 'é, "b".png']
    write_csv(tmp_path / "t.csv", ["name", "score"], [[name, -0.5] for name in risky + plain])
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")  # Excel's sign of UTF-8
    rows = list(csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert rows[1:] == [[name, "-0.5"] for name in [f"'{name}" for name in risky] + plain]


def test_outputs_keep_their_names_and_never_collide(fill, tmp_path):
    folder = fill(dict.fromkeys(("a.png", "B é.TIF", "c.nii.gz", "d.bmp", "a.bmp"), DOT))
    (folder / "Thumbs.db").touch()
    (folder / "notes.docx").touch()
    run_batch(lambda file, out: out.write_text(file.name), folder, [tmp_path / "new/out"], jobs=1)
    assert {path.name: path.read_text() for path in sp.io.list_files(tmp_path / "new/out")} == {
        "a.png": "a.png",
        "a.bmp.png": "a.bmp",
        "B é.TIF": "B é.TIF",
        "c.nii.gz": "c.nii.gz",
        "d.png": "d.bmp",
    }


def test_inputs_are_never_overwritten(run, fill, prior_file, animals, tmp_path):
    folder, holes = fill(animals[:1]), fill([~animals[0]], "holes")
    os.link(folder / "a0.png", tmp_path / "link.png")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.png")}
    for source, *rest in [
        ("masks", "-o", "masks/../masks"),
        ("masks/a0.png", "-o", "masks/a0.png"),
        ("masks/a0.png", "-o", "masks"),
        ("masks/a0.png", "-o", "link.png"),
        ("masks/a0.png", "-o", prior_file),
        ("masks/a0.png", "-o", "x.png", "--probability", "x.png"),
        ("masks", "-o", holes, "--missing", holes),
    ]:
        run("complete", prior_file, source, *rest, *LEFT_HALF, status=1)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.png")} == before


def test_a_bad_file_is_listed_and_a_rerun_does_only_that(run, fill, prior_file, animals, tmp_path):
    (fill(animals[:3]) / "a1.png").write_text("no picture")
    command = ["complete", prior_file, "masks", "-o", "out", *LEFT_HALF, "--skip-existing"]
    said = run(*command, status=1).stderr
    assert "Failed: a1.png: is no picture" in said
    assert "3 files: 2 done, 1 failed" in said
    assert names_in(tmp_path / "out") == ["a0.png", "a2.png"]
    fill(animals[:3])
    assert "3 files: 1 done, 2 skipped" in run(*command).stderr


def test_a_file_gives_all_its_outputs_or_none(fill, tmp_path):
    def work(file, first, second):
        first.write_text("done")
        second.write_text(str(1 / int(file.stem[1:])))

    reports, outputs = [], [tmp_path / "one", tmp_path / "two"]
    with pytest.raises(click.exceptions.Exit):
        run_batch(work, fill([DOT] * 3), outputs, jobs=1, keep=reports.append)
    assert [path.name for path in reports[-1].failures] == ["a0.png"]
    assert names_in(tmp_path / "one") == ["a1.png", "a2.png"]


@pytest.mark.parametrize("command", [["score", "-o", "t.csv"], ["refine", "-o", "out"]])
def test_an_interrupted_run_keeps_its_rows(run, fill, prior_file, animals, monkeypatch, command):
    fill(animals[:4])
    table = Path("t.csv" if "score" in command else "out/changes.csv")
    answers = Mock(side_effect=[0.5, 0.5, KeyboardInterrupt, 0.5, 0.5])
    monkeypatch.setattr(sp.Prior, "typicality", answers)
    said = run(*command, prior_file, "masks", "-j1", status=130).stderr
    assert "4 files: 2 done, 2 left" in said
    assert len(table.read_bytes().splitlines()) == 1 + 2
    said = run(*command, prior_file, "masks", "-j1", "--skip-existing").stderr
    assert "2 done, 2 skipped" in said
    assert len(table.read_bytes().splitlines()) == 1 + 4


def test_a_long_run_keeps_its_results_as_it_goes(fill, monkeypatch):
    monkeypatch.setattr("shapeprior.cli.batch.KEEP_SECONDS", -1)
    kept = []
    run_batch(str, fill([DOT] * 3), jobs=1, keep=lambda report: kept.append(len(report.results)))
    assert kept == [1, 2, 3, 3]


@pytest.mark.parametrize(
    ("free", "seconds", "expected"), [(100, 1e4, 16), (6, 1e4, 4), (1, 1e4, 1), (100, 1, 1)]
)
def test_workers_are_as_many_as_fit_and_pay(monkeypatch, free, seconds, expected):
    assert workers.peak_bytes() > 10**7 and workers.available_bytes() > 10**7
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)
    monkeypatch.setattr(workers, "peak_bytes", lambda: 10**9)
    monkeypatch.setattr(workers, "available_bytes", lambda: free * 10**9)
    assert workers.worker_count(seconds) == expected


def test_a_killed_worker_is_explained(fill):
    parent = os.getpid()
    with pytest.raises(OSError, match="fewer --jobs"):
        run_batch(lambda _: os.getpid() == parent or os._exit(9), fill([DOT] * 4), jobs=2)


def test_workers_that_do_not_fit_in_a_container_are_shed(fill, monkeypatch):
    monkeypatch.setattr("shapeprior.cli.batch.worker_count", lambda seconds: 2)
    parent, reports = os.getpid(), []
    run_batch(lambda _: os.getpid() == parent or os._exit(9), fill([DOT] * 5), keep=reports.append)
    assert len(reports[-1].results) == 5


def test_dask_runs_the_same_batch(run, fill, prior_file, animals, tmp_path):
    distributed = pytest.importorskip("distributed")
    (fill(animals[:5]) / "bad.png").touch()
    command = ["complete", prior_file, "masks", *LEFT_HALF]
    alone = run(*command, "-o", "alone", "-j", 1, status=1)
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    loopback |= {
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, processes=False, **loopback) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        shared = run(*command, "-o", "shared", "-j", 2, status=1)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 2
    assert shared.output == alone.output
    files = [{p.name: p.read_bytes() for p in sp.io.list_files(n)} for n in ("alone", "shared")]
    assert files[0] == files[1] and len(files[0]) == 5


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
@pytest.mark.parametrize("status", [130, 143], ids=["ctrl_c", "sigterm"])
def test_a_signal_leaves_only_whole_files_and_no_worker(
    fill, prior_file, animals, tmp_path, status
):
    fill(animals * 10)
    command = ["-m", "shapeprior", "complete", prior_file, "masks", "-o", "out", "-j2", *LEFT_HALF]
    with subprocess.Popen(
        [sys.executable, *map(str, command)],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and len(list(tmp_path.glob("out/*.png"))) < 8:
            time.sleep(0.02)
        children = psutil.Process(process.pid).children()
        (os.killpg if status == 130 else os.kill)(process.pid, status - 128)
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, said.splitlines()[-1]) == (status, "Interrupted."), said
    running = psutil.wait_procs(children, timeout=0.5)[1]
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in running)
    assert 8 <= len(sp.read_masks(tmp_path / "out")) == len(names_in(tmp_path / "out")) < 400
