"""A radial network as a table: a cubic spline in the distance, for each of its outputs."""

from collections.abc import Callable

import numpy as np

from aiida_lupine.arrays import Floats

ROWS = 240
"""Enough that forces are right to single precision. It puts a knot where SevenNet's cutoff function sets in."""


def radial_table(function: Callable[[Floats], Floats], cutoff: float) -> Floats:
    """Shape (ROWS, 4, outputs): in each row, the coefficients of 1, t, t^2 and t^3, where t runs from 0 to 1.

    `function` takes distances (A) up to the `cutoff`, and gives a row of outputs for each, in double precision.
    """
    from scipy.interpolate import CubicSpline

    # Some radial bases are 0 / 0 at zero, and some networks are cut off at the cutoff itself.
    distances = np.linspace(0, cutoff, ROWS + 1).clip(1e-7, cutoff - 1e-9)
    highest_first = CubicSpline(np.arange(ROWS + 1), function(distances)).c
    return np.ascontiguousarray(highest_first[::-1].swapaxes(0, 1), np.float32)


def places_in_table(distances: Floats, cutoff: float) -> Floats:
    """Each distance as its row plus t."""
    return np.minimum(distances * (ROWS / cutoff), ROWS - 1e-9)
