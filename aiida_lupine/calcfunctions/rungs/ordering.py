"""The rung that finds the temperature at which a solid solution orders or separates."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.compositions import round_to_counts
from aiida_lupine.alloys.expansion import Clusters, Expansion, clusters_of
from aiida_lupine.alloys.lattices import lattice_cell, random_decorations
from aiida_lupine.alloys.system import atomic_numbers_of
from aiida_lupine.calcfunctions.rungs.candidates import compositions_by_label, outcomes_node
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.records.alloys import System
from aiida_lupine.records.cases import Transition
from aiida_lupine.records.rungs import ChosenCandidates, Failed, OrderingFinding, OrderingOutcomes, judge
from aiida_lupine.records.settings import LadderSettings
from aiida_lupine.records.tasks import OrderingTask

_REPEATS = 6  # Orderings with a period of one, two or three cells fit.
_FMAX = 0.03  # eV/A


@calcfunction(revision=3)
def prepare_ordering(
    system: orm.Dict, expansion: orm.ArrayData, scores: orm.Dict, chosen: orm.Dict, settings: orm.Dict
) -> dict[str, dict[str, orm.Data]]:
    """For each alloy, a random cell as `<label>.cell`, and its expansion and schedule as `<label>.task`."""
    alloy_system, ladder = as_record(System, system), as_record(LadderSettings, settings)
    cell = lattice_cell(alloy_system.lattice, _REPEATS, alloy_system.lattice_constant)
    fit, nodes = as_record(Expansion, expansion), {}
    for label, x in compositions_by_label(scores, alloy_system, as_record(ChosenCandidates, chosen).ordering).items():
        counts = round_to_counts(x[None], len(cell))
        elements = [element for element, count in zip(alloy_system.elements, counts[0], strict=True) if count]
        if len(elements) < 2:
            continue
        (decoration,) = random_decorations(counts, np.random.default_rng(ladder.seed))
        cell.numbers = atomic_numbers_of(alloy_system)[decoration]
        # Monte Carlo steps are quicker in the alloy's own cluster space.
        own = Clusters(elements, alloy_system.lattice, alloy_system.cutoffs)
        parameters = clusters_of(alloy_system).restricted(fit.parameters, own)
        task = OrderingTask.of(
            alloy_system,
            ladder,
            elements=elements,
            repeats=_REPEATS,
            parameters=parameters.round(8).tolist(),
            fmax=None if fit.relaxed_labels else _FMAX,
        )
        nodes[label] = {"cell": to_node(cell), "task": as_node(task)}
    return nodes


@calcfunction(revision=2)
def ordering_rung(
    scores: orm.Dict, chosen: orm.Dict, expansion: orm.ArrayData, failures: orm.Dict, **results: orm.Dict
) -> orm.Dict:
    """Each alloy's transition, and which energies it rests on."""
    energies = "relaxed" if as_record(Expansion, expansion).relaxed_labels else "shared lattice"
    blank = OrderingFinding.of(ordering_temperature=None, ordering_energies=energies)
    outcomes: dict[str, Any] = {}
    for label in as_record(ChosenCandidates, chosen).ordering:
        if label in results:
            found = as_record(Transition, results[label])
            used = energies if found.relaxation_factor is None else "relaxed"
            outcomes[label] = judge(OrderingFinding.of(blank, found, ordering_energies=used))
        elif reason := failures.get(label):
            outcomes[label] = Failed(finding=OrderingFinding.of(blank, ordering_reason=reason), reason=reason)
        else:
            outcomes[label] = judge(OrderingFinding.of(blank, ordering_reason="a single element has nothing to order"))
    return outcomes_node(OrderingOutcomes, scores, outcomes)
