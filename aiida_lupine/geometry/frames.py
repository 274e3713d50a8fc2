"""Periodic configurations, with neighbour lists that outlive small moves."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from ase import Atoms
from pymatgen.optimization.neighbors import find_points_in_spheres

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.cases import Geometry

_SKIN = 0.6  # A
_IDENTITY = np.eye(3)
_PERIODIC = np.ones(3, dtype=np.int64)


class Pairs(NamedTuple):
    """Each pair of atoms within a cutoff, once. `vectors` (A) go from `first` to the image of `second`."""

    first: Ints
    second: Ints
    shifts: Floats
    vectors: Floats
    distances: Floats


class _Candidates:
    """The pairs within `radius` in one configuration, which hold all close pairs of configurations near it."""

    def __init__(self, frame: "Frame", radius: float) -> None:
        self.radius, self.lattice, self.fractional = radius, frame.lattice, frame.fractional
        self.inverse = np.linalg.inv(frame.lattice)
        positions, lattice = (np.ascontiguousarray(each, np.float64) for each in (frame.positions, frame.lattice))
        first, second, shifts, _ = find_points_in_spheres(positions, positions, radius, _PERIODIC, lattice)
        # It lists both directions. An atom's pairs with its own images are told apart by the sign of the shift.
        kept = np.flatnonzero((first < second) | ((first == second) & (shifts @ [1e8, 1e4, 1] > 0)))
        self.first, self.second, self.shifts = first[kept], second[kept], shifts[kept]

    def cover(self, frame: "Frame", cutoff: float) -> bool:
        moves = (frame.fractional - self.fractional) @ self.lattice
        longest_move = np.sqrt(np.einsum("ij,ij->i", moves, moves).max())
        reach, stretch = self.radius - 2 * longest_move, self.inverse @ frame.lattice
        if reach <= 0:
            return False
        # The first bound on the least stretch is cheap, and enough for small strains.
        return bool(
            (1 - np.linalg.norm(stretch - _IDENTITY)) * reach >= cutoff
            or np.linalg.svd(stretch, compute_uv=False)[-1] * reach >= cutoff
        )


@dataclass(eq=False)
class Frame:
    """Atoms in a periodic cell. The rows of `lattice` are the cell vectors (A). The arrays are never changed."""

    numbers: Ints
    lattice: Floats
    fractional: Floats
    _candidates: _Candidates | None = field(default=None, repr=False)

    @classmethod
    def from_atoms(cls, atoms: Atoms) -> "Frame":
        return cls(atoms.numbers.copy(), atoms.cell.array.copy(), atoms.get_scaled_positions(wrap=False))

    @classmethod
    def from_geometry(cls, geometry: Geometry) -> "Frame":
        return cls(np.array(geometry.numbers), np.array(geometry.lattice), np.array(geometry.fractional))

    def to_geometry(self) -> Geometry:
        return Geometry(
            numbers=self.numbers.tolist(), lattice=self.lattice.tolist(), fractional=self.fractional.tolist()
        )

    def to_atoms(self) -> Atoms:
        return Atoms(self.numbers, positions=self.positions, cell=self.lattice, pbc=True)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def positions(self) -> Floats:
        return self.fractional @ self.lattice

    @cached_property
    def volume(self) -> float:
        return abs(float(np.linalg.det(self.lattice)))

    def moved(self, lattice: Floats, fractional: Floats | None = None) -> "Frame":
        """The same atoms elsewhere. The neighbour list is reused for as long as it provably misses no pair."""
        return Frame(self.numbers, lattice, self.fractional if fractional is None else fractional, self._candidates)

    def decorated(self, numbers: Ints) -> "Frame":
        """Other elements on the same sites, with the same neighbour list."""
        return Frame(numbers, self.lattice, self.fractional, self._candidates)

    def pairs(self, cutoff: float) -> Pairs:
        if self._candidates is None or not self._candidates.cover(self, cutoff):
            self._candidates = _Candidates(self, cutoff + _SKIN)
        first, second, shifts = self._candidates.first, self._candidates.second, self._candidates.shifts
        vectors = (self.fractional.take(second, 0) - self.fractional.take(first, 0) + shifts) @ self.lattice
        distances = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        close = np.flatnonzero(distances < cutoff)
        return Pairs(first[close], second[close], shifts.take(close, 0), vectors.take(close, 0), distances[close])
