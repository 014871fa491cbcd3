import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scenes import QUICK, disc

import shapeprior as sp

PAIR = disc((60, 90), (20, 20), 11) | disc((60, 90), (22, 37), 11)
SINGLE = disc((60, 90), (40, 70), 11)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    masks = [disc((40, 40), (20, 20), radius) for radius in (9, 10, 11, 12, 13)]
    path = tmp_path_factory.mktemp("round") / "round.shapeprior"
    sp.train(masks, model=QUICK, augment=False).save(path)
    return path


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_a_file_gives_a_map_a_table_and_whole_shapes(run, fill, model):
    fill([PAIR | SINGLE])
    assert "3 objects" in run("split", model, "masks/a0.png", "-o", "ids.png").stderr
    expected = sp.adapters.split(PAIR | SINGLE, sp.load(model))
    assert_array_equal(sp.io.read_image("ids.png"), expected.labels)
    assert_array_equal(tifffile.imread("ids.png.whole.tif"), expected.layers())
    assert [float(row["area"]) for row in rows_of("ids.png.csv")] == expected.table()["area"]
    Path("ids.png.csv").write_text("mine")
    assert "--overwrite" in run("split", model, "masks/a0.png", "-o", "ids.png", status=1).stderr


def test_a_folder_of_every_kind_of_map(run, fill, model):
    folder = fill({"ids.tif": 7 * PAIR + 300 * SINGLE, "empty.png": PAIR & SINGLE})
    np.save(folder / "soft.npy", 0.1 + 0.8 * (PAIR | SINGLE))
    np.save(folder / "logits.npy", 6.5 * PAIR - 3.2)
    assert "sigmoid" in run("split", model, folder, "-o", "out", status=1).stderr
    assert [row["label"] for row in rows_of("out/tables/ids.tif.csv")] == ["7", "300", "301"]
    assert len(rows_of("out/tables/soft.npy.csv")) == 3
    assert rows_of("out/tables/empty.png.csv") == []
    Path("out/whole/ids.tif.tif").unlink()
    again = run("split", model, folder, "-o", "out", "--skip-existing", status=1)
    assert "1 done, 2 skipped, 1 failed" in again.stderr


def test_markers_and_images(run, fill, model):
    fill([PAIR | SINGLE])
    fill([disc(PAIR.shape, (20, 20), 2)], "spots")
    result = run("split", model, "masks", "--markers", "spots", "--images", "masks", "-o", "out")
    assert "2 objects" in result.stderr
