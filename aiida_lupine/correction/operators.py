"""The preprint's two operators. Rows are elements; columns are C11, C12 and C44 in GPa."""

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.tensor import cubic_bulk_modulus

LEAST_ELEMENTS = 3
"""One to hold out, and two for the centred errors to have a direction."""


def principal_bias(raw: Floats, pbe: Floats) -> Floats:
    """v0.1: the first right singular vector of the centred errors times its singular value, along the mean error.

    The singular value grows with the root of the number of elements, so this overshoots. It is kept as published.
    """
    errors = raw - pbe
    mean = errors.mean(axis=0)
    _, values, vectors = np.linalg.svd(errors - mean, full_matrices=False)
    bias = values[0] * vectors[0]
    return -bias if bias @ mean < 0 else bias


def bulk_alpha(raw: Floats, pbe: Floats, r2scan: Floats) -> float:
    """v0.2: the least-squares alpha in K(raw + alpha * shift) = K(r2SCAN), with shift = r2SCAN - PBE.

    Where no element has a shift the data say nothing, and alpha is 1: the shift as it stands.
    """
    shift = cubic_bulk_modulus(r2scan - pbe)
    if not shift.any():
        return 1.0
    return float(shift @ cubic_bulk_modulus(r2scan - raw) / (shift @ shift))
