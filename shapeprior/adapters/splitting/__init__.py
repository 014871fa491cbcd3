"""Dividing clumps into whole objects: propose shapes, then choose the best covering."""
