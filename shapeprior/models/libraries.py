"""scikit-learn, which only training needs."""

import os
from importlib import import_module
from types import ModuleType

OPENMP_VARIABLES = {"KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"}


def scikit_learn(module: str) -> ModuleType:
    """Import one of its modules, and take back the OpenMP settings that the import makes.

    We call none of its OpenMP code, and the environment is the caller's.
    """
    unset = [name for name in OPENMP_VARIABLES if name not in os.environ]
    imported = import_module(f"sklearn.{module}")
    for name in unset:
        os.environ.pop(name, None)
    return imported
