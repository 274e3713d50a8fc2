"""Refusing cutoffs that give an expansion no clusters, or more than can be built."""

import math
from collections.abc import Sequence
from statistics import fmean

from aiida_lupine.elasticity.metals import atomic_volume
from aiida_lupine.errors import InputError

_MOST_TRIPLET_PARAMETERS = 2500
_NEIGHBOUR_DISTANCE = 1.09  # Over the cube root of the volume per atom, on bcc; on fcc it is 1.12.
_ALSO_CLOSE = 15 / 32  # The chance that two points in a sphere are within its radius of each other.
_CUBIC_OPERATIONS = 48


def check_cutoffs(cutoffs: Sequence[float], elements: Sequence[str]) -> None:
    """Of pairs and, if given, triplets (A). It goes by tabulated volumes, so it needs no model and no cluster space."""
    volume = fmean(map(atomic_volume, elements))
    nearest = _NEIGHBOUR_DISTANCE * volume ** (1 / 3)
    if min(cutoffs) < nearest:
        raise InputError(
            f"a cutoff of {min(cutoffs):g} A reaches no neighbour; these atoms are about {nearest:.1f} A apart"
        )
    for cutoff in cutoffs[1:]:
        neighbours = 4 / 3 * math.pi * cutoff**3 / volume
        triplets_per_site = _ALSO_CLOSE * neighbours**2 / 6
        # No fewer, since an orbit holds at most one triplet for each operation.
        parameters = triplets_per_site / _CUBIC_OPERATIONS * (len(elements) - 1) ** 3
        if parameters > _MOST_TRIPLET_PARAMETERS:
            raise InputError(
                f"a triplet cutoff of {cutoff:g} A gives {len(elements)} elements over "
                f"{_MOST_TRIPLET_PARAMETERS:,} parameters; shorten it"
            )
