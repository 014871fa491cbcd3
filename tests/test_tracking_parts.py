"""The tracker's kernels against slow twins, and its parts on cases with known answers."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from shapeprior.adapters.tracking.view import View

from shapeprior.adapters.tracking.motion import Flow, camera_motion
from shapeprior.adapters.tracking.silhouettes import CELLS, Silhouettes
from shapeprior.appearance.features import Exposure
from shapeprior.datasets import walk
from shapeprior.kernels.tracking import count_by_place, read_by_place, sharpen

F = np.float32


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_counting_and_reading_by_place(rng):
    colours, weights = rng.integers(0, 5, (7, 9), np.int32), rng.random((7, 9), F)
    down, across = 2 * rng.random(7, F), 3 * rng.random(9, F)
    at = np.broadcast_arrays(down[:, None], across, colours)
    counts, expected = np.zeros((2, 3, 4, 5), F)
    count_by_place(colours, weights, down, across, counts)
    np.add.at(expected, tuple(np.rint(at).astype(int)), weights)
    np.testing.assert_allclose(counts, expected, atol=1e-6)
    read = read_by_place(counts, colours, down, across)
    np.testing.assert_allclose(read, ndi.map_coordinates(counts, at, order=1), atol=1e-5)


def test_sharpen_is_joint_bilateral_upsampling(rng):
    pixels, blocks = rng.random((12, 15, 3), F), rng.random((4, 5, 3), F)
    mask, share = rng.random((4, 5)) > 0.5, rng.choice(F([0, 0.5, 1]), (12, 15))
    expected, places = share.copy(), np.indices(mask.shape).transpose(1, 2, 0)
    for pixel in np.argwhere(share == 0.5):
        colour = np.square((blocks - pixels[*pixel]) / 0.3).sum(2)
        distance = np.square(places - (pixel - 1) / 3).sum(2)
        near = np.abs(places - pixel // 3).max(2) <= 1
        expected[*pixel] = np.average(mask, weights=near / ((1 + colour) * (1 + distance)) ** 2)
    sharpen(share, pixels, blocks, mask, 0.3)
    np.testing.assert_allclose(share, expected, atol=1e-5)


@pytest.mark.parametrize("move", [(0, 0), (1.5, -3.25)])
@pytest.mark.parametrize("factor", [1, 2])
def test_motion_between_views_is_recovered(rng, move, factor):
    ground = ndi.gaussian_filter(rng.random((200, 220, 1)), (3, 3, 0))
    before = View(ground, Exposure.of(ground), np.s_[20:180, 20:180], factor)
    now = View(ndi.shift(ground, (*move, 0)), Exposure.of(ground), np.s_[26:180, 14:190], factor)
    camera = camera_motion(before, np.ones(before.shape, bool), now, np.eye(3))
    np.testing.assert_allclose(camera[:2] @ (100, 100, 1) - 100, move, atol=0.1)
    step, zoom, turn = Flow.between(before, now, np.zeros(2)).of(now.inside, now)
    np.testing.assert_allclose([*step, 30 * zoom, turn], [*move, 30, 0], atol=0.3)


def test_a_periodic_shape_is_forecast_through_frames_that_show_nothing(rng):
    cycle, memory = (rng.random((7, CELLS, CELLS)) > 0.5).astype(F), Silhouettes()
    for frame in range(80):  # longer than the history
        memory.add(cycle[frame % 7], np.ones((CELLS, CELLS), F))
    for frame in range(80, 100):
        assert np.array_equal(memory.forecast() > 0.5, cycle[frame % 7])
        memory.add(memory.forecast(), np.zeros((CELLS, CELLS), F))


def test_generated_walks_differ_only_by_their_obstacle():
    plain, walled = (walk(30, size=(48, 96), behind=behind) for behind in (None, "wall"))
    assert np.array_equal(plain.masks, walled.masks)
    assert np.array_equal(plain.masks, plain.visible)
    assert not walled.visible.any((1, 2)).all()
    assert np.array_equal(plain.frames[..., :20, :], walled.frames[..., :20, :])


def test_a_panning_camera_keeps_the_walker_in_place():
    columns = [np.nonzero(mask)[1].mean() for mask in walk(10, size=(48, 96), pan=1).masks]
    assert np.ptp(columns) < 2


@pytest.mark.parametrize("bad", [{"n": 0}, {"behind": "tree"}, {"pan": 2}, {"size": (8, 8)}])
def test_bad_walks_are_refused(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must"):
        walk(**bad)
