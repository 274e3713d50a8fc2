"""A comparison as tables: rounded for reading, and in full for CSV. Moduli are GPa."""

from collections.abc import Sequence
from typing import Any

from aiida_lupine.records.base import Record
from aiida_lupine.records.comparison import ComparedCrystal, ComparisonFile, Errors, JudgedCrystal, ModelResult
from aiida_lupine.reports.words import Row, counted, estimate, reduced, without_empty_columns


def _errors(errors: Errors) -> Row:
    keys = {"K raw": "k_mae_raw", "K corrected": "k_mae", "G raw": "g_mae_raw", "G corrected": "g_mae"}
    return {
        f"{name} (GPa)": estimate(getattr(errors, key), getattr(errors, f"{key}_interval95"), 1)
        for name, key in keys.items()
    }


def model_table(result: ComparisonFile) -> list[Row]:
    return [
        {
            "model": each.name,
            **_errors(each),
            "failed": each.n_failed,
            "unstable": each.n_unstable,
            "correction fitted to": counted(each.n_training, "crystal") if each.n_training else "none",
            "core-seconds per crystal": estimate(each.core_seconds_per_crystal, None, 2),
        }
        for each in result.models
    ]


def pair_table(result: ComparisonFile) -> list[Row]:
    return [
        {
            "first": each.first,
            "second": each.second,
            "first minus second (GPa)": estimate(each.difference, each.difference_interval95, 1),
            "p-value": f"{each.p_value:.2g}",
        }
        for each in result.paired_tests
    ]


def chemistry_table(result: ComparisonFile) -> list[Row]:
    return [
        {"class": each.chemistry, "crystals": each.n_crystals, "model": model.name, **_errors(each.models[model.name])}
        for each in result.by_chemistry
        for model in result.models
    ]


def _raw(result: ModelResult) -> str:
    return f"{result.k_vrh:.0f}, {result.g_vrh:.0f}" if result.raw else result.status


def crystal_table(result: ComparisonFile) -> list[Row]:
    rows = []
    for each in result.structures:
        row: Row = {"source": each.name or each.source, "formula": reduced(each.formula)}
        row |= {f"raw K, G (GPa) by {model.name}": _raw(each.models[model.name]) for model in result.models}
        agreed, apart = each.consensus, each.disagreement
        row["spread of K, G (GPa)"] = f"{apart.k_vrh:.0f}, {apart.g_vrh:.0f}" if apart else ""
        row["consensus K (GPa)"] = estimate(agreed.k_vrh, agreed.k_interval90) if agreed else ""
        row["consensus G (GPa)"] = estimate(agreed.g_vrh, agreed.g_interval90) if agreed else ""
        row["uncertain for"] = " ".join(model.name for model in result.models if each.models[model.name].uncertain)
        rows.append(row)
    return without_empty_columns(rows)


def flat(record: Record | None, prefix: str = "") -> Row:
    """Its cells, and each interval as two."""
    if record is None:
        return {}
    row: dict[str, Any] = record.cells()
    for name, value in record:
        if isinstance(value, list) and value and isinstance(value[0], float):
            row[f"{name}_low"], row[f"{name}_high"] = value
    return {prefix + name: value for name, value in row.items() if value is not None}


def long_table(result: ComparisonFile, crystals: Sequence[ComparedCrystal | JudgedCrystal]) -> list[Row]:
    """A row for each crystal and model."""
    rows = []
    for each in crystals:
        if isinstance(each, JudgedCrystal):
            shared = flat(each.reference, "reference_")
        else:
            shared = flat(each.disagreement, "disagreement_")
        shared |= flat(each.consensus, "consensus_")
        for model in result.models:
            own = each.models[model.name]
            rows.append(flat(each) | {"model": model.name} | flat(own) | flat(own.calibrated, "calibrated_") | shared)
    return rows
