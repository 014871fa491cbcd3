from ._graph_cut import graph_cut as graph_cut
from ._min_cut import min_cut as min_cut
from .result import Segmentation as Segmentation
from .shape_term import ShapeTerm as ShapeTerm
