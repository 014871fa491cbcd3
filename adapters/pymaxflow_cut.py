"""A graph cut in PyMaxflow (GPL): the prior is one more pair of terminal edges."""

import maxflow
from example import colour_contrast, compare

from shapeprior.adapters import ShapeTerm


def segment(scene, prior=None):
    contrast = colour_contrast(scene)
    graph = maxflow.GraphFloat()
    nodes = graph.add_grid_nodes(contrast.shape)
    graph.add_grid_edges(nodes, 0.5)
    # A node that ends on the sink's side, which is the object, cuts its edge from the source.
    graph.add_grid_tedges(nodes, 2 * (1 - contrast), 2 * contrast)
    graph.maxflow()
    if prior:
        term = ShapeTerm(prior, box=scene.box)
        term.update(mask=graph.get_grid_segments(nodes))
        background_cost, object_cost = term.unaries()
        graph.add_grid_tedges(nodes, object_cost, background_cost)  # terminal edges accumulate
        graph.maxflow()
    return graph.get_grid_segments(nodes)


if __name__ == "__main__":
    compare(segment)
