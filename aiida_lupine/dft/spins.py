"""Orders of antiparallel spins that a crystal may prefer, in its primitive cell or in one of twice the size."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from ase.geometry import minkowski_reduce

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.elasticity.symmetry import atom_destinations, symmetry_dataset
from aiida_lupine.geometry.frames import Frame

_TOLERANCE = 1e-4  # A; the cells here have been made exactly symmetric.
_MOST_FREE_SPINS = 10  # Past this, equivalent atoms turn together.
_REACH = 2.5  # Mean distances between spins. Orders that are alike so far count as one.


class SpinOrder(NamedTuple):
    cell: Frame
    """Its atoms are those of the primitive cell, once or twice over."""
    spins: Ints
    """By atom: 1 for up, -1 for down, and 0 where it carries none."""

    @property
    def sublattices(self) -> Frame:
        """The cell with the atoms that are down as other elements, for its symmetry."""
        return self.cell.decorated(self.cell.numbers + 200 * (self.spins < 0))


def _symmetry(cell: Frame) -> Any:
    """None if two atoms share a place, which the model's job reports."""
    return symmetry_dataset(cell.lattice, cell.fractional, cell.numbers, _TOLERANCE)


def _doubled(cell: Frame, wave: Ints) -> Frame:
    """The cell of an order that turns over along each cell vector where `wave` is 1."""
    axis = wave.argmax()
    basis = np.eye(3) + np.outer(wave, np.eye(3)[axis])
    lattice = np.array(minkowski_reduce(basis @ cell.lattice)[0])
    positions = np.vstack([cell.positions, cell.positions + cell.lattice[axis]])
    return Frame(np.tile(cell.numbers, 2), lattice, positions @ np.linalg.inv(lattice))


def _patterns(cell: Frame, carries: np.ndarray) -> Ints:
    """As rows, the ways to turn the spins of one cell. The first has them parallel."""
    equivalent = _symmetry(cell).equivalent_atoms
    labels = np.flatnonzero(carries) if carries.sum() <= _MOST_FREE_SPINS else equivalent[carries]
    groups = np.unique(labels, return_inverse=True)[1] % _MOST_FREE_SPINS
    signs = np.array([(1, *rest) for rest in product((1, -1), repeat=groups.max())])
    patterns = np.zeros((len(signs), len(cell)), int)
    patterns[:, carries] = signs[:, groups]
    return patterns


def _rotations_kept(cell: Frame, patterns: Ints) -> Ints:
    """For each pattern, how many of the cell's rotations keep it or turn it over as a whole."""
    found = _symmetry(cell)
    destinations = atom_destinations(cell.fractional, found.rotations, found.translations)
    overlaps = np.array([(patterns[:, each] * patterns).sum(axis=1) for each in destinations])
    keeps = np.abs(overlaps) == np.abs(patterns).sum(axis=1)
    return keeps.sum(axis=0) * len(np.unique(found.rotations, axis=0)) // len(found.rotations)


def _correlations(cell: Frame, patterns: Ints) -> Floats:
    """For each pattern, the mean product of the spins in each shell of neighbours."""
    carries = patterns[0] != 0
    pairs = cell.pairs(_REACH * np.cbrt(cell.volume / carries.sum()))
    are_spins = carries[pairs.first] & carries[pairs.second]
    shells = np.unique(pairs.distances[are_spins].round(3), return_inverse=True)[1]
    products = patterns[:, pairs.first[are_spins]] * patterns[:, pairs.second[are_spins]]
    return np.array([np.bincount(shells, each) for each in products]) / np.bincount(shells)


def antiparallel_orders(cell: Frame, carries: np.ndarray, count: int, most_atoms: int) -> list[SpinOrder]:
    """Up to `count` distinct ones, the most symmetric first. `carries` says which atoms of the cell have a spin."""
    if not count or not carries.any() or _symmetry(cell) is None:
        return []
    own = _patterns(cell, carries)
    families = [(cell, own[1:])] if len(own) > 1 else []
    if 2 * len(cell) <= most_atoms:
        waves = np.array(list(product((0, 1), repeat=3)))[1:]
        families += [(_doubled(cell, wave), np.hstack([own, -own])) for wave in waves]
    ranked: dict[tuple[float, ...], tuple[Any, SpinOrder]] = {}
    for each, patterns in families:
        rotations, correlations = _rotations_kept(each, patterns), _correlations(each, patterns)
        for spins, kept, shells in zip(patterns, rotations, correlations, strict=True):
            likeness = tuple(shells.round(6).tolist())
            # Of equally symmetric orders the smaller comes first, and then the one with more near spins opposed.
            ranked.setdefault(likeness, ((-kept, len(each), likeness), SpinOrder(each, spins)))
    return [order for _, order in sorted(ranked.values(), key=lambda entry: entry[0])[:count]]
