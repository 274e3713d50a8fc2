"""The axes of IEEE standard 176, read as pymatgen and the Materials Project do, with one sign for one crystal."""

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.moduli import rotated
from aiida_lupine.elasticity.symmetry import find_symmetry, symmetry_dataset
from aiida_lupine.geometry.frames import Frame

_TOLERANCE = 0.01  # A, as in pymatgen
_SAME_LENGTH = 0.002  # A; a relaxation does not fix a cell's edges better.
_LAST_TRICLINIC, _LAST_MONOCLINIC, _LAST_ORTHORHOMBIC, _LAST_HEXAGONAL = 2, 15, 74, 194
_UPPER = np.triu_indices(6)
# Falling along each row, so that the largest weighted sum has C14, C15 and C16 positive where their signs are free.
_WEIGHTS = 0.8 ** np.arange(21)


def in_ieee_frame(tensor: Floats, crystal: Frame) -> Floats:
    """The crystal's tensor (6x6) in its IEEE axes, whatever its cell, orientation and order of atoms.

    The standard ties the axes to the lattice. A lattice with more symmetry than its crystal leaves several sets of
    axes, which give different tensors; the tensor itself then decides.
    """
    dataset = symmetry_dataset(crystal.lattice, crystal.fractional, crystal.numbers, _TOLERANCE)
    axes, unique = _axes(dataset.std_lattice, dataset.number)
    turns = find_symmetry(dataset.std_lattice, np.zeros((1, 3)), np.ones(1, dtype=int), _SAME_LENGTH).rotations
    choices = axes @ turns[np.linalg.det(turns) > 0]
    if unique is not None:
        choices = choices[np.abs(choices[:, unique] @ axes[unique]) > 0.99]
    tensors = [rotated(tensor, choice @ dataset.std_rotation_matrix) for choice in choices]
    return max(tensors, key=lambda each: each[_UPPER] @ _WEIGHTS)


def _axes(conventional: Floats, space_group: int) -> tuple[Floats, int | None]:
    """x1, x2 and x3 as rows, from spglib's conventional cell; and which of them the symmetry singles out, if any."""
    a, b, c = conventional
    shortest, middle, _ = sorted(conventional, key=np.linalg.norm)
    if space_group <= _LAST_TRICLINIC:
        return _right_handed(x3=c, towards_x1=a), None  # A Niggli cell, so a <= b <= c.
    if space_group <= _LAST_MONOCLINIC:
        x3 = min(a, c, key=np.linalg.norm)
        return _right_handed(x3, towards_x1=np.cross(b, x3)), 1
    if space_group <= _LAST_ORTHORHOMBIC:
        return _right_handed(x3=shortest, towards_x1=middle), None
    return _right_handed(x3=c, towards_x1=a), 2 if space_group <= _LAST_HEXAGONAL else None


def _right_handed(x3: Floats, towards_x1: Floats) -> Floats:
    x2 = np.cross(x3, towards_x1)
    axes = np.array([np.cross(x2, x3), x2, x3])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)
