"""The rungs above relaxation: ordered competitors, ordering temperature and elastic tensor."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from aiida import orm
from ase import Atoms

from aiida_lupine.alloys.compositions import round_to_counts
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.hull import Hull, lowest_mixture
from aiida_lupine.alloys.lattices import lattice_cell, random_decorations
from aiida_lupine.alloys.ordered import ordered_phases
from aiida_lupine.alloys.surrogate import ideal_entropy
from aiida_lupine.arrays import Floats
from aiida_lupine.calcfunctions.alloy_cells import LARGEST_DISTORTION, atomic_numbers_of, clusters_of
from aiida_lupine.calcfunctions.alloy_system import formation_energies
from aiida_lupine.calcfunctions.rungs import candidate_label, candidates_of, decorations_for, stop_after_relaxing
from aiida_lupine.calcfunctions.storage import restore
from aiida_lupine.calculations.structures import to_node
from aiida_lupine.elasticity.moduli import moduli
from aiida_lupine.elasticity.tensor import cubic_constants, cubic_tensor
from aiida_lupine.engine.links import calcfunction

HIGHER_RUNGS = ("ordered_hull", "ordering", "elastic")
_ORDERING_REPEATS = 6  # Orderings with a period of one, two or three cells fit.


@calcfunction
def select_climbers(relaxation: orm.List, settings: orm.Dict) -> orm.Dict:
    """For each higher rung, the labels of the candidates that go to it: the best when relaxed, up to its budget."""
    entries = {candidate_label(index): entry for index, entry in enumerate(relaxation.get_list())}
    passed = [label for label, entry in entries.items() if not (settings["gated"] and stop_after_relaxing(entry))]
    passed.sort(key=lambda label: entries[label].get("relaxed_drive", np.inf))
    return orm.Dict({rung: sorted(passed[: settings[rung]]) for rung in HIGHER_RUNGS})


def _climbers(rung: str, climbers: orm.Dict, scores: orm.Dict, system: Mapping[str, Any]) -> dict[str, Floats]:
    return {label: x for label, x in candidates_of(scores, system).items() if label in climbers[rung]}


def _by_row(scores: orm.Dict, entries: Mapping[str, dict[str, Any]]) -> orm.List:
    return orm.List([entries.get(candidate_label(index), {}) for index in range(len(scores["rows"]))])


@calcfunction
def build_ordered_phases(
    system: orm.Dict, expansion: orm.ArrayData, scores: orm.Dict, climbers: orm.Dict
) -> dict[str, orm.StructureData]:
    content = system.get_dict()
    subsystems = [np.flatnonzero(x).tolist() for x in _climbers("ordered_hull", climbers, scores, content).values()]
    phases = ordered_phases(clusters_of(content), expansion.get_array("parameters"), subsystems)
    return {name: to_node(atoms, name) for name, atoms in phases.items()}


@calcfunction
def ordered_hull_rung(
    system: orm.Dict, hull: orm.ArrayData, phases: orm.Dict, scores: orm.Dict, relaxation: orm.List, climbers: orm.Dict
) -> orm.List:
    """The relaxed drive (meV/atom) against a hull with the ordered phases too, and the temperature (K) that ends it."""
    content, known = system.get_dict(), restore(Hull, hull)
    names, compositions, energies = formation_energies(content, phases["phases"])
    everything = known.names + names, np.vstack([known.compositions, compositions]), np.append(known.energies, energies)
    entries: dict[str, dict[str, Any]] = {}
    for row, relaxed, (label, x) in zip(
        scores["rows"], relaxation.get_list(), candidates_of(scores, content).items(), strict=True
    ):
        if label not in climbers["ordered_hull"]:
            continue
        if phases["failures"] or "relaxed_drive" not in relaxed:
            cause = "; ".join(f"{name}: {reason}" for name, reason in sorted(phases["failures"].items())[:3])
            entries[label] = {"ordered_hull_failure": cause or "the solid solution has no relaxed energy"}
            continue
        lowest, shares = lowest_mixture(*everything, x)
        excess, entropy = relaxed["mixing_enthalpy"] + x @ content["lattice_gaps"] - lowest, ideal_entropy(x)
        entries[label] = {
            "ordered_drive": excess - row["terms"]["entropy"],
            "ordered_phases": shares,
            "overtaking_temperature": max(excess, 0.0) / entropy if entropy > 0 else None,
        }
    return _by_row(scores, entries)


def _restricted(full: Clusters, parameters: Floats, elements: list[str], cutoffs: list[float]) -> Floats:
    """The same energy in the subsystem's own, smaller cluster space, where Monte Carlo steps are quicker."""
    own, cell, random = (
        Clusters(elements, full.lattice, cutoffs),
        lattice_cell(full.lattice, 3),
        np.random.default_rng(0),
    )
    counts = round_to_counts(random.dirichlet(np.ones(len(elements)), 3 * len(own) + 20), len(cell))
    cells = [
        Atoms(own.numbers[row], cell.positions, cell=cell.cell, pbc=True) for row in random_decorations(counts, random)
    ]
    return np.linalg.lstsq(own.vectors(cells), full.vectors(cells) @ parameters)[0]


