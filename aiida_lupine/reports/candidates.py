"""A screen's candidates, in the words of the terminal and the reports."""

from collections.abc import Sequence

from aiida_lupine.alloys.shortlist import distinct
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.screen import Candidate, CandidatesFile, ScreenFile
from aiida_lupine.reports.verdicts import OTHERWISE, other_phases, single_phase_word
from aiida_lupine.reports.words import SIGMA, Row, alloy_name, counted, estimate, span, without_empty_columns

_ALWAYS_SHOWN = ("density", "youngs_modulus", "k_vrh", "g_vrh", "single_phase_from")
# The stored reasons that speak of the ladder.
_STOPPED = {"it reached the top": "all were done", "not among the best survivors": "not among the best that pass"}
VERDICT_KEY = (
    "An alloy passes if it stays single-phase with every energy one standard uncertainty against it. Formulas are in "
    f"atomic fractions. E, K and G are Young's, bulk and shear moduli; brackets hold 90% intervals. {OTHERWISE}"
)


def passing_sentence(result: CandidatesFile) -> str:
    count = f"{sum(row.survives for row in result.candidates)} of {counted(len(result.candidates), 'alloy')}"
    where = "somewhere below melting" if result.any_temperature else f"at {result.temperature:g} K"
    if result.thermodynamics:
        return f"{count} should be a single solid solution {where}, with a margin for error."
    return f"{count} should be more stable than the listed phases at {result.temperature:g} K, with a margin for error."


def headline(result: ScreenFile) -> str:
    if not result.thermodynamics:
        return f"{passing_sentence(result)} That is by {result.source} alone, with no DFT reference."
    if not result.candidates:
        return passing_sentence(result)
    best = best_first(result)[0]
    asked = f" Asked for: {result.objectives}." if result.objectives else ""
    is_good = best.survives and best.meets_constraints is not False
    return f"{passing_sentence(result)}{asked} The {'best' if is_good else 'nearest'} is {alloy_name(best)}."


def outcome(row: Candidate) -> str:
    return "passes" if row.survives else "uncertain" if row.uncertain else "rejected"


def _cells(row: Candidate, asked: Sequence[str]) -> Row:
    return {
        "alloy": alloy_name(row),
        "passes": f"as {row.survives_as}" if row.survives else "no",
        "single-phase": single_phase_word(row),
        "lattice": row.lattice,
        "range (K)": ", ".join(map(span, row.single_phase_ranges or ())),
        "90% interval of its start (K)": span(row.single_phase_interval90),
        "density (g/cm3)": estimate(row.density, digits=2),
        "E (GPa)": estimate(row.youngs_modulus, row.youngs_interval90),
        "K (GPa)": estimate(row.k_vrh),
        "G (GPa)": estimate(row.g_vrh),
        **{key: "" if (value := getattr(row, key)) is None else f"{value:.4g}" for key in asked},
        "objectives": "past a limit" if row.meets_constraints is False else "Pareto-optimal" if row.pareto else "",
        "otherwise forms": other_phases(row),
    }


def alloy_table(rows: Sequence[Candidate], objectives: Objectives | None = None) -> list[Row]:
    """Each row by heading, without the columns that are empty. Rows with no verdict give no table."""
    asked = [key for key in objectives.named_keys if key not in _ALWAYS_SHOWN] if objectives else []
    return without_empty_columns([_cells(row, asked) for row in rows if row.has_verdict])


def _transition(row: Candidate) -> str | None:
    if not row.ordering_temperature:
        return row.ordering_reason
    kind = "orders" if row.ordering_kind == "ordering" else "separates"
    return f"{row.ordering_temperature:.0f} ± {row.ordering_uncertainty:.0f}, {kind}"


def cubic_constants(row: Candidate) -> str:
    """C11, C12 and C44 in GPa, or nothing."""
    if not (c := row.elastic_tensor):
        return ""
    return ", ".join(map(estimate, row.corrected_constants or (c[0][0], c[0][1], c[3][3])))


def _follow_up_cells(row: Candidate) -> Row:
    spread = f" ± {max(row.elastic_spread):.0f}" if row.elastic_spread and not row.corrected_constants else ""
    return {
        "alloy": alloy_name(row),
        f"screened ΔG ± {SIGMA} (meV/atom)": f"{row.drive:z.1f} ± {row.sigma:.1f}",
        "relaxed ΔG (meV/atom)": estimate(row.relaxed_drive, digits=1),
        "second model's difference (meV/atom)": estimate(row.disagreement, digits=1),
        "ΔG against ordered phases (meV/atom)": estimate(row.ordered_drive, digits=1),
        "more stable than those above (K)": estimate(row.overtaking_temperature),
        "transition (K)": _transition(row),
        "C11, C12, C44 (GPa)": cubic_constants(row) + spread,
        "G/K": estimate(row.pugh_ratio, digits=2),
        "went no further because": _STOPPED.get(row.stopped_because, row.stopped_because),
    }


def follow_up_table(rows: Sequence[Candidate]) -> list[Row]:
    return without_empty_columns(list(map(_follow_up_cells, rows)))


def best_first(result: ScreenFile) -> list[Candidate]:
    """Distinct survivors within the constraints, the Pareto front first; then other survivors; then the rest."""
    ranked = sorted(result.candidates, key=lambda row: (not row.survives, not row.pareto))
    good = (row for row in ranked if row.survives and row.meets_constraints is not False)
    leaders = {row.formula for row in distinct(good)}
    return sorted(ranked, key=lambda row: row.formula not in leaders)
