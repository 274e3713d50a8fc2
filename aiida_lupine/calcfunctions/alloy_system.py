"""An alloy system's phases, parent lattice and hull. Energies are meV/atom."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from aiida import orm
from ase.data import chemical_symbols

from aiida_lupine.alloys.hull import Hull
from aiida_lupine.alloys.lattices import LATTICES, edge_of
from aiida_lupine.alloys.phases import competing_phases
from aiida_lupine.calcfunctions.storage import array_node
from aiida_lupine.calculations.structures import to_node
from aiida_lupine.engine.links import calcfunction


@calcfunction
def build_phases(settings: orm.Dict) -> dict[str, orm.StructureData]:
    """The elements in four structures, and the Laves phases of each pair."""
    return {name: to_node(atoms, name) for name, atoms in competing_phases(settings["elements"]).items()}


@calcfunction
def collect_phases(failures: orm.Dict, **results: orm.Dict) -> orm.Dict:
    """Each relaxed phase's composition, energy and volume per atom."""
    phases = {}
    for name, node in results.items():
        result = node.get_dict()
        numbers, counts = np.unique(result["relaxed"]["numbers"], return_counts=True)
        phases[name] = {
            "composition": {
                chemical_symbols[z]: count / counts.sum() for z, count in zip(numbers, counts, strict=True)
            },
            "energy": 1e3 * result["energy"] / result["n_atoms"],
            "volume": abs(np.linalg.det(result["relaxed"]["lattice"])) / result["n_atoms"],
        }
    return orm.Dict({"phases": phases, "failures": failures.get_dict()})


@calcfunction
def choose_lattice(phases: orm.Dict, settings: orm.Dict) -> orm.Dict:
    """Unless the settings fix them: the parent lattice on which the elements are lowest, and their mean size on it."""
    found, elements = phases["phases"], settings["elements"]

    def column(lattice: str, key: str) -> np.ndarray:
        return np.array([found[f"{element}_{lattice}"][key] for element in elements])

    lattice = settings["lattice"] or min(LATTICES, key=lambda name: column(name, "energy").sum())
    edges = [edge_of(lattice, volume) for volume in column(lattice, "volume")]
    edge = settings["lattice_constant"] or float(np.mean(edges))
    ground_states = [
        min(
            sorted(name for name in found if list(found[name]["composition"]) == [element]),
            key=lambda n: found[n]["energy"],
        )
        for element in elements
    ]
    ground = np.array([found[name]["energy"] for name in ground_states])
    return orm.Dict(
        {
            "elements": elements,
            "lattice": lattice,
            "lattice_constant": edge,
            "repeats": settings["repeats"],
            "cutoffs": cutoffs_in_cells(settings["cutoffs"], lattice, edge),
            "element_lattice_constants": edges,
            "ground_states": ground_states,
            "ground_energies": ground.tolist(),
            "lattice_gaps": (column(lattice, "energy") - ground).tolist(),
        }
    )


def cutoffs_in_cells(cutoffs: list[float] | None, lattice: str, edge: float) -> list[float]:
    """From A to lattice constants."""
    return [cutoff / edge for cutoff in cutoffs] if cutoffs else list(LATTICES[lattice].cutoffs)


def formation_energies(
    system: Mapping[str, Any], phases: Mapping[str, Any]
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Names, compositions, and energies from the elements' ground states."""
    names = sorted(phases)
    x = np.array([[phases[name]["composition"].get(element, 0.0) for element in system["elements"]] for name in names])
    x = x.reshape(-1, len(system["elements"]))
    return names, x, np.array([phases[name]["energy"] for name in names]) - x @ system["ground_energies"]


@calcfunction
def build_hull(phases: orm.Dict, system: orm.Dict) -> orm.ArrayData:
    """The hull of the ground states and the competitors. The solid solution is not on it."""
    return array_node(**vars(Hull.of(*formation_energies(system.get_dict(), phases["phases"]))))
