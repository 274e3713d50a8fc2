"""From a relaxed cell, turned any way, to the same decoration of an ideal lattice."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from ase import Atoms
from ase.geometry import minkowski_reduce

from aiida_lupine.alloys.lattices import primitive_cell
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.geometry.frames import Frame

_REACH = 1.7  # In units of the atoms' spacing: past the second shell of either lattice.


@dataclass(frozen=True)
class Sites:
    """The Bravais lattice that a cell's atoms lie nearest to, one on each site."""

    basis: Floats
    """Three short vectors of that lattice (A)."""
    supercell: Ints
    """The cell, in those vectors."""
    points: Ints
    """Each atom's site, in those vectors."""
    displacement: float
    """The furthest that an atom is from its site, in units of the atoms' spacing."""

    def distortion(self, lattice: str) -> float:
        """The largest stretch over the smallest, less one, between these sites and bcc or fcc."""
        deformation = np.linalg.solve(primitive_cell(lattice).cell.array, self._primitive(lattice) @ self.basis)
        stretches = np.linalg.svd(deformation, compute_uv=False)
        return float(stretches[0] / stretches[-1] - 1)

    def ideal(self, lattice: str) -> Atoms:
        """Placeholder atoms on these sites of the ideal lattice, at its reference size."""
        basis = np.linalg.solve(self._primitive(lattice), primitive_cell(lattice).cell.array)
        if np.linalg.det(self.supercell @ basis) < 0:
            basis = -basis
        fractional = _places(self.points, self.supercell) / len(self.points)
        return Atoms(np.zeros(len(fractional), int), scaled_positions=fractional, cell=self.supercell @ basis, pbc=True)

    def _primitive(self, lattice: str) -> Ints:
        """The change of basis that comes nearest to the lattice's primitive cell."""
        changes, weights = _changes_of_basis(lattice)
        return changes[(weights @ (self.basis @ self.basis.T).ravel()).argmin()]


@cache
def _changes_of_basis(lattice: str) -> tuple[Ints, Floats]:
    """Each small change of basis, and what turns a metric into the summed squared stretches that it leaves.

    At a given volume, that sum is least for a pure rotation.
    """
    matrices = np.array(list(product((-1, 0, 1), repeat=9))).reshape(-1, 3, 3)
    changes = matrices[np.rint(np.linalg.det(matrices)) == 1]
    maps = np.linalg.inv(primitive_cell(lattice).cell.array) @ changes
    return changes, (maps.swapaxes(1, 2) @ maps).reshape(-1, 9)


def _places(points: Ints, supercell: Ints) -> Floats:
    """Fractional coordinates in the cell, times the number of sites, which makes them whole."""
    return np.rint(points @ np.linalg.inv(supercell) * len(points)) % len(points)


def _translations(atoms: Atoms, spacing: float) -> Floats:
    """The first atom's bonds, each averaged with every other atom's most similar one, so that displacements cancel."""
    pairs = Frame.from_atoms(atoms).pairs(_REACH * spacing)
    owners, bonds = np.concatenate([pairs.first, pairs.second]), np.vstack([pairs.vectors, -pairs.vectors])
    order = np.argsort(owners, kind="stable")
    owners, bonds = owners[order], bonds[order]
    slots = np.arange(len(owners)) - np.searchsorted(owners, owners)
    by_atom = np.full((len(atoms), slots.max(initial=0) + 1, 3), 10 * spacing)
    by_atom[owners, slots] = bonds
    found = bonds[owners == 0]
    for _ in range(3):
        nearest = np.square(by_atom - found[:, None, None]).sum(axis=-1).argmin(axis=-1)
        found = by_atom[np.arange(len(atoms)), nearest].mean(axis=1)
    return found


def sites_of_cell(atoms: Atoms) -> Sites | None:
    """None if the atoms are not one to a site of any Bravais lattice."""
    count, cell = len(atoms), atoms.cell.array
    spacing = (atoms.get_volume() / count) ** (1 / 3)
    # A true translation, repeated once for each site, is one of the cell's.
    steps = count * _translations(atoms, spacing) @ np.linalg.inv(cell)
    exact = np.rint(steps[np.abs(steps - np.rint(steps)).max(axis=1, initial=0) < 1e-3]) @ cell / count
    basis = np.empty((0, 3))
    for vector in exact[np.argsort(np.linalg.norm(exact, axis=1))]:
        if len(basis) < 3 and np.linalg.matrix_rank([*basis, vector], tol=1e-3) > len(basis):
            basis = np.vstack([basis, vector])
    if len(basis) < 3 or not np.isclose(abs(np.linalg.det(basis)), spacing**3):
        return None
    basis = np.array(minkowski_reduce(basis)[0])
    supercell, points = cell @ np.linalg.inv(basis), atoms.positions @ np.linalg.inv(basis)
    points -= np.angle(np.exp(2j * np.pi * points).mean(axis=0)) / (2 * np.pi)
    whole, sites = np.rint(supercell).astype(int), np.rint(points).astype(int)
    if not np.allclose(supercell, whole, atol=1e-3) or len(np.unique(_places(sites, whole), axis=0)) < count:
        return None
    moves = (points - sites) @ basis
    return Sites(basis, whole, sites, float(np.linalg.norm(moves - moves.mean(axis=0), axis=1).max() / spacing))
