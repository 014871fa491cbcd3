"""An instance map, with all that `split` and `refine_instances` learn from it before they start."""

from functools import cached_property

import numpy as np

from ...inputs import as_spacing
from ...keywords import keyword
from ...protocol import traits_of
from ..shape_term import ShapeTerm
from .clumps import clumps_of
from .completion import Completer
from .norms import Norm, samples_of


class Crowd:
    """Each id's clump, the norm of one object in this image, and a fitter for them all."""

    def __init__(self, ids: np.ndarray, term: ShapeTerm) -> None:
        if (traits := traits_of(term.prior)).input_shape is not None:
            raise ValueError(
                f"this prior was trained with {keyword('align', 'none')}, so it cannot be moved "
                "from object to object; train it again without"
            )
        traits.check(ids.shape, term.spacing)
        self.ids, self.term, self.spacing = ids, term, as_spacing(term.spacing, ids.ndim)
        self.pixel = np.ones(ids.ndim) * (self.spacing or 1.0)
        self.clumps = list(clumps_of(ids, self.pixel))
        self.completer = Completer(term, self.pixel)

    @cached_property
    def norm(self) -> Norm:
        return Norm.of(samples_of(self.term)).adapted(clump for _, _, clump in self.clumps)
