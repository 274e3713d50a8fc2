"""A crystal's symmetry, in its own Cartesian frame."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import spglib
from scipy.spatial import KDTree

from aiida_lupine.arrays import Floats, Ints


@dataclass(frozen=True)
class Symmetry:
    space_group: int
    rotations: Floats
    """The point group as orthogonal matrices, shape (n, 3, 3)."""


NO_SYMMETRY = Symmetry(1, np.eye(3)[None])

_GRID = 24  # Steps along a cube's edge, which hold its halves, thirds and eighths.


def symmetry_dataset(lattice: Floats, fractional: Floats, numbers: Ints, tolerance: float) -> Any:
    """What spglib finds to `tolerance` (A), or None."""
    cell: Any = (lattice, fractional, numbers)
    try:
        return spglib.get_symmetry_dataset(cell, symprec=tolerance)
    except spglib.error.SpglibError:  # Other libraries switch spglib from returning None to raising.
        return None


def find_symmetry(lattice: Floats, fractional: Floats, numbers: Ints, tolerance: float) -> Symmetry:
    """Find the symmetry to `tolerance` (A). The rows of `lattice` are the cell vectors."""
    step = abs(float(lattice[0, 0])) / _GRID
    sites = np.rint(fractional * _GRID).astype(int)
    misfit = max(np.abs(lattice - step * _GRID * np.eye(3)).max(), np.abs(fractional @ lattice - step * sites).max())
    # On the grid, an operation either holds far within the tolerance or misses by a step, far outside it.
    if 20 * misfit < tolerance < step / 10:
        kinds = np.unique(numbers, return_inverse=True)[1]
        return prototype_symmetry(tuple(sites.ravel().tolist()), tuple(kinds.tolist()))
    return _search(lattice, fractional, numbers, tolerance)


@functools.lru_cache(maxsize=64)
def prototype_symmetry(sites: tuple[int, ...], kinds: tuple[int, ...]) -> Symmetry:
    """Of a cube along x, y and z with atoms of these `kinds` at these `sites` of its grid.

    spglib is slowest on cubic crystals, many of which differ from each other only in size and elements.
    """
    return _search(_GRID * np.eye(3), np.reshape(sites, (-1, 3)) / _GRID, np.array(kinds), tolerance=0.01)


def _search(lattice: Floats, fractional: Floats, numbers: Ints, tolerance: float) -> Symmetry:
    dataset = symmetry_dataset(lattice, fractional, numbers, tolerance)
    if dataset is None:
        return NO_SYMMETRY
    # The operations come from the standard setting, since a supercell's own lattice can have fewer than the crystal.
    operations: Any = spglib.get_symmetry_from_database(dataset.hall_number)
    rotations = np.unique(operations["rotations"], axis=0)
    basis = lattice.T @ np.linalg.inv(dataset.transformation_matrix)
    return Symmetry(int(dataset.number), _cartesian(rotations, basis))


def atom_destinations(fractional: Floats, rotations: Ints, translations: Floats) -> Ints:
    """For each of spglib's operations, the atom onto which it brings each atom (n, atoms)."""
    images = fractional @ rotations.swapaxes(1, 2) + translations[:, None]
    # Twice, since a tiny negative number wraps to exactly 1.
    return KDTree(fractional % 1 % 1, boxsize=1).query(images)[1]


def atom_operations(lattice: Floats, fractional: Floats, numbers: Ints, tolerance: float) -> tuple[Floats, Ints]:
    """The cell's rotations (n, 3, 3) and, for each, the atom that it brings to each atom's place (n, atoms)."""
    dataset = symmetry_dataset(lattice, fractional, numbers, tolerance)
    if dataset is None:
        return NO_SYMMETRY.rotations, np.arange(len(numbers))[None]
    rotations, firsts = np.unique(dataset.rotations, axis=0, return_index=True)
    destinations = atom_destinations(fractional, rotations, dataset.translations[firsts])
    return _cartesian(rotations, lattice.T), np.argsort(destinations, axis=1)


def _cartesian(rotations: Ints, basis: Floats) -> Floats:
    """The lattice (the columns of `basis`) is symmetric only to a tolerance: take the nearest orthogonal matrices."""
    left, _, right = np.linalg.svd(basis @ rotations @ np.linalg.inv(basis))
    return left @ right
