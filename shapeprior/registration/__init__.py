"""Finding where a shape lies in an image, and fitting the model there."""