@calcfunction
def prepare_ordering(
    system: orm.Dict, expansion: orm.ArrayData, scores: orm.Dict, climbers: orm.Dict, settings: orm.Dict
) -> dict[str, orm.Data]:
    """For each alloy, a random cell as `<label>_cell`, and its expansion and schedule as `<label>_task`."""
    content = system.get_dict()
    nodes: dict[str, orm.Data] = {}
    for label, x in _climbers("ordering", climbers, scores, content).items():
        cell = lattice_cell(content["lattice"], _ORDERING_REPEATS, content["lattice_constant"])
        counts = round_to_counts(x[None], len(cell))
        elements = [element for element, count in zip(content["elements"], counts[0], strict=True) if count]
        if len(elements) < 2:
            continue
        cell.numbers = atomic_numbers_of(content)[
            random_decorations(counts, np.random.default_rng(settings["seed"]))[0]
        ]
        parameters = _restricted(clusters_of(content), expansion.get_array("parameters"), elements, content["cutoffs"])
        task = {
            "kind": "ordering",
            "elements": elements,
            "repeats": _ORDERING_REPEATS,
            "parameters": parameters.round(8).tolist(),
        }
        task |= {key: content[key] for key in ("lattice", "cutoffs")} | {
            key: settings[key] for key in ("temperatures", "sweeps", "seed")
        }
        nodes |= {f"{label}_cell": to_node(cell), f"{label}_task": orm.Dict(task)}
    return nodes


@calcfunction
def ordering_rung(
    scores: orm.Dict, climbers: orm.Dict, expansion: orm.ArrayData, failures: orm.Dict, **results: orm.Dict
) -> orm.List:
    energies = "relaxed" if expansion.base.attributes.get("relaxed_labels") else "shared lattice"
    entries: dict[str, dict[str, Any]] = {}
    for label in climbers["ordering"]:
        entries[label] = {"ordering_temperature": None, "ordering_energies": energies}
        if label in results:
            entries[label] |= {k: v for k, v in results[label].items() if k.startswith(("ordering_", "short_range_"))}
        elif label in failures.get_dict():
            entries[label] |= {"ordering_failure": failures[label], "ordering_reason": failures[label]}
        else:
            entries[label]["ordering_reason"] = "a single element has nothing to order"
    return _by_row(scores, entries)


@calcfunction
def build_elastic_cells(
    system: orm.Dict, scores: orm.Dict, climbers: orm.Dict, settings: orm.Dict
) -> dict[str, orm.StructureData]:
    """The relaxation rung's quasirandom cells, as `<label>_<n>`."""
    content, nodes = system.get_dict(), {}
    cell = lattice_cell(content["lattice"], content["repeats"], content["lattice_constant"])
    for label, x in _climbers("elastic", climbers, scores, content).items():
        for index, row in enumerate(decorations_for(x, content, settings["decorations"], settings["seed"])):
            cell.numbers = atomic_numbers_of(content)[row]
            nodes[f"{label}_{index}"] = to_node(cell)
    return nodes


@calcfunction
def elastic_rung(scores: orm.Dict, climbers: orm.Dict, summary: orm.Dict, **results: orm.Dict) -> orm.List:
    """The cells' tensors (GPa), averaged to cubic symmetry. A cell that left the lattice does not count."""
    entries: dict[str, dict[str, Any]] = {}
    for label in climbers["elastic"]:
        cells = [results[name].get_dict() for name in sorted(results) if name.startswith(label)]
        kept = [each for each in cells if np.linalg.cond(each["relaxed"]["lattice"]) - 1 <= LARGEST_DISTORTION]
        if not kept:
            reasons = [
                row["reason"]
                for name, row in sorted(summary["rows"].items())
                if name.startswith(label) and "reason" in row
            ]
            entries[label] = (
                {"elastic_tensor": None, "stable": False, "elastic_reason": "every cell left the lattice"}
                if cells
                else {"elastic_failure": reasons[0]}
            )
            continue
        constants = np.array([cubic_constants(np.array(each["elastic_tensor"])) for each in kept])
        tensor = cubic_tensor(*constants.mean(axis=0))
        found = moduli(tensor)
        entries[label] = {
            "elastic_tensor": tensor.tolist(),
            **{key: found[key] for key in ("k_vrh", "g_vrh", "youngs_modulus", "poisson_ratio", "stable")},
            "pugh_ratio": found["g_vrh"] / found["k_vrh"],
            "elastic_spread": constants.std(axis=0, ddof=1).tolist() if len(kept) > 1 else None,
            "n_elastic_cells": len(kept),
        }
    return _by_row(scores, entries)
