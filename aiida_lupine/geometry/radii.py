"""The sizes of atoms (A), indexed by atomic number."""

import numpy as np
from ase.data import atomic_numbers, covalent_radii, vdw_alvarez

_NOBLE_GASES = [atomic_numbers[symbol] for symbol in "He Ne Ar Kr Xe".split()]
_NON_METALS = [atomic_numbers[symbol] for symbol in "H B C N O F Si P S Cl As Se Br Te I".split()] + _NOBLE_GASES

COVALENT = covalent_radii
"""Cordero et al., Dalton Trans. 2832 (2008), as ASE has them."""

HELD = COVALENT.copy()
"""Half the usual distance to the nearest atom in a solid. Noble gases make no bonds."""
HELD[_NOBLE_GASES] = vdw_alvarez.vdw_radii[_NOBLE_GASES]

REACH = COVALENT + 1.0
"""Half the widest gap across which a solid holds together."""
# Non-metals line van der Waals gaps, which PBE widens: to about 4.4 A in graphite.
REACH[_NON_METALS] = COVALENT[_NON_METALS] + 1.65
