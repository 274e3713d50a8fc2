"""A second model's opinion of the first rung's cells."""

from typing import Any

from aiida import orm

from aiida_lupine.alloys.tables import relaxation_table
from aiida_lupine.calcfunctions.alloy_cells import pure_cells
from aiida_lupine.calcfunctions.rungs.candidates import outcomes_node, relaxed_by_label
from aiida_lupine.graph.nodes import as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.alloys import System
from aiida_lupine.records.cases import CaseOrigin, RelaxedDecorationsValues
from aiida_lupine.records.rungs import Failed, SecondFinding, SecondOutcomes, judge

PURE = "pure"
"""The label of the case that holds the elements."""


@calcfunction(revision=1)
def build_pure_cells(system: orm.Dict) -> orm.ArrayData:
    return pure_cells(as_record(System, system))


@calcfunction(revision=2)
def second_opinion(
    system: orm.Dict, scores: orm.Dict, relaxation: orm.Dict, failures: orm.Dict, **results: orm.ArrayData
) -> orm.Dict:
    """Another model's mixing enthalpy (meV/atom) of the same cells, against its own `pure` elements."""
    tables = {
        label: relaxation_table(as_record(System, system), [result])
        for label, result in as_records(RelaxedDecorationsValues, results).items()
        if result.converged.all()
    }
    outcomes: dict[str, Any] = {}
    for label, first in relaxed_by_label(scores, relaxation).items():
        if label not in tables or PURE not in tables:
            outcomes[label] = Failed(reason=failures.get(label) or failures.get(PURE, "a cell did not converge"))
            continue
        enthalpy = (tables[label].enthalpies - tables[label].compositions @ tables[PURE].enthalpies).mean()
        finding = SecondFinding(
            second_model=as_record(CaseOrigin, results[label]).model,
            second_mixing_enthalpy=enthalpy,
            disagreement=None if first.mixing_enthalpy is None else enthalpy - first.mixing_enthalpy,
        )
        outcomes[label] = judge(finding)
    return outcomes_node(SecondOutcomes, scores, outcomes)
