"""`python -m shapeprior` is the `shapeprior` command."""

from .cli import main

main()
