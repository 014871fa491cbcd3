from . import adapters as adapters
from . import datasets as datasets
