"""Poses, windows and resampling, in any number of dimensions."""
