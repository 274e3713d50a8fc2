"""What follows from an elastic tensor (6x6, Voigt order, GPa)."""

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.strains import orbit, to_voigt, unit_strain
from aiida_lupine.records.cases import Moduli


def _sums(matrix: Floats) -> tuple[float, float, float]:
    return matrix.diagonal()[:3].sum(), matrix[[0, 0, 1], [1, 2, 2]].sum(), matrix.diagonal()[3:].sum()


def moduli(tensor: Floats) -> Moduli:
    """Voigt, Reuss and Hill averages, and the isotropic constants from Hill's. They mean little unless `stable`."""
    normal, cross, shear = _sums(tensor)
    k_voigt, g_voigt = (normal + 2 * cross) / 9, (normal - cross + 3 * shear) / 15
    normal, cross, shear = _sums(np.linalg.pinv(tensor))
    k_reuss, g_reuss = 1 / (normal + 2 * cross), 15 / (4 * normal - 4 * cross + 3 * shear)
    k, g = (k_voigt + k_reuss) / 2, (g_voigt + g_reuss) / 2
    # Scaled so that the eigenvalues do not depend on the frame.
    kelvin = np.sqrt([1, 1, 1, 2, 2, 2])
    softest = np.linalg.eigvalsh(tensor * np.outer(kelvin, kelvin))[0]
    return Moduli(
        k_voigt=k_voigt,
        k_reuss=k_reuss,
        k_vrh=k,
        g_voigt=g_voigt,
        g_reuss=g_reuss,
        g_vrh=g,
        youngs_modulus=9 * k * g / (3 * k + g),
        poisson_ratio=(3 * k - 2 * g) / (6 * k + 2 * g),
        universal_anisotropy=5 * g_voigt / g_reuss + k_voigt / k_reuss - 6,
        lowest_eigenvalue=softest,
        stable=bool(softest > 0),
    )


def rotated(tensor: Floats, rotation: Floats) -> Floats:
    """The tensor of the crystal after each of its vectors v has become `rotation` @ v."""
    bond = to_voigt(orbit(np.array([unit_strain(index) for index in range(6)]), rotation[None])).T
    return bond @ tensor @ bond.T
