"""Judging a segmenter's output without its truth."""
