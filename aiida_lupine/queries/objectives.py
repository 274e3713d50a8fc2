"""A screen's candidates against the user's constraints and objectives, with what the ladder found."""

from aiida_lupine.alloys.objectives import assessed
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.screen import Candidate, ScreenFile


def with_objectives(result: ScreenFile, objectives: Objectives) -> ScreenFile:
    candidates = []
    for row, is_met, is_on_front in zip(result.candidates, *assessed(objectives, result.candidates), strict=True):
        marks: dict = {"meets_constraints": bool(is_met)}
        if objectives.goals:
            marks["pareto"] = bool(is_on_front)
        if row.survives and not is_met and not row.rungs:
            marks["stopped_because"] = "it does not meet the constraints"
        candidates.append(Candidate.of(row, **marks))
    return result.of(result, objectives=objectives, candidates=candidates)


def objective_caveats(result: ScreenFile) -> dict[str, str]:
    found, rows = {}, result.candidates
    if result.objectives and not any(row.survives and row.meets_constraints for row in rows):
        limits = " and ".join(map(str, result.objectives.where))
        found["constraints_unmet"] = f"No candidate survives{limits and ' with '}{limits}. The nearest are listed."
    if result.objectives and any(row.youngs_interval90 for row in rows):
        found["moduli"] = (
            f"Moduli are those of the {result.system.lattice} solution at 0 K, corrected to DFT at the elements. They "
            "come from a fit over composition, except where a candidate reached the elastic rung. Constraints and "
            "objectives take the estimate, not its interval."
        )
    return found
