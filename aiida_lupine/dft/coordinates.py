"""A crystal's strain and the moves of its ions as one vector: six strains, and then three moves (A) for each ion.

The strains have Mandel's factor of sqrt(2) on the shears, so that rotations keep lengths. They are multiplied by the
cube root of the volume, so that they are about as stiff as the moves. A gradient is in eV/A, and a Hessian in eV/A^2.
"""

import numpy as np
from scipy.linalg import block_diag

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.strains import orbit, to_voigt, unit_strain
from aiida_lupine.elasticity.symmetry import atom_operations
from aiida_lupine.geometry.frames import Frame

MANDEL = np.sqrt([1, 1, 1, 2, 2, 2])
_UNIT_STRAINS = np.array([unit_strain(index) / MANDEL[index] for index in range(6)])
_TOLERANCE = 1e-4  # A; the cells here have been made exactly symmetric.


def strain_length(crystal: Frame) -> float:
    """A"""
    return float(np.cbrt(crystal.volume))


def moved(crystal: Frame, step: Floats) -> Frame:
    stretch = np.eye(3) + np.tensordot(step[:6], _UNIT_STRAINS, 1) / strain_length(crystal)
    moves = step[6:].reshape(-1, 3) @ np.linalg.inv(crystal.lattice)
    return crystal.moved(crystal.lattice @ stretch, crystal.fractional + moves)


def gradient(crystal: Frame, forces: Floats, stress: Floats) -> Floats:
    """From forces (eV/A) and the stress (eV/A^3, positive in tension) at or near the `crystal`."""
    return np.concatenate([to_voigt(stress) * MANDEL * strain_length(crystal) ** 2, -forces.ravel()])


def sizes(crystal: Frame, step: Floats) -> tuple[float, float]:
    """A step's largest strain, and its longest move (A)."""
    strain = np.abs(step[:6] / MANDEL).max() / strain_length(crystal)
    return float(strain), float(np.linalg.norm(step[6:].reshape(-1, 3), axis=1).max())


def operations(crystal: Frame) -> Floats:
    """Each symmetry operation as an orthogonal matrix on these vectors."""
    rotations, sources = atom_operations(crystal.lattice, crystal.fractional, crystal.numbers, _TOLERANCE)
    on_strains = [(to_voigt(orbit(_UNIT_STRAINS, rotation[None])) * MANDEL).T for rotation in rotations]
    on_moves = [np.kron(np.eye(len(crystal))[each], turn) for turn, each in zip(rotations, sources, strict=True)]
    return np.array(list(map(block_diag, on_strains, on_moves)))
