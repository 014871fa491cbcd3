"""One command in each file: NAME.py holds a click command called NAME.

`--help` imports them all, so none may import NumPy or Numba before it runs. `shapeprior` and
`shapeprior.io` load their names on first use, and may be imported at the top.
"""
