"""From masks to a prior: alignment, the choice of grid, augmentation and learning."""
