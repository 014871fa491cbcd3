"""The shape models. Pass a configured one to `shapeprior.train` as ``model=``."""

from .base import Examples, Model, Posterior, model_class
from .boltzmann import MSBM, SBM
from .kde import KDE
from .mixture import Mixture
from .pca import PCA
from .shapeodds import ShapeOdds

__all__ = [
    "KDE",
    "MSBM",
    "PCA",
    "SBM",
    "Examples",
    "Mixture",
    "Model",
    "Posterior",
    "ShapeOdds",
    "model_class",
]
