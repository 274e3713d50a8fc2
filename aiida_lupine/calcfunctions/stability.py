"""From the DFT reference and an MLIP's cells to verdicts on alloys. Energies are meV/atom."""

import gzip
from itertools import combinations
from typing import Any

from aiida import orm

from aiida_lupine.alloys.compositions import fractions_of
from aiida_lupine.alloys.phases import elemental_cells
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import decorations_node, to_node
from aiida_lupine.records.cases import RelaxedDecorationsValues, RelaxValues
from aiida_lupine.records.stability import (
    SOLUTIONS,
    DftReference,
    DftValues,
    ModelEnergies,
    Scope,
    Thermodynamics,
    Verdict,
    Verdicts,
)
from aiida_lupine.stability.anchoring import anchored, model_energies
from aiida_lupine.stability.cells import compound_cells, prototype_in, solution_cells
from aiida_lupine.stability.reference import amended, covers, lattices_to_compute, part_of


@calcfunction(revision=1)
def scope_of(compositions: orm.List) -> orm.Dict:
    """The elements, and the pairs of them, that these alloys hold."""
    alloys = [sorted(each) for each in compositions.get_list()]
    pairs = sorted({pair for each in alloys for pair in combinations(each, 2)})
    return as_node(Scope(elements=sorted(set().union(*alloys)), pairs=list(map(list, pairs))))


@calcfunction(revision=1)
def select_reference(table: orm.SinglefileData, scope: orm.Dict, **own: orm.Dict) -> orm.Dict:
    """The table's values for these elements, with the user's `own` in their place."""
    reference = DftReference.model_validate_json(gzip.decompress(table.get_content("rb")))
    elements = as_record(Scope, scope).elements
    values = [each for node in as_records(DftValues, own).values() for each in node.values]
    return as_node(
        amended(part_of(reference, elements), [each for each in values if set(each.formula) <= set(elements)])
    )


@calcfunction(revision=1)
def build_stability_cells(reference: orm.Dict, scope: orm.Dict) -> dict[str, dict[str, orm.Data]]:
    """`pure`, `solutions.<first>_<second>_<lattice>` and `compounds.<first>_<second>_<number>_<prototype>`."""
    table, wanted = as_record(DftReference, reference), as_record(Scope, scope)
    cells: dict[str, dict[str, orm.Data]] = {"solutions": {}, "compounds": {}}
    cells["pure"] = {name: to_node(atoms, name) for name, atoms in elemental_cells(wanted.elements, SOLUTIONS).items()}
    for pair in wanted.pairs:
        for lattice in lattices_to_compute(table, pair):
            cells["solutions"]["_".join((*pair, lattice))] = decorations_node(*solution_cells(pair, lattice))
        if not covers(table, pair):
            cells["compounds"] |= {
                name: to_node(each, prototype_in(name)) for name, each in compound_cells(pair).items()
            }
    return {name: each for name, each in cells.items() if each}


@calcfunction(revision=2)
def collect_model_energies(scope: orm.Dict, **results: Any) -> orm.Dict:
    """From the results of `build_stability_cells`. A cell that failed is left out."""
    solutions = as_records(RelaxedDecorationsValues, results.get("solutions", {}))
    compounds = as_records(RelaxValues, results.get("compounds", {}))
    return as_node(
        model_energies(
            as_record(Scope, scope).elements,
            as_records(RelaxValues, results.get("pure", {})),
            {tuple(label.split("_")): each for label, each in solutions.items()},  # type: ignore[misc]
            compounds,
        )
    )


@calcfunction(revision=3)
def anchor_thermodynamics(reference: orm.Dict, energies: orm.Dict, scope: orm.Dict) -> orm.ArrayData:
    """The free energies, from the reference and from the model's `energies`."""
    table, model = as_record(DftReference, reference), as_record(ModelEnergies, energies)
    return as_node(anchored(as_record(Scope, scope).elements, table, model))


@calcfunction(revision=2)
def judge_alloys(thermodynamics: orm.ArrayData, compositions: orm.List, temperature: orm.Float) -> orm.Dict:
    """Each composition's verdict, with its drive at a temperature in K. One that rests on nothing gets a reason."""
    from aiida_lupine.stability.verdict import Judge  # numba takes a while to import.

    system, listed = as_record(Thermodynamics, thermodynamics), compositions.get_list()
    reasons = {index: reason for index, each in enumerate(listed) if (reason := system.gap_in(each))}
    known = [each for index, each in enumerate(listed) if index not in reasons]
    found = iter(Judge(system).verdicts(fractions_of(known, system.elements), temperature.value) if known else ())
    rows = [Verdict(unjudged=reasons[index]) if index in reasons else next(found) for index in range(len(listed))]
    return as_node(Verdicts(temperature=temperature.value, rows=rows))
