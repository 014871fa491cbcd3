"""`graph_cut`: a network finds the object on a coarse grid, and a minimum cut places its edge."""
