"""ShapeOdds: variational Bayesian learning of log-odds maps."""

from .model import ShapeOdds

__all__ = ["ShapeOdds"]
