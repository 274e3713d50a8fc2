"""What DFT gave beside what the model had said, in the words of the terminal and the reports."""

from aiida_lupine.records.base import NINETY_PERCENT
from aiida_lupine.records.crystals import ComputedCrystal, ElasticFile
from aiida_lupine.records.dft import DftCheck
from aiida_lupine.records.stability import PhasesFile, ResolvedDoubt
from aiida_lupine.reports.verdicts import verdict_cells

_HELD = {True: "yes", False: "no", None: ""}
NOTHING_TO_COMPUTE = (
    "No DFT was needed: no energy that only the model gave, in a small enough cell, decides these verdicts."
)


def _tensor_cells(crystal: ComputedCrystal, dft: DftCheck) -> dict[str, str]:
    cells, found = {"crystal": crystal.name or crystal.source}, crystal.calibrated
    for name, key in (("K", "k"), ("G", "g")):
        estimate = f"{getattr(found or crystal, f'{key}_vrh'):.0f}"
        interval = " ({:.0f} to {:.0f})".format(*getattr(found, f"{key}_interval90")) if found else ""
        cells[f"model's {name} (90%)"] = estimate + interval
        cells[f"DFT's {name}"] = f"{getattr(dft, f'{key}_vrh'):.1f}"
        cells[f"{name} within"] = _HELD[getattr(dft, f"{key}_interval_held")]
    moment = "" if dft.magnetic_state == "non-magnetic" else f", {dft.moment:.2f} uB/atom"
    return cells | {"state": dft.magnetic_state + moment + ", unstable" * (not dft.stable), "SCF": str(dft.n_scf)}


def tensor_rows(result: ElasticFile) -> list[dict[str, str]]:
    """By heading, in GPa."""
    return [_tensor_cells(each, each.dft) for each in result.computed if isinstance(each.dft, DftCheck)]


def _energy_cells(row: ResolvedDoubt) -> dict[str, str]:
    reach = NINETY_PERCENT * row.sigma
    return {
        "phase": row.name,
        "model (90%)": f"{row.estimate:z.0f} ({row.estimate - reach:z.0f} to {row.estimate + reach:z.0f})",
        "DFT": "failed" if row.energy is None else f"{row.energy:z.0f}",
        "within": _HELD[row.interval_held],
        "state": row.magnetic_state or "",
        "SCF": str(row.n_scf or ""),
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
            verdict_cells(each)["single-phase"]
            + ("" if each.single_phase_from is None else f", from {each.single_phase_from:.0f} K")
            for each in (alloy.before_dft, alloy)
        )
        if before != after:
            sentences.append(f'DFT changed the verdict on {alloy.formula} from "{before}" to "{after}".')
    return sentences
