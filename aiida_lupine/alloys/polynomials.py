"""Cubic polynomials on the simplex. Since the fractions add up to 1, every term can be written with degree three."""

from functools import cache
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from aiida_lupine.arrays import Floats, Ints

HIGHER_POWERS = (2, 3, 4, 5)
"""Of x_i - x_j, in the terms x_i x_j (x_i - x_j)^n that are past the cubic."""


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


def mixing_terms(size: int, family: str) -> Floats:
    """Terms that vanish at every corner, as columns of coefficients of the monomials.

    `misfit` has none, `pairs` has x_i x_j, and `triples` adds x_i x_j (x_i - x_j) and x_i x_j x_k.
    """
    unit = np.eye(size)
    terms = [[unit[i], unit[j]] for i, j in combinations(range(size), 2)] if family != "misfit" else []
    if family == "triples":
        terms += [[unit[i], unit[j], unit[i] - unit[j]] for i, j in combinations(range(size), 2)]
        terms += [list(unit[list(triple)]) for triple in combinations(range(size), 3)]
    count = monomials(unit).shape[1]
    return np.array([product_of_averages(functions, size) for functions in terms]).reshape(-1, count).T


def edge_shapes(difference: Floats) -> Floats:
    """For each of HIGHER_POWERS, a polynomial of x_i - x_j that is 1 at a corner.

    Times x_i x_j, they are orthogonal along the edge to each other and to every cubic that vanishes at the corners.
    """
    from scipy.special import eval_gegenbauer

    return np.array([eval_gegenbauer(n, 2.5, difference) / eval_gegenbauer(n, 2.5, 1.0) for n in HIGHER_POWERS])


def smooth_terms(x: Floats) -> Floats:
    """The `triples` terms and then, for each of `edge_shapes`, a term for each pair."""
    first, second = np.triu_indices(x.shape[1], 1)
    higher = x[:, first] * x[:, second] * edge_shapes(x[:, first] - x[:, second])
    return np.hstack([monomials(x) @ mixing_terms(x.shape[1], "triples"), *higher])
