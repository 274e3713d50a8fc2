"""Structures on which a potential gives numbers that mean nothing."""

import numpy as np
from ase.data import chemical_symbols

from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Potential

_CLOSEST = 0.5  # A; the shortest bond, H-H, is 0.74 A.
_LEAST_VOLUME = 1.0  # A^3 per atom; diamond has 5.7.


def check_density(frame: Frame) -> None:
    """Cheap, and it keeps a collapsed cell from filling the memory with neighbours."""
    if frame.volume < _LEAST_VOLUME * len(frame):
        raise CaseError(f"the cell has collapsed to {frame.volume / len(frame):.2g} A^3 per atom")


def check_frame(frame: Frame, potential: Potential) -> None:
    potential.element_indices(frame.numbers)
    check_density(frame)
    pairs = frame.pairs(potential.cutoff)

    def atom(index: int) -> str:
        return f"{index + 1} ({chemical_symbols[frame.numbers[index]]})"

    bonds = np.bincount(np.concatenate([pairs.first, pairs.second]), minlength=len(frame))
    if not bonds.all():
        raise CaseError(
            f"atom {atom(int(bonds.argmin()))} has no neighbour inside the model's {potential.cutoff:g} A cutoff"
        )
    closest = pairs.distances.argmin()
    if pairs.distances[closest] < _CLOSEST:
        raise CaseError(
            f"atoms {atom(pairs.first[closest])} and {atom(pairs.second[closest])} overlap: "
            f"they are {pairs.distances[closest]:.2f} A apart"
        )
