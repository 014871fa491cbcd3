from . import adapters as adapters
from . import datasets as datasets
from . import models as models
from .geometry.pose import Pose as Pose
from .prior.prior import Prior as Prior
from .protocol import Fit as Fit
from .protocol import ShapePrior as ShapePrior
from .training.train import train as train
from .io import read_mask as read_mask
from .io import read_masks as read_masks
from .prior.prior import load as load
from . import testing as testing
from . import plot as plot
from .training.seed_finder import train_seed_finder as train_seed_finder
from . import evaluation as evaluation
__version__: str
