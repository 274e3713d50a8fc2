"""The rung that gives a solid solution's elastic tensor (GPa)."""

from typing import Any

import numpy as np
from aiida import orm
from ase.data import chemical_symbols

from aiida_lupine.alloys.design import decorations_around
from aiida_lupine.alloys.lattices import lattice_cell
from aiida_lupine.alloys.stiffness import cell_constants, constants_of, corrected, modes_of, stayed_on, with_intervals
from aiida_lupine.alloys.system import atomic_numbers_of
from aiida_lupine.calcfunctions.rungs.candidates import compositions_by_label, outcomes_node
from aiida_lupine.elasticity.tensor import cubic_is_stable, cubic_tensor
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.nodes import as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.records.alloys import System
from aiida_lupine.records.cases import ElasticValues
from aiida_lupine.records.moduli import ElementErrors
from aiida_lupine.records.rungs import ChosenCandidates, ElasticFinding, ElasticOutcomes, Failed, judge
from aiida_lupine.records.settings import LadderSettings


@calcfunction(revision=2)
def build_elastic_cells(
    system: orm.Dict, scores: orm.Dict, chosen: orm.Dict, settings: orm.Dict
) -> dict[str, dict[str, orm.StructureData]]:
    """The relaxation rung's quasirandom cells, as `<label>.cell_<n>`."""
    alloy_system, ladder = as_record(System, system), as_record(LadderSettings, settings)
    cell = lattice_cell(alloy_system.lattice, alloy_system.repeats, alloy_system.lattice_constant)
    nodes: dict[str, dict[str, orm.StructureData]] = {}
    for label, x in compositions_by_label(scores, alloy_system, as_record(ChosenCandidates, chosen).elastic).items():
        for index, row in enumerate(decorations_around(x, alloy_system, ladder.decorations, ladder.seed)):
            cell.numbers = atomic_numbers_of(alloy_system)[row]
            nodes.setdefault(label, {})[f"cell_{index}"] = to_node(cell)
    return nodes


def cubic_average(cells: list[ElasticValues], ideal: Frame, errors: ElementErrors) -> ElasticFinding:
    """The mean of those cells that stayed on the `ideal` one's lattice, corrected at the elements."""
    kept = [cell for cell in cells if stayed_on(ideal, cell)]
    if not kept:
        return ElasticFinding(elastic_tensor=None, stable=False, elastic_reason="every cell left the lattice")
    constants = np.array([cell_constants(cell) for cell in kept])
    numbers, counts = np.unique([cell.relaxed.numbers for cell in kept], return_counts=True)
    own = modes_of(constants)
    scatter = own.std(axis=0, ddof=1) / np.sqrt(len(kept)) if len(kept) > 1 else np.zeros(3)
    elements = [chemical_symbols[number] for number in numbers]
    modes, sigmas = corrected(own.mean(axis=0)[None], scatter[None], counts[None] / counts.sum(), elements, errors)
    return ElasticFinding.of(
        with_intervals(modes, sigmas)[0],
        elastic_tensor=cubic_tensor(*constants.mean(axis=0)).tolist(),
        corrected_constants=constants_of(modes[0]),
        stable=cubic_is_stable(*constants.mean(axis=0)) and cubic_is_stable(*constants_of(modes[0])),
        elastic_spread=constants.std(axis=0, ddof=1).tolist() if len(kept) > 1 else None,
        n_elastic_cells=len(kept),
    )


@calcfunction(revision=3)
def elastic_rung(system: orm.Dict, scores: orm.Dict, failures: orm.Dict, errors: orm.Dict, **results: Any) -> orm.Dict:
    """The tensors `<label>.cell_<n>`, averaged to cubic symmetry and corrected by the `errors` at the elements."""
    alloy_system, known = as_record(System, system), as_record(ElementErrors, errors)
    ideal = Frame.from_atoms(lattice_cell(alloy_system.lattice, alloy_system.repeats))
    outcomes: dict[str, Any] = {label: Failed(reason=reason) for label, reason in failures.items()}
    for label, cells in results.items():
        outcomes[label] = judge(cubic_average(list(as_records(ElasticValues, cells).values()), ideal, known))
    return outcomes_node(ElasticOutcomes, scores, outcomes)
