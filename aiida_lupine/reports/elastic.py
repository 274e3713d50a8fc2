"""The table, figure and page of an elastic campaign."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from aiida_lupine.reports import page
from aiida_lupine.reports.tables import flatten, write_csv

_MOST_LABELLED = 25
_MOST_TENSORS_SHOWN = 200


def _csv_row(entry: dict[str, Any]) -> dict[str, Any]:
    row = {key: entry.get(key) for key in ("source", "formula", "status", "reason")} | flatten(entry)
    row["flags"] = " ".join(entry.get("flags", ()))
    for name, value in (entry.get("calibrated") or {}).items():
        ends = zip((f"{name}_low", f"{name}_high"), value, strict=True) if isinstance(value, list) else [(name, value)]
        row |= {f"calibrated_{key}": number for key, number in ends}
    for i, line in enumerate(entry.get("elastic_tensor_ieee", ())):
        row |= {f"ieee_c{i + 1}{j + 1}": line[j] for j in range(i, 6)}
    return row


def _moduli(axes: Axes, result: dict[str, Any]) -> None:
    stable = [entry for entry in result["structures"] if entry.get("stable")]
    axes.plot(
        [e["k_vrh"] for e in stable], [e["g_vrh"] for e in stable], "o", color=page.BLUE, markersize=4, label="raw"
    )
    few = len(stable) <= _MOST_LABELLED
    if calibrated := [entry["calibrated"] for entry in stable if entry.get("calibrated")]:
        k, g = (np.array([[each[f"{m}_vrh"], *each[f"{m}_interval90"]] for each in calibrated]).T for m in "kg")
        bars = {"xerr": np.abs(k[1:] - k[0]), "yerr": np.abs(g[1:] - g[0])} if few else {}
        label = "calibrated, with 90% intervals" if few else "calibrated"
        axes.errorbar(k[0], g[0], fmt="s", color=page.ORANGE, markersize=3, linewidth=0.8, label=label, **bars)
    for entry in stable if few else ():
        axes.annotate(entry["formula"], (entry["k_vrh"], entry["g_vrh"]), (4, -10), textcoords="offset points", size=8)
    axes.set(xlabel="Bulk modulus (GPa)", ylabel="Shear modulus (GPa)", xlim=(0, None), ylim=(0, None))
    if calibrated:
        page.legend_above(axes, 2)


def write(result: dict[str, Any], folder: Path) -> list[Path]:
    drawings = {"moduli": _moduli} if sum(bool(entry.get("stable")) for entry in result["structures"]) > 1 else {}
    files = page.write_page("elastic", result, folder, drawings, most_tensors=_MOST_TENSORS_SHOWN)
    return [*files, write_csv(list(map(_csv_row, result["structures"])), folder / "elastic_results.csv")]
