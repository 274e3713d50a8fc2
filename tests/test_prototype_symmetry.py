"""Cubic cells that differ only in size and elements share one search for symmetry."""

import numpy as np
import pytest
import spglib
from ase.build import bulk

from aiida_lupine.elasticity.symmetry import find_symmetry, prototype_symmetry


def cell_of(atoms):
    return atoms.cell.array, atoms.get_scaled_positions(), atoms.numbers


def test_a_prototype_is_searched_once():
    prototype_symmetry.cache_clear()
    crystals = [bulk("Cu", cubic=True), bulk("Sr", cubic=True), bulk("W", cubic=True), bulk("Fe", cubic=True)]
    crystals.append(bulk("CsCl", "cesiumchloride", 4.1))
    assert [find_symmetry(*cell_of(atoms), 1e-3).space_group for atoms in crystals] == [225, 225, 229, 229, 221]
    assert prototype_symmetry.cache_info().misses == 3


@pytest.mark.parametrize("tolerance", [1e-5, 1e-3, 1e-2, 0.1])
@pytest.mark.parametrize(("shift", "stretch"), [(0, 0), (1e-4, 0), (4e-3, 0), (0.05, 0), (0, 1e-5), (0, 2e-3)])
def test_a_nearly_cubic_crystal_gets_spglibs_answer(tolerance, shift, stretch):
    atoms = bulk("CsCl", "cesiumchloride", 4.1)
    atoms.positions[1, 2] += shift
    atoms.set_cell(atoms.cell @ np.diag([1, 1, 1 + stretch]), scale_atoms=True)
    found, expected = find_symmetry(*cell_of(atoms), tolerance), spglib.get_symmetry_dataset(cell_of(atoms), tolerance)
    assert (found.space_group, len(found.rotations)) == (expected.number, len(expected.rotations))
