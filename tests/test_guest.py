"""The library lives in other people's processes, and leaves them as it found them."""

import multiprocessing
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import shapeprior as sp
from shapeprior.kernels.jit import kernel

QUICK = sp.models.ShapeOdds(factors=4, rounds=2)


@pytest.fixture(scope="module")
def photo(animals):
    return sp.datasets.scene(animals[35], occlusion=0.2)


def answers(prior, photo, image=None, mask=None):
    """The result of each main job."""
    image = photo.image if image is None else image
    mask = photo.visible if mask is None else mask
    return [
        prior.robust_fit(mask).probability,
        prior.project(mask).log_odds,
        prior.complete(mask, photo.mask & ~photo.visible).probability,
        prior.log_prob(mask),
        prior.typicality(mask),
        prior.sample(2),
        sp.adapters.graph_cut(image, prior, box=photo.box).mask,
    ]


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_array_equal(one, other)


@pytest.fixture(scope="module")
def expected(prior, photo):
    return answers(prior, photo)


def test_priors_and_fits_pickle(prior, photo, expected):
    copy, fit = pickle.loads(pickle.dumps((prior, prior.robust_fit(photo.visible))))
    assert_same(answers(copy, photo), expected)
    assert_array_equal(fit.probability, expected[0])
    assert copy.robust_fit(photo.visible, init=fit).status == "ok"


@pytest.mark.skipif(sys.platform != "linux", reason="only there is fork without exec supported")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_prior_that_has_been_used_works_after_fork(prior, photo, expected):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same(pool.apply_async(answers, (prior, photo)).get(timeout=120), expected)


def test_threads_share_a_fresh_prior(prior, photo, expected, tmp_path):
    prior.save(tmp_path / "prior")
    fresh = sp.load(tmp_path / "prior")  # so that the threads race to fill its caches
    with ThreadPoolExecutor(6) as pool:
        for found in pool.map(answers, [fresh] * 6, [photo] * 6):
            assert_same(found, expected)


def test_threads_train_side_by_side(animals):
    def learn(_):
        return sp.train(animals[:3], model=QUICK, grid=16).sample(2)

    with ThreadPoolExecutor(3) as pool:
        assert_same(pool.map(learn, range(3)), [learn(0)] * 3)


