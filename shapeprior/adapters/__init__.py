"""The prior inside segmentation loops. Adapters know the protocol, never a model."""

from shapeprior.adapters._min_cut import min_cut as min_cut
