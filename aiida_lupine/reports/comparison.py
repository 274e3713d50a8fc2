"""The tables, figures and page of a comparison."""

from functools import partial
from itertools import cycle
from pathlib import Path

from matplotlib.axes import Axes

from aiida_lupine.records.comparison import ComparisonFile
from aiida_lupine.reports import comparison_tables as tables
from aiida_lupine.reports import page
from aiida_lupine.reports.tables import write_csv

_COLOURS = (page.BLUE, page.ORANGE, page.GREEN, page.RED, page.PINK, page.SKY)
_ERRORS = {"k_mae_raw": "K, raw", "k_mae": "K, corrected", "g_mae_raw": "G, raw", "g_mae": "G, corrected"}


def _errors(axes: Axes, result: ComparisonFile) -> None:
    width = 0.8 / len(result.models)
    for n, (model, colour) in enumerate(zip(result.models, cycle(_COLOURS))):
        places = [column - 0.4 + (n + 0.5) * width for column in range(len(_ERRORS))]
        axes.bar(places, [getattr(model, key) for key in _ERRORS], width, color=colour, label=model.name)
        for place, key in zip(places, _ERRORS, strict=True):
            if ends := getattr(model, f"{key}_interval95"):
                axes.vlines(place, *ends, color="black", linewidth=1)
    axes.set_xticks(range(len(_ERRORS)), _ERRORS.values())
    axes.set(ylabel="Mean absolute error (GPa)")
    page.legend_above(axes)


def _parity(key: str, name: str, axes: Axes, result: ComparisonFile) -> None:
    page.diagonal(axes, [0, *(getattr(row.reference, key) for row in result.references)])
    for model, colour in zip(result.models, cycle(_COLOURS)):
        rows = [row for row in result.references if row.models[model.name].best]
        predicted = [getattr(row.models[model.name].best, key) for row in rows]
        axes.plot([getattr(row.reference, key) for row in rows], predicted, ".", color=colour, label=model.name)
    axes.set(xlabel=f"Reference {name} modulus (GPa)", ylabel=f"Corrected {name} modulus (GPa)")
    page.legend_above(axes)


def write(result: ComparisonFile, folder: Path) -> list[Path]:
    drawings: dict[str, page.Drawing] = {}
    if result.n_scored:
        drawings["errors"] = _errors
        for key, name in (("k_vrh", "bulk"), ("g_vrh", "shear")):
            drawings[f"parity_{name}"] = partial(_parity, key, name)
    sheets = {
        "comparison": tables.long_table(result, result.structures),
        "comparison_models": list(map(tables.flat, result.models)),
        "comparison_references": tables.long_table(result, result.references),
    }
    written = page.write_page("comparison", result, folder, drawings, tables=tables)
    return written + [write_csv(rows, folder / f"{name}.csv") for name, rows in sheets.items()]