def settings_of_the_process():
    return {
        "thread pools": {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        "OpenCV": (cv2.getNumThreads(), cv2.useOptimized(), cv2.ipp.useIPP()),
        "NumPy's random state": pickle.dumps(np.random.get_state()),  # noqa: NPY002
        "Python's random state": random.getstate(),
        "floating-point errors": np.geterr(),
        "warnings": list(warnings.filters),
        "environment": dict(os.environ),
    }


def test_the_callers_settings_and_random_state_are_left_alone(animals, photo, expected):
    cv2.setRNGSeed(1)
    next_of_opencv = cv2.randu(np.zeros(4), 0, 1)
    cv2.setRNGSeed(1)

    with threadpool_limits(2):  # not the 1 that a library would set
        before = settings_of_the_process()
        small = sp.train(animals[:2], model=QUICK, grid=12, augment=False)
        small.sample(1, given=small.robust_fit(photo.visible))
        sp.adapters.graph_cut(photo.image, small, box=photo.box)
        assert settings_of_the_process() == before
    assert_array_equal(cv2.randu(np.zeros(4), 0, 1), next_of_opencv)


def test_the_first_training_of_a_process_leaves_its_environment_alone():
    script = (
        "import os, shapeprior as sp; masks = sp.datasets.animals(2); before = dict(os.environ); "
        "sp.train(masks, grid=8, augment=False); assert dict(os.environ) == before"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = {
    "writable": np.copy,
    "read-only": read_only,
    "Fortran": np.asfortranarray,
    "strided": lambda array: array.repeat(2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_memory_layout_does_not_matter_and_inputs_stay(prior, photo, expected, layout):
    image, mask = layout(photo.image), layout(photo.visible)
    assert_same(answers(prior, photo, image, mask), expected)
    assert_same([image, mask], [photo.image, photo.visible])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_float32_inputs_need_no_copy_and_still_stay(prior, photo, layout):
    soft = np.where(photo.visible, 0.9, 0.1).astype(np.float32)
    for call, values in [(prior.robust_fit, soft), (prior.infer, 8 * soft - 4)]:
        given = layout(values)
        assert_allclose(call(given).probability, call(values.copy()).probability, atol=1e-3)
        assert_array_equal(given, values)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">i2", "i8", "u8", "f2", "f4", ">f4", "f8"])
def test_the_dtype_does_not_matter(prior, photo, expected, dtype):
    image = None if dtype == "i1" else photo.image.astype(dtype)
    *found, cut = answers(prior, photo, image, photo.visible.astype(dtype))
    for one, other in zip(found, expected, strict=False):
        assert_allclose(one, other, atol=1e-3)
    assert (cut != expected[-1]).mean() < 1e-3


def test_training_takes_any_dtype_and_layout_and_changes_nothing(animals):
    plain = sp.train(animals[:5], model=QUICK, grid=16)
    dtypes = ["f4", "u1", ">i2", "f8", "?"]
    given = [f(m.astype(t)) for f, m, t in zip(LAYOUTS.values(), animals, dtypes, strict=False)]
    mixed = sp.train(given, model=QUICK, grid=16)
    assert_allclose(mixed.log_prob(animals[35]), plain.log_prob(animals[35]), rtol=1e-3)
    assert_same(given, animals[:5])


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_ctrl_c_stops_training():
    code = """if True:
        import signal, shapeprior as sp
        masks = sp.datasets.animals(3, size=(60, 80))
        sp.train(masks, model=sp.models.ShapeOdds(factors=4, rounds=2), grid=16)
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        for delay in (0.01, 0.1, 0.3):
            signal.setitimer(signal.ITIMER_VIRTUAL, delay)
            try:
                sp.train(masks, model=sp.models.ShapeOdds(factors=4, rounds=10**9), grid=16)
            except KeyboardInterrupt:
                print("stopped")
    """
    output = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120)
    assert output.split() == ["stopped"] * 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_ctrl_c_inside_a_kernel_is_a_keyboard_interrupt():
    @kernel
    def two_arrays(steps):
        sums = np.zeros(2)
        for step in range(steps):
            sums[step % 2] += np.sin(step)
        return sums, sums.copy()

    two_arrays(1)
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
            for _ in range(100):
                two_arrays(3_000_000)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)


@pytest.fixture
def use_a_kernel(tmp_path):
    """Run a kernel in a new process, from a copy of the package; return its stderr."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sp.__file__).parent, tmp_path / "shapeprior", ignore=ignore)
    code = """if True:
        import numpy as np, os, shapeprior
        from shapeprior.kernels.logistic import sigmoid
        assert shapeprior.__file__.startswith(os.getcwd())
        assert np.allclose(sigmoid(np.zeros(3, np.float32)), 0.5)
    """

    def use(**environment):
        inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
        command = [sys.executable, "-B", "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env=inherited | environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        return done.stderr

    return use


def test_compiling_is_announced_once_and_loading_from_the_cache_never(use_a_kernel):
    assert use_a_kernel().count("compiling") == 1
    assert use_a_kernel() == ""


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is elsewhere")
def test_an_install_with_nowhere_to_write_works(use_a_kernel, tmp_path):
    blocked = tmp_path / "shapeprior/kernels/__pycache__"
    blocked.touch()  # unlike permissions, a file in the folder's place stops root too
    before = sorted(tmp_path.rglob("*"))
    assert "NUMBA_CACHE_DIR" in use_a_kernel(XDG_CACHE_HOME=str(blocked), HOME=str(blocked))
    assert sorted(tmp_path.rglob("*")) == before
