"""From relaxed phases to a system's parent lattice and formation energies (meV/atom)."""

from collections.abc import Mapping

import numpy as np
from ase.data import atomic_numbers, chemical_symbols

from aiida_lupine.alloys.compositions import fractions_of
from aiida_lupine.alloys.lattices import LATTICES, edge_of
from aiida_lupine.alloys.phases import elemental_name
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.alloys import Phase, System
from aiida_lupine.records.cases import RelaxedCrystal
from aiida_lupine.records.settings import SystemSettings


def atomic_numbers_of(system: System) -> Ints:
    return np.array([atomic_numbers[element] for element in system.elements])


def phase_of(crystal: RelaxedCrystal) -> Phase:
    numbers, counts = np.unique(crystal.relaxed.numbers, return_counts=True)
    return Phase(
        composition={chemical_symbols[z]: count / counts.sum() for z, count in zip(numbers, counts, strict=True)},
        energy=1e3 * crystal.energy / crystal.n_atoms,
        volume=crystal.relaxed.volume_per_atom,
    )


def cutoffs_in_cells(cutoffs: list[float] | None, lattice: str, edge: float) -> list[float]:
    """From A to lattice constants."""
    return [cutoff / edge for cutoff in cutoffs] if cutoffs else list(LATTICES[lattice].cutoffs)


def describe_system(phases: Mapping[str, Phase], settings: SystemSettings) -> System:
    """Unless the settings fix them: the parent lattice on which the elements are lowest, and their mean size on it."""

    def on(lattice: str) -> list[Phase]:
        return [phases[elemental_name(element, lattice)] for element in settings.elements]

    def ground_state(element: str) -> str:
        pure = sorted(name for name, phase in phases.items() if list(phase.composition) == [element])
        return min(pure, key=lambda name: phases[name].energy)

    energies = {name: sum(phase.energy for phase in on(name)) for name in LATTICES}
    lowest = min(energies, key=energies.__getitem__)
    lattice = settings.lattice or lowest
    edges = [edge_of(lattice, phase.volume) for phase in on(lattice)]
    edge = settings.lattice_constant or float(np.mean(edges))
    ground_states = list(map(ground_state, settings.elements))
    ground_energies = [phases[name].energy for name in ground_states]
    return System.of(
        settings,
        lattice=lattice,
        lattice_constant=edge,
        cutoffs=cutoffs_in_cells(settings.cutoffs, lattice, edge),
        element_lattice_constants=edges,
        ground_states=ground_states,
        ground_energies=ground_energies,
        lattice_gaps=[phase.energy - ground for phase, ground in zip(on(lattice), ground_energies, strict=True)],
    )


def formation_energies(system: System, phases: Mapping[str, Phase]) -> tuple[list[str], Floats, Floats]:
    """Names, compositions, and energies from the elements' ground states."""
    names = sorted(phases)
    x = fractions_of([phases[name].composition for name in names], system.elements)
    return names, x, np.array([phases[name].energy for name in names]) - x @ system.ground_energies
