"""The rung that gives a solid solution's elastic tensor (GPa)."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.design import decorations_around
from aiida_lupine.alloys.lattices import departure, lattice_cell, left_lattice
from aiida_lupine.alloys.system import atomic_numbers_of
from aiida_lupine.calcfunctions.rungs.climbers import compositions_by_label, outcomes_node
from aiida_lupine.elasticity.moduli import moduli
from aiida_lupine.elasticity.tensor import cubic_constants, cubic_tensor
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.nodes import as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.records.alloys import System
from aiida_lupine.records.cases import ElasticValues
from aiida_lupine.records.rungs import Climbers, ElasticFinding, ElasticOutcomes, Failed, judge
from aiida_lupine.records.settings import LadderSettings


@calcfunction(revision=2)
def build_elastic_cells(
    system: orm.Dict, scores: orm.Dict, climbers: orm.Dict, settings: orm.Dict
) -> dict[str, dict[str, orm.StructureData]]:
    """The relaxation rung's quasirandom cells, as `<label>.cell_<n>`."""
    alloy_system, ladder = as_record(System, system), as_record(LadderSettings, settings)
    cell = lattice_cell(alloy_system.lattice, alloy_system.repeats, alloy_system.lattice_constant)
    nodes: dict[str, dict[str, orm.StructureData]] = {}
    for label, x in compositions_by_label(scores, alloy_system, as_record(Climbers, climbers).elastic).items():
        for index, row in enumerate(decorations_around(x, alloy_system, ladder.decorations, ladder.seed)):
            cell.numbers = atomic_numbers_of(alloy_system)[row]
            nodes.setdefault(label, {})[f"cell_{index}"] = to_node(cell)
    return nodes


def _cubic_average(cells: list[ElasticValues], ideal: Frame) -> ElasticFinding:
    kept = [cell for cell in cells if not left_lattice(*departure(ideal, Frame.from_geometry(cell.relaxed)))]
    if not kept:
        return ElasticFinding(elastic_tensor=None, stable=False, elastic_reason="every cell left the lattice")
    constants = np.array([cubic_constants(np.array(cell.elastic_tensor)) for cell in kept])
    tensor = cubic_tensor(*constants.mean(axis=0))
    found = moduli(tensor)
    return ElasticFinding.of(
        found,
        elastic_tensor=tensor.tolist(),
        pugh_ratio=found.g_vrh / found.k_vrh,
        elastic_spread=constants.std(axis=0, ddof=1).tolist() if len(kept) > 1 else None,
        n_elastic_cells=len(kept),
    )


@calcfunction(revision=2)
def elastic_rung(system: orm.Dict, scores: orm.Dict, failures: orm.Dict, **results: Any) -> orm.Dict:
    """The tensors `<label>.cell_<n>`, averaged to cubic symmetry. A cell that left the lattice does not count."""
    alloy_system = as_record(System, system)
    ideal = Frame.from_atoms(lattice_cell(alloy_system.lattice, alloy_system.repeats))
    outcomes: dict[str, Any] = {label: Failed(reason=reason) for label, reason in failures.items()}
    for label, cells in results.items():
        outcomes[label] = judge(_cubic_average(list(as_records(ElasticValues, cells).values()), ideal))
    return outcomes_node(ElasticOutcomes, scores, outcomes)
