"""Every demo runs, and ends in a picture."""

import runpy
import sys
from pathlib import Path

import pytest
from PIL import Image

DEMOS = sorted(Path(__file__).parents[1].glob("demos/[!_]*.py"))


@pytest.mark.parametrize("demo", DEMOS, ids=lambda path: path.stem)
def test_a_demo_draws_a_picture(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(demo.parent)
    monkeypatch.setattr(sys, "argv", [str(demo), "--quick", "--output", "out"])
    runpy.run_path(str(demo), run_name="__main__")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    pictures = [*tmp_path.glob("out/*.png"), *tmp_path.glob("out/*.gif")]
    assert pictures
    for path in pictures:
        with Image.open(path) as picture:
            darkest, lightest = picture.convert("L").getextrema()
        assert darkest < lightest, f"{path.name} is blank"
