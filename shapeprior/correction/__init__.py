"""The corrector: what is true, given a segmenter's evidence and the model's prediction."""
