"""A crystal's symmetry, in its own Cartesian frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import spglib

from aiida_lupine.arrays import Floats, Ints


@dataclass(frozen=True)
class Symmetry:
    space_group: int
    rotations: Floats
    """The point group as orthogonal matrices, shape (n, 3, 3)."""


NO_SYMMETRY = Symmetry(1, np.eye(3)[None])


def find_symmetry(lattice: Floats, fractional: Floats, numbers: Ints, tolerance: float) -> Symmetry:
    """Find the symmetry to `tolerance` (A). The rows of `lattice` are the cell vectors."""
    cell: Any = (lattice, fractional, numbers)
    dataset = spglib.get_symmetry_dataset(cell, symprec=tolerance)
    if dataset is None:
        return NO_SYMMETRY
    # The operations come from the standard setting, since a supercell's own lattice can have fewer than the crystal.
    operations: Any = spglib.get_symmetry_from_database(dataset.hall_number)
    rotations = np.unique(operations["rotations"], axis=0)
    basis = lattice.T @ np.linalg.inv(dataset.transformation_matrix)
    # The lattice is symmetric only to the tolerance, so take the nearest orthogonal matrices.
    left, _, right = np.linalg.svd(basis @ rotations @ np.linalg.inv(basis))
    return Symmetry(int(dataset.number), left @ right)
