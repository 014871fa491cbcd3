import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import shapeprior as sp
from shapeprior import plot
from shapeprior.plot.tiles import CLUTTER, INK, MISSING, PAPER, part_colours
from shapeprior.protocol import Parts


def pictures(figure, axes=0):
    return [np.asarray(image.get_array()) for image in figure.axes[axes].images]


def coloured(picture, colour):
    return np.abs(picture - colour).max(-1) < 0.2


def proportions(figure):
    extents = np.array([image.get_extent() for image in figure.axes[0].images])
    return (extents[:, 1] - extents[:, 0]) / (extents[:, 2] - extents[:, 3])


@pytest.fixture(scope="module")
def bars():
    """A prior of shapes that vary in one way only: the length of a bar."""
    masks = np.zeros((12, 12, 24), bool)
    for length, mask in enumerate(masks, 8):
        mask[3:9, 2:length] = True
    return sp.train(masks, align="none", augment=False, spacing=(3, 1))


def test_mean_is_the_prior_probability_in_true_proportions(bars):
    figure = plot.mean(bars)
    dark = coloured(pictures(figure)[0], INK)
    assert dark[3:9, 2:8].all() and not dark[:, 20:].any()
    assert proportions(figure) == pytest.approx(24 / 36)


def test_the_first_mode_is_the_way_in_which_the_shapes_vary(bars):
    tiles = pictures(plot.modes(bars, 2))
    areas = np.array([(tile.mean(-1) < 0.55).sum() for tile in tiles]).reshape(2, 5)
    assert abs(np.sign(np.diff(areas[0])).sum()) == 4
    assert np.ptp(areas[0]) > 2 * np.ptp(areas[1])


def test_samples_are_the_priors_own(prior):
    shown = [coloured(tile, INK) for tile in pictures(plot.samples(prior, 7, rng=3))]
    assert np.array_equal(shown, prior.sample(7, rng=3))


def test_fit_shows_clutter_and_missing_regions_apart(prior, animals):
    mask = animals[35]
    row, column = np.mean(np.nonzero(mask), 1).astype(int)
    spoiled = mask.copy()
    spoiled[row - 3 : row + 3, column - 3 : column + 3] = False
    spoiled[:5, :5] = True
    fit = prior.robust_fit(spoiled)
    outliers = pictures(plot.fit(fit))[-1]
    assert np.array_equal(coloured(outliers, CLUTTER), (spoiled & ~fit.mask)[fit.window])
    assert coloured(outliers, MISSING)[(mask & ~spoiled)[fit.window]].mean() > 0.9
    assert len(pictures(plot.samples(prior, 2, given=fit))) == 2


def test_parts_get_a_colour_each(prior, animals):
    left = np.broadcast_to(np.arange(prior.grid[1]) < prior.grid[1] / 2, prior.grid)
    parts = Parts((5, 9), np.log(np.where([left, ~left], 0.99, 0.01)))
    result = pictures(plot.fit(replace(prior.project(animals[35]), parts=parts)))[2]
    assert len(np.unique(result.reshape(-1, 3), axis=0)) == 3


def test_an_empty_fit_can_be_drawn(prior):
    figure = plot.fit(prior.robust_fit(np.zeros((20, 30), bool)))
    assert all(coloured(tile, PAPER).all() for tile in pictures(figure))


def test_contact_sheet_puts_suspects_first(prior):
    marked = replace(prior, record=replace(prior.record, suspects=(21,)))
    figure = plot.contact_sheet(marked, names=[f"${i}_$.png" for i in range(30)], limit=8)
    assert [coloured(t, CLUTTER).any() for t in pictures(figure)] == [True] + [False] * 7
    assert figure.axes[0].texts[0].get_text() == "$21_$.png"
    figure.savefig(io.BytesIO(), dpi=30)


def test_contact_sheet_shows_parts_and_an_inverted_mask_as_they_are(animals):
    quick = {"model": sp.models.ShapeOdds(4, 2), "augment": False}
    parts = sp.train(sp.datasets.animal_parts(3), **quick)
    tile = pictures(plot.contact_sheet(parts))[0]
    assert all(coloured(tile, colour).any() for colour in part_colours(np.arange(3)))

    spoiled = sp.train([~animals[0], *animals[1:10]], **quick)
    odd, usual = pictures(plot.contact_sheet(spoiled))[:2]
    assert coloured(odd, PAPER).mean() < 0.5 < coloured(usual, PAPER).mean()


def test_a_volume_is_three_slices_in_true_proportions():
    volume = np.zeros((4, 6, 10), bool)
    volume[3, 1:3, 6:9] = True
    figure = plot.shapes({"box": [volume]}, spacing=(5, 1, 1))
    assert [coloured(tile, INK).sum() for tile in pictures(figure)] == [6, 3, 2]
    assert proportions(figure) == pytest.approx([10 / 6, 10 / 20, 6 / 20])


def test_bad_arguments_are_named(bars):
    with pytest.raises(ValueError, match="count"):
        plot.modes(bars, 0)
    with pytest.raises(ValueError, match="names"):
        plot.contact_sheet(bars, names=["one"])
    with pytest.raises(ValueError, match="rows"):
        plot.shapes({"none": []})


def test_pyplot_is_never_imported():
    code = (
        "import io, sys, shapeprior.plot as p; p.shapes({'a': [[[0, 1]]]}).savefig(io.BytesIO());"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
