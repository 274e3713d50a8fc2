"""The elastic tensor from strains and stresses. Stresses, tensors and moduli are in GPa."""

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.strains import orbit, to_voigt

ENGINEERING = np.array([1, 1, 1, 2, 2, 2])


def fit_tensor(strains: Floats, stresses: Floats, rotations: Floats) -> Floats:
    """Fit stress = residual stress + C strain to the samples and their symmetry images; return C (6x6, symmetric)."""
    design = to_voigt(orbit(strains, rotations)) * ENGINEERING
    design = np.column_stack([design, np.ones(len(design))])
    solution, _, rank, _ = np.linalg.lstsq(design, to_voigt(orbit(stresses, rotations)), rcond=1e-6)
    if rank < 7:
        raise ValueError(f"the strains span only {rank - 1} of the 6 directions")
    return (solution[:6] + solution[:6].T) / 2


def cubic_constants(tensor: Floats) -> Floats:
    """C11, C12 and C44 of the nearest cubic tensor whose axes are x, y and z."""
    return np.array(
        [tensor.diagonal()[:3].mean(), tensor[[0, 0, 1], [1, 2, 2]].mean(), tensor.diagonal()[3:].mean()],
    )


def cubic_bulk_modulus(constants: Floats) -> Floats:
    """K = (C11 + 2 C12) / 3, for constants of shape (..., 3)."""
    return (constants[..., 0] + 2 * constants[..., 1]) / 3


def cubic_is_stable(c11: float, c12: float, c44: float) -> bool:
    """Born's conditions for a cubic crystal."""
    return bool(c11 > c12 and c11 + 2 * c12 > 0 and c44 > 0)


def cubic_tensor(c11: float, c12: float, c44: float) -> Floats:
    tensor = np.diag([c11 - c12] * 3 + [c44] * 3)
    tensor[:3, :3] += c12
    return tensor
