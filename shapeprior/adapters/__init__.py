"""The prior inside segmentation loops. Adapters know the protocol, never a model."""
