"""What DFT gave beside what the model had said, in the words of the terminal and the reports."""

from aiida_lupine.records.base import NINETY_PERCENT
from aiida_lupine.records.crystals import ComputedCrystal, ElasticFile
from aiida_lupine.records.dft import DftCheck
from aiida_lupine.records.stability import PhasesFile, ResolvedDoubt
from aiida_lupine.reports.verdicts import single_phase_word
from aiida_lupine.reports.words import alloy_name, estimate

_HELD = {True: "yes", False: "no", None: ""}
NOTHING_TO_COMPUTE = (
    "No DFT was needed: no energy that only the model gave, in a small enough cell, decides these verdicts."
)


def _tensor_cells(crystal: ComputedCrystal, dft: DftCheck) -> dict[str, str]:
    cells, found = {"crystal": crystal.name or crystal.source}, crystal.calibrated
    for name, key in (("K", "k"), ("G", "g")):
        interval = getattr(found, f"{key}_interval90", None)
        cells[f"model's {name} (GPa)"] = estimate(getattr(found or crystal, f"{key}_vrh"), interval)
        cells[f"DFT's {name} (GPa)"] = estimate(getattr(dft, f"{key}_vrh"), digits=1)
        cells[f"{name} in interval"] = _HELD[getattr(dft, f"{key}_interval_held")]
    size = dft.absolute_moment if dft.magnetic_state == "antiferromagnetic" else abs(dft.moment)
    moment = "" if dft.magnetic_state == "non-magnetic" or size is None else f", {size:.2f} uB/atom"
    state = dft.magnetic_state + moment + ", mechanically unstable" * (not dft.stable)
    return cells | {"magnetic state": state, "SCF runs": str(dft.n_scf)}


def tensor_rows(result: ElasticFile) -> list[dict[str, str]]:
    """By heading, in GPa."""
    return [_tensor_cells(each, each.dft) for each in result.computed if isinstance(each.dft, DftCheck)]


def _energy_cells(row: ResolvedDoubt) -> dict[str, str]:
    reach = NINETY_PERCENT * row.sigma
    return {
        "phase": row.name,
        "model (meV/atom)": estimate(row.estimate, (row.estimate - reach, row.estimate + reach)),
        "DFT (meV/atom)": "failed" if row.energy is None else f"{row.energy:z.0f}",
        "in interval": _HELD[row.interval_held],
        "magnetic state": row.magnetic_state or "",
        "SCF runs": str(row.n_scf or ""),
    }


def energy_rows(result: PhasesFile) -> list[dict[str, str]]:
    """By heading, in meV/atom above the elements."""
    return list(map(_energy_cells, result.dft or ()))


def changed_verdicts(result: PhasesFile) -> list[str]:
    """A sentence for each alloy whose verdict, or whose temperature, DFT changed."""
    sentences = []
    for alloy in result.alloys:
        if alloy.before_dft is None or alloy.unjudged or alloy.before_dft.unjudged:
            continue
        before, after = (
            single_phase_word(each)
            + ("" if each.single_phase_from is None else f", from {each.single_phase_from:.0f} K")
            for each in (alloy.before_dft, alloy)
        )
        if before != after:
            sentences.append(f'DFT changed the verdict on {alloy_name(alloy)} from "{before}" to "{after}".')
    return sentences
