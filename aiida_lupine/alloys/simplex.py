"""The lowest mixture of phases that each have one composition, compiled."""

import numpy as np
from numba import njit

from aiida_lupine.arrays import Floats, Ints


@njit(cache=True, nogil=True)
def lowest_mixtures(fractions: Floats, energies: Floats, compositions: Floats) -> tuple[Ints, Floats]:
    """For each composition, the phases of its lowest mixture and their shares. The first phases are the elements.

    This is the simplex method. A library's solver spends a hundred times as long on each of these tiny problems.
    """
    count, size = compositions.shape
    chosen, shares = np.empty((count, size), np.int64), compositions.copy()
    for row in range(count):
        basis, amounts, inverse = np.arange(size), shares[row], np.eye(size)
        for _ in range(50 * size):
            heights = energies - fractions @ (energies[basis] @ inverse)
            entering = heights.argmin()
            if heights[entering] > -1e-7:
                break
            column = inverse @ fractions[entering]
            leaving = np.where(column > 1e-9, amounts / np.maximum(column, 1e-9), np.inf).argmin()
            amount, pivot = amounts[leaving] / column[leaving], inverse[leaving] / column[leaving]
            amounts -= amount * column
            inverse -= np.outer(column, pivot)
            amounts[leaving], inverse[leaving], basis[leaving] = amount, pivot, entering
        chosen[row] = basis
    return chosen, shares
