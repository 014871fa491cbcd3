"""Shape Boltzmann Machines, binary and multinomial, and learning parts from seeds.

Equation numbers are those of Kirillov, Gavrikov, Lobacheva, Osokin and Vetrov, "Deep Part-Based
Generative Shape Model with Latent Variables".
"""

from .model import MSBM, SBM

__all__ = ["MSBM", "SBM"]
