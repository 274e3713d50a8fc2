"""Young's modulus by direction. Tensors are 6x6, in Voigt order and GPa, and must be stable."""

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.strains import VOIGT_COLUMNS, VOIGT_ROWS


def youngs_along(tensor: Floats, directions: Floats) -> Floats:
    """E (GPa) under uniaxial stress along each of `directions`, which have shape (..., 3) and any length."""
    units = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
    stresses = units[..., VOIGT_ROWS] * units[..., VOIGT_COLUMNS]
    return 1 / (stresses @ np.linalg.inv(tensor) * stresses).sum(axis=-1)


def youngs_range(tensor: Floats) -> tuple[float, float]:
    """The lowest and the highest E (GPa) over all directions, on a grid of one degree."""
    polar, azimuth = np.meshgrid(np.radians(np.arange(180)), np.radians(np.arange(180)), sparse=True)
    components = np.broadcast_arrays(np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar))
    moduli = youngs_along(tensor, np.stack(components, axis=-1))
    return float(moduli.min()), float(moduli.max())
