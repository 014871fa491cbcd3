"""An instance map, with all that `split` and `refine_instances` learn from it before they start."""

from functools import cached_property

import numpy as np

from ...geometry.overlap import overlap
from ...inputs import as_spacing
from ...keywords import keyword
from ...protocol import traits_of
from ..shape_term import MASK_EVIDENCE, ShapeTerm
from .clumps import Clump, clumps_of
from .completion import Completer
from .covering import Shape
from .division import divide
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

    def divide(
        self, clump: Clump, markers: np.ndarray | None = None, valleys: np.ndarray | None = None
    ) -> list[Shape]:
        """A few measures cannot tell a wing from a butterfly, so there the prior has a veto."""
        shapes = divide(clump, self.norm, markers, valleys)
        if len(shapes) > 1 and self.norm.is_intricate and (markers is None or not len(markers)):
            of_pieces = np.mean([self._agreement(clump, shape.members) for shape in shapes])
            if self._agreement(clump, clump.whole.members) > of_pieces:
                return [Shape(clump.whole.members, self.norm.cost(clump.whole))]
        return shapes

    def _agreement(self, clump: Clump, members: np.ndarray) -> float:
        """The overlap of some of a clump's pixels with the prior's fit to them alone."""
        mask = clump.drawn(np.isin(clump.whole.members, members))
        mask = np.pad(mask, [(side // 2,) * 2 for side in mask.shape])
        fit = self.term.infer(np.where(mask, MASK_EVIDENCE, -MASK_EVIDENCE), None)
        return overlap(fit.object_log_odds > 0, mask)
