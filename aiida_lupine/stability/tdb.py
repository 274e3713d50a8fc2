"""A system's free energies as a TDB file, which pycalphad and Thermo-Calc read."""

import re
from collections.abc import Iterator
from itertools import combinations

from ase.data import atomic_masses, atomic_numbers

from aiida_lupine.records.stability import Thermodynamics
from aiida_lupine.stability.elements import HOTTEST, Knots, element_knots
from aiida_lupine.stability.landscape import interaction_knots

_JOULES_PER_MOLE = 96.48533  # in one meV/atom
_PHASES = ("BCC_A2", "FCC_A1", "HCP_A3", "LIQUID")


def _parameter(name: str, knots: Knots) -> str:
    temperatures, values = knots
    pieces = []
    for index in range(1, len(values)):
        slope = (values[index] - values[index - 1]) / (temperatures[index] - temperatures[index - 1])
        start = values[index] - slope * temperatures[index]
        pieces.append(f"{_JOULES_PER_MOLE * start:+.3f}{_JOULES_PER_MOLE * slope:+.7f}*T; {temperatures[index]:g}")
    return f"PARAMETER {name} 1\n  " + " Y\n  ".join(pieces) + " N !"


def _constant(value: float) -> Knots:
    return [0, HOTTEST], [value, value]


def _lines(system: Thermodynamics) -> Iterator[str]:
    symbols = [element.upper() for element in system.elements]
    yield "$ Made by aiida-lupine from DFT and an MLIP, not from an assessment. In J per mole of atoms, from each"
    yield "$ element's ground state at the same temperature, so it gives equilibria and no heat capacities."
    for name in system.unknown:
        yield f"$ Nothing is known of {name}: do not use this file where it occurs."
    yield "ELEMENT /- ELECTRON_GAS 0 0 0 !\nELEMENT VA VACUUM 0 0 0 !"
    for symbol, element, gaps in zip(symbols, system.elements, system.gaps.T, strict=True):
        yield f"ELEMENT {symbol} {_PHASES[gaps.argmin()]} {atomic_masses[atomic_numbers[element]]:.4f} 0 0 !"
    yield "TYPE_DEFINITION % SEQ * !"
    pairs = sorted(combinations(sorted(range(len(symbols)), key=symbols.__getitem__), 2))
    interactions = {pair: interaction_knots(system, list(pair)) for pair in pairs}
    for index, phase in enumerate(_PHASES):
        yield f"\nPHASE {phase} % 1 1 !\nCONSTITUENT {phase} :{','.join(symbols)}: !"
        for symbol, element, gaps in zip(symbols, system.elements, system.gaps.T, strict=True):
            yield _parameter(f"G({phase},{symbol};0)", element_knots(element, gaps)[index])
        for (i, j), knots in interactions.items():
            yield _parameter(f"G({phase},{symbols[i]},{symbols[j]};0)", knots[index])
            if index < len(system.asymmetry) and (skew := system.asymmetry[index, i, j]):
                yield _parameter(f"G({phase},{symbols[i]},{symbols[j]};1)", _constant(skew))
    for name, fractions, energy in zip(
        system.compound_names, system.compound_fractions, system.compound_energies, strict=True
    ):
        phase, present = "C_" + "_".join(re.findall(r"[A-Z0-9]+", name.upper())), fractions.nonzero()[0]
        sites = ":".join(symbols[index] for index in present)
        yield f"\nPHASE {phase} % {len(present)} {' '.join(f'{each:.8f}' for each in fractions[present])} !"
        yield f"CONSTITUENT {phase} :{sites}: !"
        yield _parameter(f"G({phase},{sites};0)", _constant(energy))


def tdb_text(system: Thermodynamics) -> str:
    return "\n".join(_lines(system)) + "\n"
