"""Seeds without clicks: a deformable part detector, trained on the masks' boxes."""

from .finder import SeedFinder, train_seed_finder

__all__ = ["SeedFinder", "train_seed_finder"]
