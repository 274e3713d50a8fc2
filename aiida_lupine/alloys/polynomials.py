"""Cubic polynomials on the simplex. Since the fractions add up to 1, every term can be written with degree three."""

from functools import cache
from itertools import combinations_with_replacement, product

import numpy as np

from aiida_lupine.arrays import Floats, Ints


@cache
def _exponents(size: int) -> Ints:
    return np.array(list(combinations_with_replacement(range(size), 3)))


@cache
def _collector(size: int) -> Floats:
    place = {tuple(triple): index for index, triple in enumerate(_exponents(size).tolist())}
    return np.eye(len(place))[[place[tuple(sorted(triple))] for triple in product(range(size), repeat=3)]]


def monomials(x: Floats) -> Floats:
    """x_i x_j x_k for i <= j <= k, one row per composition."""
    first, second, third = _exponents(x.shape[1]).T
    columns = np.ascontiguousarray(x.T)
    return (columns[first] * columns[second] * columns[third]).T


def product_of_averages(functions: list[Floats], size: int) -> Floats:
    """The coefficients of (f . x)(g . x)(h . x), for up to three functions of the element."""
    f, g, h = functions + [np.ones(size)] * (3 - len(functions))
    return np.einsum("i,j,k->ijk", f, g, h).ravel() @ _collector(size)
