"""Made-up shapes, and photos and videos of them, for demos and tests. Nothing is downloaded."""

from .scenes import Scene, scene
from .shapes import animals
from .videos import Clip, walk

__all__ = ["Clip", "Scene", "animals", "scene", "walk"]
