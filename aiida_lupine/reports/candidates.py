"""Candidates with verdicts, in the words of the terminal and the reports."""

from collections.abc import Sequence

from aiida_lupine.alloys.shortlist import distinct
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.screen import Candidate, ScreenFile
from aiida_lupine.reports.verdicts import verdict_cells

_ALWAYS_SHOWN = ("density", "youngs_modulus", "k_vrh", "g_vrh", "single_phase_from")


def headline(result: ScreenFile) -> str:
    where = "somewhere below melting" if result.any_temperature else f"at {result.temperature:g} K"
    count = f"{result.n_survivors} of {len(result.candidates)}"
    order = "The most stable come first." if result.n_survivors else "These come nearest."
    if result.objectives:
        order = f"Asked for: {result.objectives}. The best come first."
    return f"{count} proposed alloys are a single solid solution {where}, with a margin for error. {order}"


def _cells(row: Candidate, asked: Sequence[str]) -> dict[str, str]:
    verdict = verdict_cells(row)
    ranges = ", ".join(f"{low:.0f} to {high:.0f}" for low, high in row.single_phase_ranges or ())
    interval = row.single_phase_interval90
    return {
        "alloy": row.formula,
        "survives": f"as {row.survives_as}" if row.survives else "no",
        "single-phase": verdict["single-phase"],
        "range (K)": ranges,
        "low end, 90%": f"{interval[0]:.0f} to {interval[1]:.0f}" if interval else "",
        "lattice there": row.lattice or "",
        "g/cm3": verdict.get("g/cm3", ""),
        "E, K, G (GPa)": f"{row.youngs_modulus:.0f}, {row.k_vrh:.0f}, {row.g_vrh:.0f}" if row.youngs_modulus else "",
        "E, 90%": "{:.0f} to {:.0f}".format(*row.youngs_interval90) if row.youngs_interval90 else "",
        **{key: "" if (value := getattr(row, key)) is None else f"{value:.4g}" for key in asked},
        "design": "past a limit" if row.meets_constraints is False else "Pareto" if row.pareto else "",
        "otherwise forms": verdict.get("otherwise forms", ""),
    }


def alloy_table(rows: Sequence[Candidate], objectives: Objectives | None = None) -> list[dict[str, str]]:
    """Each row by heading, without the columns that are empty. Rows with no verdict give no table."""
    asked = [key for key in objectives.named_keys if key not in _ALWAYS_SHOWN] if objectives else []
    table = [_cells(row, asked) for row in rows if row.has_verdict]
    return [{name: cell for name, cell in row.items() if any(each[name] for each in table)} for row in table]


def best_first(result: ScreenFile) -> list[Candidate]:
    """Distinct survivors within the constraints, the Pareto front first; then other survivors; then the rest."""
    ranked = sorted(result.candidates, key=lambda row: (not row.survives, not row.pareto))
    good = (row for row in ranked if row.survives and row.meets_constraints is not False)
    leaders = {row.formula for row in distinct(good)}
    return sorted(ranked, key=lambda row: row.formula not in leaders)
