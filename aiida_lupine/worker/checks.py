"""Structures on which a potential gives numbers that mean nothing."""

import statistics

import numpy as np
from ase.data import chemical_symbols

from aiida_lupine.arrays import Floats
from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame, Pairs
from aiida_lupine.geometry.networks import periodic_directions
from aiida_lupine.geometry.radii import COVALENT, HELD, LEAST_VOLUME, REACH, VOLUME
from aiida_lupine.potentials.base import Potential

_CLOSEST = 0.5  # A; the shortest bond, H-H, is 0.74 A.
_LEAST_VOLUME = 1.0  # A^3 per atom; diamond has 5.7.
# Distances over the sum of the two atoms' radii:
_SHORTEST_BOND = 0.55  # Uranyl's bond and Cr's quadruple bond have about 0.66.
_LONGEST_BOND = 1.45  # Mercury has 1.3 with PBE.
_OPEN_BELOW = 0.15  # The share of the cell that the atoms fill: 0.21 in quartz, less in molecular and porous crystals
_MOST_SWELLING = 2.0  # Of the volume of an open structure, on relaxing
_SHAPES = ("molecules or clusters", "wires", "slabs or sheets")


def check_density(frame: Frame) -> None:
    """Cheap, and it keeps a collapsed cell from filling the memory with neighbours."""
    if frame.volume < _LEAST_VOLUME * len(frame):
        raise CaseError(f"the cell has collapsed to {frame.volume / len(frame):.2g} A^3 per atom")


def check_frame(frame: Frame, potential: Potential) -> None:
    """The model can evaluate it."""
    potential.element_indices(frame.numbers)
    check_density(frame)
    pairs = frame.pairs(potential.cutoff)
    _check_neighbours(frame, pairs, potential.cutoff, "not a bulk crystal")
    closest = int(pairs.distances.argmin())
    if pairs.distances[closest] < _CLOSEST:
        raise CaseError(f"{_pair(frame, pairs, closest)} overlap: they are {pairs.distances[closest]:.2f} A apart")


def check_start(start: Frame, potential: Potential) -> None:
    """It is a bulk solid, though perhaps at a bad volume, which relaxing may mend."""
    check_frame(start, potential)
    pairs = start.pairs(potential.cutoff)
    _check_bulk(start, pairs, "not a bulk crystal", scale=max(1.0, _bond_stretch(start, pairs)))


def check_relaxed(frame: Frame, start: Frame, potential: Potential) -> None:
    """Relaxing `start` has given a sound bulk solid."""
    check_density(frame)
    pairs = frame.pairs(potential.cutoff)
    _check_neighbours(frame, pairs, potential.cutoff, "torn apart on relaxing")
    growth = frame.volume / start.volume
    volume = f"{frame.volume / len(frame):.3g} A^3 per atom, {growth:.2g} times the volume as given"

    lengths = pairs.distances / _sums(COVALENT, frame, pairs)
    shortest = int(lengths.argmin())
    if lengths[shortest] < _SHORTEST_BOND:
        distance = pairs.distances[shortest]
        raise CaseError(f"collapsed on relaxing: {_pair(frame, pairs, shortest)} are {distance:.2f} A apart")
    if frame.volume < LEAST_VOLUME[frame.numbers].sum():
        raise CaseError(f"collapsed on relaxing: it has {volume}")

    advice = "are the cell's lengths in angstrom?"
    if (stretch := _bond_stretch(frame, pairs)) > _LONGEST_BOND:
        raise CaseError(f"torn apart: after relaxing, its bonds are {stretch:.1f} times their usual length; {advice}")
    # Atoms that start too far apart, or fly apart, can bond again as scraps with voids between them.
    is_open = VOLUME[frame.numbers].sum() < _OPEN_BELOW * frame.volume
    if is_open and (growth > _MOST_SWELLING or _bond_stretch(start, start.pairs(potential.cutoff)) > _LONGEST_BOND):
        raise CaseError(f"torn apart: after relaxing, it has {volume}; {advice}")
    _check_bulk(frame, pairs, "torn apart on relaxing, and not a bulk crystal")


def _check_neighbours(frame: Frame, pairs: Pairs, cutoff: float, fault: str) -> None:
    bonds = np.bincount(np.concatenate([pairs.first, pairs.second]), minlength=len(frame))
    if not bonds.all():
        lonely = _atom(frame, int(bonds.argmin()))
        raise CaseError(f"{fault}: atom {lonely} has no neighbour inside the model's {cutoff:g} A cutoff")


def _check_bulk(frame: Frame, pairs: Pairs, fault: str, scale: float = 1.0) -> None:
    """Atoms within reach of each other, with that reach times `scale`, join up in three directions."""
    linked = pairs.distances < scale * _sums(REACH, frame, pairs)
    directions = periodic_directions(len(frame), pairs.first[linked], pairs.second[linked], pairs.shifts[linked])
    if directions < 3:
        raise CaseError(f"{fault}: its atoms form {_SHAPES[directions]} with vacuum between them")


def _bond_stretch(frame: Frame, pairs: Pairs) -> float:
    """The median atom's shortest bond, over that bond's usual length. A guest in a cage does not move it."""
    lengths = pairs.distances / _sums(HELD, frame, pairs)
    shortest = np.full(len(frame), np.inf)
    for atoms in (pairs.first, pairs.second):
        np.minimum.at(shortest, atoms, lengths)
    return float(statistics.median(shortest.tolist()))


def _sums(radii: Floats, frame: Frame, pairs: Pairs) -> Floats:
    own = radii[frame.numbers]
    return own[pairs.first] + own[pairs.second]


def _atom(frame: Frame, index: int) -> str:
    return f"{index + 1} ({chemical_symbols[frame.numbers[index]]})"


def _pair(frame: Frame, pairs: Pairs, index: int) -> str:
    return f"atoms {_atom(frame, pairs.first[index])} and {_atom(frame, pairs.second[index])}"
