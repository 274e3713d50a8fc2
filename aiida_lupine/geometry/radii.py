"""The sizes of atoms, indexed by atomic number. Radii are in A."""

import numpy as np
from ase.data import covalent_radii, vdw_alvarez
from ase.symbols import symbols2numbers

_NOBLE_GASES = symbols2numbers("HeNeArKrXe")
_NON_METALS = symbols2numbers("HBCNOFSiPSClAsSeBrTeI")
_POOR_METALS = symbols2numbers("ZnCdHgAlGaInTlGeSnPbSbBiPo")
_LATE_METALS = symbols2numbers("CoRhIrNiPdPtCuAgAu")

COVALENT = covalent_radii
"""Cordero et al., Dalton Trans. 2832 (2008), as ASE has them."""

HELD = COVALENT.copy()
"""Half the usual distance to the nearest atom in a solid. Noble gases make no bonds."""
HELD[_NOBLE_GASES] = vdw_alvarez.vdw_radii[_NOBLE_GASES]

REACH = COVALENT + 1.0
"""Half the widest gap across which a solid holds together."""
# Non-metals line van der Waals gaps, which PBE widens: to about 4.4 A in graphite.
REACH[_NON_METALS + _NOBLE_GASES] = COVALENT[_NON_METALS + _NOBLE_GASES] + 1.65

VOLUME = 4 / 3 * np.pi * HELD**3
"""A^3"""

LEAST_VOLUME = 0.5 * VOLUME
"""A^3; no solid at zero pressure gives an atom less. Uranium has 0.64 of its `VOLUME`, and cations shrink too."""
LEAST_VOLUME[_LATE_METALS] = 0.8 * VOLUME[_LATE_METALS]  # Rhodium has 1.15.
LEAST_VOLUME[_NON_METALS + _POOR_METALS] = 1.3 * VOLUME[_NON_METALS + _POOR_METALS]  # Cadmium has 1.7.
