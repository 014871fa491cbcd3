"""Made-up shapes, and photos and videos of them, for demos and tests. Nothing is downloaded."""

from .crowds import Cells, cells
from .labelled import animal_parts, organs
from .scenes import Scene, scene
from .shapes import animals
from .tangles import worms
from .videos import Arena, Clip, arena, walk

__all__ = [
    "Arena",
    "Cells",
    "Clip",
    "Scene",
    "animal_parts",
    "animals",
    "arena",
    "cells",
    "organs",
    "scene",
    "walk",
    "worms",
]
