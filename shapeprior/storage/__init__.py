"""The model file, and what it remembers of training."""
