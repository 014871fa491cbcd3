"""A model with pose, robustness and a file: the prior that users hold."""
