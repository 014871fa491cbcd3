"""`level_set`: a contour that moves under the forces of an image and of a prior."""
