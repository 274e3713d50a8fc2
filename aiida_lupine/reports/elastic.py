"""The table, figure and page of an elastic campaign."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from aiida_lupine.records.crystals import ElasticFile
from aiida_lupine.reports import crystal_tables, dft, page
from aiida_lupine.reports.point_labels import label_points
from aiida_lupine.reports.polar import polar_plot
from aiida_lupine.reports.sentences import calibration_sentence
from aiida_lupine.reports.structures import write_structures
from aiida_lupine.reports.tables import write_csv
from aiida_lupine.reports.words import reduced

_MOST_LABELLED = 25
_MOST_POLAR_PLOTS = 12
_MOST_TENSORS_SHOWN = 200


def _moduli(axes: Axes, result: ElasticFile) -> None:
    stable = [entry for entry in result.computed if entry.stable]
    axes.plot([e.k_vrh for e in stable], [e.g_vrh for e in stable], "o", color=page.ORANGE, markersize=4, label="raw")
    few = len(stable) <= _MOST_LABELLED
    if calibrated := [entry.calibrated for entry in stable if entry.calibrated]:
        k = np.array([[each.k_vrh, *each.k_interval90] for each in calibrated]).T
        g = np.array([[each.g_vrh, *each.g_interval90] for each in calibrated]).T
        bars = {"xerr": np.abs(k[1:] - k[0]), "yerr": np.abs(g[1:] - g[0])} if few else {}
        label = "calibrated, with 90% intervals" if few else "calibrated"
        axes.errorbar(k[0], g[0], fmt="s", color=page.BLUE, markersize=3, linewidth=0.8, label=label, **bars)
        raw = np.array([[entry.k_vrh, entry.g_vrh] for entry in stable if entry.calibrated]).T
        if few:
            axes.plot([raw[0], k[0]], [raw[1], g[0]], ":", color=page.GREY, linewidth=0.8, zorder=0)
    axes.margins(0.08)
    axes.set(xlabel="Bulk modulus (GPa)", ylabel="Shear modulus (GPa)", xlim=(0, None), ylim=(0, None))
    if calibrated:
        page.legend_above(axes)
    if few:
        names = [page.shortened(reduced(entry.formula)) for entry in stable]
        label_points(axes, names, [entry.k_vrh for entry in stable], [entry.g_vrh for entry in stable])


def write(result: ElasticFile, folder: Path) -> list[Path]:
    drawings = {"moduli": _moduli} if sum(entry.stable for entry in result.computed) > 1 else {}
    drawn = result.computed if len(result.computed) <= _MOST_POLAR_PLOTS else []
    context = {
        "headline": crystal_tables.headline(result),
        "rows": crystal_tables.moduli_table(result, in_full=True),
        "flags": crystal_tables.flag_meanings(result),
        "error_bars": calibration_sentence(result),
        "dft_rows": dft.tensor_rows(result),
        "polar_plots": {place: polar_plot(entry) for place, entry in enumerate(drawn) if entry.stable},
    }
    files = page.write_page("elastic", result, folder, drawings, most_tensors=_MOST_TENSORS_SHOWN, **context)
    rows = [entry.cells() | {"model": result.model.name} for entry in result.structures]
    table = write_csv(rows, folder / "elastic_results.csv")
    relaxed = {
        f"{number}_{entry.name or entry.formula}": entry.relaxed
        for number, entry in enumerate(result.structures, 1)
        if entry.status == "ok"
    }
    return [*files, table, *write_structures(relaxed, folder)]
