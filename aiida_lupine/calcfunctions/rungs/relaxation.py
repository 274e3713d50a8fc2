"""The first rung: relax quasirandom cells of each candidate."""

from typing import Any

from aiida import orm

from aiida_lupine.alloys.design import decorations_around
from aiida_lupine.alloys.drive import drive_of
from aiida_lupine.alloys.tables import relaxation_table
from aiida_lupine.calcfunctions.alloy_cells import cells_node
from aiida_lupine.calcfunctions.rungs.candidates import compositions_by_label, outcomes_node
from aiida_lupine.graph.nodes import as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.alloys import Scores, System
from aiida_lupine.records.cases import RelaxedDecorationsValues
from aiida_lupine.records.rungs import Failed, Passed, RelaxationFinding, RelaxationOutcomes, judge
from aiida_lupine.records.settings import LadderSettings


@calcfunction(revision=1)
def decorate_candidates(system: orm.Dict, scores: orm.Dict, settings: orm.Dict) -> dict[str, orm.ArrayData]:
    """Each candidate's cells, as one case."""
    alloy_system, ladder = as_record(System, system), as_record(LadderSettings, settings)
    return {
        label: cells_node(alloy_system, decorations_around(x, alloy_system, ladder.decorations, ladder.seed))
        for label, x in compositions_by_label(scores, alloy_system).items()
    }


@calcfunction(revision=2)
def relaxation_rung(system: orm.Dict, scores: orm.Dict, failures: orm.Dict, **results: orm.ArrayData) -> orm.Dict:
    """The drive (meV/atom) with the mean enthalpy of the relaxed cells in place of the expansion and its relaxation."""
    alloy_system, scored = as_record(System, system), as_record(Scores, scores)
    rows, compositions = scored.by_label, compositions_by_label(scores, alloy_system)
    outcomes: dict[str, Any] = {label: Failed(reason=failures.get(label, "no decoration converged")) for label in rows}
    for label, result in as_records(RelaxedDecorationsValues, results).items():
        if not result.converged.any():
            continue
        cells = relaxation_table(alloy_system, [result])
        enthalpy, count = cells.enthalpies.mean(), len(cells.enthalpies)
        finding = RelaxationFinding(
            relaxed_drive=float(
                drive_of(alloy_system, compositions[label], enthalpy, rows[label].terms.hull, scored.temperature)
            ),
            mixing_enthalpy=enthalpy,
            relaxed_spread=cells.enthalpies.std(ddof=1) if count > 1 else None,
            n_decorations=count,
            n_left_lattice=int(cells.left_lattice.sum()),
        )
        # The model's drive does not overrule a verdict that rests on DFT.
        is_kept = rows[label].has_verdict and not finding.n_left_lattice
        outcomes[label] = Passed(finding=finding) if is_kept else judge(finding)
    return outcomes_node(RelaxationOutcomes, scores, outcomes)
