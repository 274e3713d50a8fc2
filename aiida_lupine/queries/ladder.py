"""Scored compositions with what the ladder found."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from aiida import orm

from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.walks import inputs_of, outputs_of
from aiida_lupine.queries.graph import model_of, provenance_of
from aiida_lupine.queries.verdicts import revised
from aiida_lupine.records.alloys import Score, Scores
from aiida_lupine.records.cases import Geometry, RelaxedDecorationsValues
from aiida_lupine.records.rungs import OUTCOMES, Failed, Passed, Stopped
from aiida_lupine.records.screen import Candidate, LadderFile
from aiida_lupine.records.stability import Thermodynamics

Outcome: TypeAlias = Passed | Stopped | Failed

# The second opinion is beside the ladder, not a step of it.
_STEPS = {
    "relaxation": "relaxation",
    "ordered_hull": "ordered hull",
    "ordering": "ordering",
    "elastic": "elastic tensor",
}


def _why_stopped(score: Score, outcomes: Mapping[str, Outcome], offered: Collection[str]) -> str:
    if not outcomes and score.has_verdict and not score.on_screened_lattice:
        if score.survives:
            return f"it survives as {score.survives_as}, which is not the screen's lattice"
        return score.unjudged or ("not surely single-phase" if score.single_phase is not False else "not single-phase")
    if not outcomes:
        if score.survives:
            return "not among the best survivors"
        return "uncertain: left for `refine`" if score.uncertain else "rejected by the screen"
    for rung, outcome in sorted(outcomes.items()):
        if isinstance(outcome, Failed):
            return f"{rung.replace('_', ' ')} failure: {outcome.reason}"
    for outcome in outcomes.values():
        if isinstance(outcome, Stopped):
            return outcome.reason
    missed = {rung: name for rung, name in _STEPS.items() if rung not in outcomes}
    if lost := [name for rung, name in missed.items() if rung in offered]:
        return f"outranked for: {', '.join(lost)}"
    return f"not asked for: {', '.join(missed.values())}" if missed else "it reached the top"


def with_findings(scores: orm.Dict, rungs: Mapping[str, orm.Data]) -> list[Candidate]:
    """The scored rows with what each rung found."""
    found = {rung: as_record(kind, rungs[rung]).outcomes for rung, kind in OUTCOMES.items() if rung in rungs}
    candidates, scored = [], as_record(Scores, scores)
    for index, score in enumerate(scored.rows):
        outcomes = {rung: outcome for rung, each in found.items() if (outcome := each[index])}
        trace = {f"{rung}_uuid": rungs[rung].uuid for rung in outcomes}
        trace |= {f"{rung}_failure": each.reason for rung, each in outcomes.items() if isinstance(each, Failed)}
        candidates.append(
            Candidate.of(
                score,
                *(outcome.finding for outcome in outcomes.values()),
                uuid=scores.uuid,
                rungs=[rung for rung in _STEPS if rung in outcomes],
                stopped_because=_why_stopped(score, outcomes, rungs),
                **trace,
            )
        )
    return [revised(row, None if scored.any_temperature else scored.temperature) for row in candidates]


def conditions_of(scores: orm.Dict, thermodynamics: orm.ArrayData | None) -> dict[str, Any]:
    """The fields of a result file that say what its candidates were judged by."""
    found = {"temperature": scores["temperature"]}
    if thermodynamics is None:
        return found
    system = as_record(Thermodynamics, thermodynamics)
    return found | {"any_temperature": scores.get("any_temperature"), "thermodynamics": system}


def relaxed_cells(scores: orm.Dict, rungs: Mapping[str, orm.Data]) -> dict[str, list[Geometry]]:
    """The first rung's cells, by formula."""
    cases = inputs_of(rungs["relaxation"].creator) if rungs else {}
    return {
        row.formula: cells
        for label, row in as_record(Scores, scores).by_label.items()
        if label in cases and (cells := as_record(RelaxedDecorationsValues, cases[label]).relaxed_cells())
    }


def ladder_results(workflow: orm.WorkChainNode) -> LadderFile:
    inputs, rungs = inputs_of(workflow), outputs_of(workflow)["rungs"]
    return LadderFile(
        provenance=provenance_of(workflow),
        model=model_of(inputs["model"]),
        **conditions_of(inputs["scores"], inputs.get("thermodynamics")),
        candidates=with_findings(inputs["scores"], rungs),
        relaxed_cells=relaxed_cells(inputs["scores"], rungs),
    )
