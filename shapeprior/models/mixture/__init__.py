"""A mixture of ShapeOdds, for several classes or viewpoints."""

from .model import Mixture

__all__ = ["Mixture"]
