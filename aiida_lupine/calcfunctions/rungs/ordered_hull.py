"""The rung that sets a solid solution against ordered phases on its lattice."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.drive import drive_of, ideal_entropy
from aiida_lupine.alloys.expansion import Expansion, clusters_of
from aiida_lupine.alloys.hull import Hull, lowest_mixture
from aiida_lupine.alloys.ordered import ordered_phases
from aiida_lupine.alloys.system import formation_energies
from aiida_lupine.calcfunctions.rungs.candidates import compositions_by_label, outcomes_node, relaxed_by_label
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.records.alloys import Phases, Scores, System
from aiida_lupine.records.rungs import ChosenCandidates, Failed, OrderedHullFinding, OrderedHullOutcomes, judge


@calcfunction(revision=1)
def build_ordered_phases(
    system: orm.Dict, expansion: orm.ArrayData, scores: orm.Dict, chosen: orm.Dict
) -> dict[str, orm.StructureData]:
    """At each composition within the candidates' subsystems, the ordering that the expansion puts lowest."""
    alloy_system = as_record(System, system)
    compositions = compositions_by_label(scores, alloy_system, as_record(ChosenCandidates, chosen).ordered_hull)
    subsystems = [np.flatnonzero(x).tolist() for x in compositions.values()]
    phases = ordered_phases(clusters_of(alloy_system), as_record(Expansion, expansion).parameters, subsystems)
    return {name: to_node(atoms, name) for name, atoms in phases.items()}


@calcfunction(revision=2)
def ordered_hull_rung(
    system: orm.Dict, hull: orm.ArrayData, phases: orm.Dict, scores: orm.Dict, relaxation: orm.Dict, chosen: orm.Dict
) -> orm.Dict:
    """The relaxed drive (meV/atom) against a hull with the ordered phases too, and the temperature (K) that ends it."""
    alloy_system, known, ordered = as_record(System, system), as_record(Hull, hull), as_record(Phases, phases)
    names, compositions, energies = formation_energies(alloy_system, ordered.phases)
    everything = known.names + names, np.vstack([known.compositions, compositions]), np.append(known.energies, energies)
    cause = "; ".join(f"{name}: {reason}" for name, reason in sorted(ordered.failures.items())[:3])
    relaxed, temperature = relaxed_by_label(scores, relaxation), as_record(Scores, scores).temperature
    outcomes: dict[str, Any] = {}
    for label, x in compositions_by_label(
        scores, alloy_system, as_record(ChosenCandidates, chosen).ordered_hull
    ).items():
        enthalpy = relaxed[label].mixing_enthalpy
        if cause or enthalpy is None:
            outcomes[label] = Failed(reason=cause or "the solid solution has no relaxed energy")
            continue
        lowest, shares = lowest_mixture(*everything, x)
        excess, entropy = float(drive_of(alloy_system, x, enthalpy, lowest, 0.0)), float(ideal_entropy(x))
        finding = OrderedHullFinding(
            ordered_drive=float(drive_of(alloy_system, x, enthalpy, lowest, temperature)),
            ordered_phases=shares,
            overtaking_temperature=max(excess, 0.0) / entropy if entropy > 0 else None,
        )
        outcomes[label] = judge(finding)
    return outcomes_node(OrderedHullOutcomes, scores, outcomes)
