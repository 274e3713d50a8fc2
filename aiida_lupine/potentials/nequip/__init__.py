"""One fused evaluator for the NequIP family: Nequix and SevenNet.

An atom's features are a list with an array for each degree l, of shape (atoms, 2l + 1, channels). In each layer, every
neighbour sends its features times the spherical harmonics of the bond, along several *paths*, each of which couples a
degree of the features and one of the harmonics to one of the output, weighted by a function of the bond's length.
"""
