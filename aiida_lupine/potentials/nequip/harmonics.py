"""Real spherical harmonics as polynomials in a direction's components."""

from collections.abc import Callable
from functools import cache
from math import isqrt

import numpy as np

from aiida_lupine.arrays import Floats


@cache
def exponents(highest: int) -> list[tuple[int, ...]]:
    """Of x, y and z in each monomial up to a degree, the lowest degrees first."""
    return [
        (a, b, total - a - b) for total in range(highest + 1) for a in range(total + 1) for b in range(total - a + 1)
    ]


def highest_degree(coefficients: Floats) -> int:
    return isqrt(coefficients.shape[1]) - 1


def monomials(directions: Floats, highest: int) -> Floats:
    """A row for each direction."""
    components, powers = np.ascontiguousarray(directions.T), exponents(highest)
    values = np.empty((len(powers), len(directions)), directions.dtype)
    values[0] = 1
    for index, power in enumerate(powers[1:], 1):
        axis = next(axis for axis in range(3) if power[axis])
        np.multiply(values[powers.index(_lowered(power, axis))], components[axis], out=values[index])
    return values.T


def _lowered(power: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return (*power[:axis], power[axis] - 1, *power[axis + 1 :])


def fit_harmonics(function: Callable[[Floats], Floats], highest: int) -> Floats:
    """The coefficients of the monomials in a `function` that gives the harmonics of unit vectors, degree by degree."""
    directions = np.random.default_rng(0).normal(size=(200, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    terms, values = monomials(directions, highest), function(directions)
    coefficients = np.zeros((terms.shape[1], values.shape[1]))
    for degree in range(highest + 1):
        own, columns = np.sum(exponents(highest), axis=1) == degree, components(degree)
        coefficients[own, columns] = np.linalg.lstsq(terms[:, own], values[:, columns])[0]
    return coefficients


def components(degree: int) -> slice:
    """Where one degree lies among the harmonics."""
    return slice(degree**2, (degree + 1) ** 2)


def derivative(coefficients: Floats, axis: int) -> Floats:
    """The coefficients of the polynomials' derivatives by x, y or z."""
    powers, result = exponents(highest_degree(coefficients)), np.zeros_like(coefficients)
    for power, row in zip(powers, coefficients, strict=True):
        if power[axis]:
            result[powers.index(_lowered(power, axis))] = power[axis] * row
    return result


def standard_harmonics(highest: int) -> Floats:
    """The coefficients of harmonics whose mean square on the sphere is 1."""
    from scipy.special import sph_harm_y

    def real(directions: Floats) -> Floats:
        polar, azimuth = np.arccos(directions[:, 2]), np.arctan2(directions[:, 1], directions[:, 0])
        columns = []
        for degree in range(highest + 1):
            for order in range(-degree, degree + 1):
                value = sph_harm_y(degree, abs(order), polar, azimuth) * np.sqrt(4 * np.pi * (2 if order else 1))
                columns.append(value.imag if order < 0 else value.real)
        return np.column_stack(columns)

    return fit_harmonics(real, highest)


def gaunt_coupling(coefficients: Floats, first: int, second: int, third: int) -> Floats:
    """The Clebsch-Gordan coefficients, of unit norm, of three degrees with an even sum: their triple integrals."""
    highest = highest_degree(coefficients)
    heights, weights = np.polynomial.legendre.leggauss(2 * highest + 1)
    height, azimuth = np.meshgrid(heights, np.linspace(0, 2 * np.pi, 3 * highest + 1, endpoint=False))
    radius = np.sqrt(1 - height**2)
    directions = np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), height], axis=-1).reshape(-1, 3)
    values = monomials(directions, highest) @ coefficients
    factors = (values[:, components(degree)] for degree in (first, second, third))
    integrals = np.einsum("q,qi,qj,qk->ijk", np.tile(weights, len(height)), *factors)
    return integrals / np.linalg.norm(integrals)
