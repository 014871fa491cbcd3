"""The shape models. Pass a configured one to `shapeprior.train` as ``model=``."""

from .base import Examples, Model, Posterior, model_class
from .boltzmann import MSBM, SBM
from .kde import KDE
from .pca import PCA
from .shapeodds import ShapeOdds

__all__ = ["MSBM", "SBM", "KDE", "PCA", "Examples", "Model", "Posterior", "ShapeOdds", "model_class"]
