"""Which candidates go to which rung."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.compositions import fractions_of
from aiida_lupine.arrays import Floats
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.alloys import Scores, System
from aiida_lupine.records.rungs import (
    HIGHER_RUNGS,
    ChosenCandidates,
    Passed,
    RelaxationFinding,
    RelaxationOutcomes,
    RungOutcomes,
)
from aiida_lupine.records.settings import LadderSettings


def compositions_by_label(scores: orm.Dict, system: System, labels: list[str] | None = None) -> dict[str, Floats]:
    """The fractions of the scored rows with these labels; by default of all."""
    rows = as_record(Scores, scores).by_label
    chosen = list(rows) if labels is None else labels
    return dict(zip(chosen, fractions_of([rows[label].composition for label in chosen], system.elements), strict=True))


def outcomes_node(kind: type[RungOutcomes], scores: orm.Dict, outcomes: Mapping[str, Any]) -> orm.Dict:
    """A rung's output, from the outcomes of the candidates that were sent to it."""
    rows = [outcomes.get(label) for label in as_record(Scores, scores).by_label]
    return as_node(kind.model_validate({"outcomes": [row and row.model_dump() for row in rows]}))


def relaxed_by_label(scores: orm.Dict, relaxation: orm.Dict) -> dict[str, RelaxationFinding]:
    """What the first rung found; empty where it failed."""
    outcomes = zip(as_record(Scores, scores).by_label, as_record(RelaxationOutcomes, relaxation).outcomes, strict=True)
    return {label: (outcome and outcome.finding) or RelaxationFinding() for label, outcome in outcomes}


@calcfunction(revision=2)
def choose_for_rungs(scores: orm.Dict, relaxation: orm.Dict, settings: orm.Dict) -> orm.Dict:
    """For each higher rung, the labels of the candidates that go to it: the best when relaxed, up to its budget."""
    ladder, findings = as_record(LadderSettings, settings), relaxed_by_label(scores, relaxation)
    outcomes = zip(findings, as_record(RelaxationOutcomes, relaxation).outcomes, strict=True)
    eligible = [label for label, outcome in outcomes if isinstance(outcome, Passed) or not ladder.gated]
    if not any(row.has_verdict for row in as_record(Scores, scores).rows):  # Verdicts come ranked.
        eligible.sort(key=lambda label: np.inf if (drive := findings[label].relaxed_drive) is None else drive)
    return as_node(ChosenCandidates(**{rung: sorted(eligible[: getattr(ladder, rung)]) for rung in HIGHER_RUNGS}))
