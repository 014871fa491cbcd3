import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import shapeprior as sp


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """The tests' matrices are small, and BLAS threads crawl on a busy machine."""
    import numpy  # noqa: F401  (its BLAS must be loaded to be limited)

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def animals():
    masks = sp.datasets.animals(40, size=(120, 160))
    for mask in masks:
        mask.flags.writeable = False
    return masks


@pytest.fixture(scope="session")
def prior(animals):
    """Trained on the first 30 animals; the last 10 are unseen."""
    return sp.train(animals[:30], model=sp.models.ShapeOdds(factors=32, rounds=9))


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, for the few tests that need it."""
    folder = os.environ.get("SHAPEPRIOR_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SHAPEPRIOR_DATA to the folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def organ_prior():
    """3-D, with the parts 1 and 2."""
    model = sp.models.ShapeOdds(factors=8, rounds=4)
    return sp.train(sp.datasets.organs(10, spacing=2), model=model, spacing=2, augment=False)
