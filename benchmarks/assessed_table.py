"""Print a table for `benchmarks.assessed`, from the assessed databases that come with pycalphad.

For three compositions of each binary it has the lowest temperature, in steps of 50 K, at which one disordered solid
solution is the only phase. Arguments name binaries, such as Al-Zn; by default, all that the DFT reference covers.
"""

import sys
from importlib.resources import files

import numpy as np
import pycalphad
from pycalphad import variables as v
from pycalphad.core.utils import filter_phases, unpack_species

from aiida_lupine.alloys.compositions import NON_METALS
from aiida_lupine.readers.dft_values import shipped_reference

FOLDER = files("pycalphad.tests.databases")
SINGLE_BINARIES = {
    "Al-Co": "alcocrni.tdb",
    "Al-Ni": "alni_dupin_2001.tdb",
    "Al-Pt": "alnipt.tdb",
    "Au-Cu": "AuCu-98Sun-LB.tdb",
    "Au-Sn": "AuSn-13Don.tdb",
    "Co-Cr": "alcocrni.tdb",
    "Co-Ni": "alcocrni.tdb",
    "Co-V": "CoV-20Wan.tdb",
    "Cr-Fe": "CrFeNb_Jacob2016.tdb",
    "Cr-Nb": "CrFeNb_Jacob2016.tdb",
    "Cr-Ni": "alcocrni.tdb",
    "Cr-Pt": "CrPt-98Spe-LB.tdb",
    "Cr-Ta": "CrTa-93Dup-LB.tdb",
    "Cr-V": "CrV-92Lee-LB.tdb",
    "Fe-Nb": "CrFeNb_Jacob2016.tdb",
    "Nb-Re": "nbre_liu.tdb",
    "Ni-Pt": "alnipt.tdb",
    "Pb-Sn": "pbsn.tdb",
}
# Phases of other systems, which pycalphad finds stable in these binaries of COST 507.
SPURIOUS = {"Al-V": "ALTI", "Cr-Ti": "ALM_D019", "Cu-Zn": "ALCUZN_T", "Nb-Ti": "BCC_B2"}
TEMPERATURES, SHARES = np.arange(400, 3500, 50), [0.25, 0.5, 0.75]


def read(name):
    return pycalphad.Database(FOLDER.joinpath(name).read_text(encoding="latin-1"))


def binaries_of(database):
    """Those with an interaction in the liquid and in a solid solution, which a mere placeholder lacks."""
    found = {"LIQUID": set(), "solid": set()}
    for parameter in database.search(lambda each: each["parameter_type"] in ("G", "L")):
        mixed, phase = parameter["constituent_array"][0], parameter["phase_name"]
        if len(mixed) == 2 and phase in ("LIQUID", "BCC_A2", "FCC_A1", "HCP_A3"):
            found.get(phase, found["solid"]).add("-".join(sorted(each.name.title() for each in mixed)))
    return found["LIQUID"] & found["solid"]


def is_disordered_solution(database, components, phase, occupations):
    """Of a phase with an ordered form, every sublattice must hold the same."""
    if {"BCC", "FCC", "HCP"}.isdisjoint(phase.split("_")):
        return False
    present = [sorted(s.name for s in each if s.name in components) for each in database.phases[phase].constituents]
    sublattices = np.split(occupations, np.cumsum(list(map(len, present))))
    metallic = [each for each, names in zip(sublattices, present, strict=False) if names != ["VA"]]
    return all(len(each) == len(metallic[0]) and np.allclose(each, metallic[0], atol=0.01) for each in metallic)


def rows_of(database, binary):
    first, second = binary.split("-")
    components = [first.upper(), second.upper(), "VA"]
    allowed = [name for name in database.phases if name != SPURIOUS.get(binary)]
    phases = filter_phases(database, unpack_species(database, components), allowed)
    conditions = {v.T: TEMPERATURES, v.P: 1e5, v.N: 1, v.X(components[1]): SHARES}
    found = pycalphad.equilibrium(database, components, phases, conditions)
    for column, share in enumerate(SHARES):
        onset = ""
        for row, temperature in enumerate(TEMPERATURES):
            names, occupations = found.Phase.values[0, 0, row, column], found.Y.values[0, 0, row, column, 0]
            if "LIQUID" in names:
                break
            is_alone = abs(found.X.values[0, 0, row, column, 0, 1] - share) < 1e-3
            if is_alone and is_disordered_solution(database, components, names[0], occupations):
                onset = onset or temperature
        yield f"{first}{1 - share}{second}{share},{onset},{temperature}"


table = shipped_reference()
cost507 = read("COST507.tdb")
covered = [
    binary
    for binary in sorted(binaries_of(cost507) | set(SINGLE_BINARIES))
    if binary in table.equiatomic_mixing["bcc"] and NON_METALS.isdisjoint(binary.split("-"))
]
print("composition,single_phase_from_K,solidus_K")
for binary in sys.argv[1:] or covered:
    database = read(SINGLE_BINARIES[binary]) if binary in SINGLE_BINARIES else cost507
    print(*rows_of(database, binary), sep="\n", flush=True)
