"""The preprint's four figures and the benchmark's page."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from aiida_lupine.correction import arms
from aiida_lupine.records.benchmark import BenchmarkFile
from aiida_lupine.reports import page

_COLOURS = {
    arms.RAW: page.BLUE,
    arms.CORRECTED: page.RED,
    arms.SUPERCELL: page.SKY,
    arms.ENSEMBLE: page.GREEN,
    arms.SCALAR_BULK: page.ORANGE,
}
_MAE = "MAE of C11, C12, C44 against PBE (GPa)"


def _label(arm: str) -> str:
    return f"{arms.ARMS[arm].letter}  {arm}"


def _errors(result: BenchmarkFile, arm: str) -> dict[str, float]:
    return {row.element: row.mae for row in result.per_element if row.arm == arm}


def _frontier(axes: Axes, result: BenchmarkFile) -> None:
    summaries = result.arms
    for (arm, colour), marker in zip(_COLOURS.items(), "osD^v", strict=True):
        mae, (low, high) = summaries[arm].mae_cij_mean, summaries[arm].mae_cij_ci95
        cost = summaries[arm].core_hours * (1.04 if arm == arms.SCALAR_BULK else 1)
        spread = [[max(mae - low, 0)], [max(high - mae, 0)]]
        axes.errorbar(cost, mae, yerr=spread, fmt=marker, color=colour, capsize=3, label=_label(arm))
    top = 1.08 * max(summaries[arm].mae_cij_ci95[1] for arm in _COLOURS)
    start = summaries[arms.RAW].core_hours
    for arm, key, height in ((arms.SUPERCELL, "ref_vs_raw", -0.05), (arms.ENSEMBLE, "ensemble_vs_raw", -0.13)):
        end, colour = summaries[arm].core_hours, _COLOURS[arm]
        axes.annotate("", (end, height * top), (start, height * top), arrowprops={"arrowstyle": "->", "color": colour})
        text = f"A to {arms.ARMS[arm].letter}: {result.cost_ratios[key]:.2f}x the cost"
        axes.text(start, (height + 0.015) * top, text, fontsize=9)
    axes.set(xscale="log", xlabel="Core-hours for all elements", ylabel=f"Mean {_MAE}", ylim=(-0.17 * top, top))
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= top])
    page.plain_log_axis(axes.xaxis)
    axes.margins(x=0.15)
    page.legend_above(axes, 5, handletextpad=0.1)


def _cell_size(axes: Axes, result: BenchmarkFile) -> None:
    small, large = _errors(result, arms.RAW), _errors(result, arms.SUPERCELL)
    page.diagonal(axes, [0, *small.values(), *large.values()])
    axes.scatter(list(small.values()), [large[element] for element in small], color=page.BLUE, s=22)
    for rank, element in enumerate(sorted(small, key=small.__getitem__)):
        offset = (0, (14, -20, 28, -34)[rank % 4])  # Staggered, since the points crowd one line.
        style: dict[str, Any] = {"ha": "center", "size": 8, "arrowprops": {"arrowstyle": "-", "lw": 0.4}}
        axes.annotate(element, (small[element], large[element]), offset, textcoords="offset points", **style)
    axes.margins(y=0.12)
    axes.set(xlabel="MAE with the 1x1x1 cell (GPa)", ylabel="MAE with the 3x3x3 supercell (GPa)")


def _per_element(axes: Axes, result: BenchmarkFile) -> None:
    elements = list(_errors(result, arms.RAW))
    errors = np.array([list(_errors(result, arm).values()) for arm in _COLOURS])
    for place, (colour, heights) in enumerate(zip(_COLOURS.values(), errors, strict=True)):
        lowest = errors.argmin(axis=0) == place
        colours = [(colour, 1.0 if is_lowest else 0.4) for is_lowest in lowest]
        positions = np.arange(len(elements)) + 0.17 * (place - 2)
        axes.bar(positions, heights, 0.17, color=colours)
        axes.plot(positions[lowest], heights[lowest] + 0.025 * errors.max(), "v", color=colour, markersize=4)
    axes.set_xticks(range(len(elements)), elements)
    axes.set(ylabel=_MAE, xlim=(-0.6, len(elements) - 0.4))
    handles = [Patch(color=colour, label=_label(arm)) for arm, colour in _COLOURS.items()]
    page.legend_above(axes, 5, handles=handles, handlelength=1)


def _by_class(axes: Axes, result: BenchmarkFile) -> None:
    errors, classes = _errors(result, arms.RAW), dict(sorted(result.bonding_classes.items()))
    groups = [[errors[element] for element in each.elements] for each in classes.values()]
    labels = [f"{name}\n(n = {len(group)})" for name, group in zip(classes, groups, strict=True)]
    axes.boxplot(groups, tick_labels=labels, showfliers=False, widths=0.55, medianprops={"color": page.BLUE})
    for place, each in enumerate(classes.values(), 1):
        for rank, element in enumerate(sorted(each.elements, key=errors.__getitem__)):
            x = place + (0, -0.2, 0.14)[rank % 3]
            axes.plot(x, errors[element], "o", color=page.BLUE, markersize=4)
            axes.annotate(element, (x, errors[element]), (4, 1), textcoords="offset points", size=8)
    axes.set(ylabel=f"Arm A's {_MAE}", ylim=(0, None))


def write(result: BenchmarkFile, folder: Path) -> list[Path]:
    drawings = {
        "figure1_cost_accuracy": _frontier,
        "figure2_supercell": _cell_size,
        "figure3_per_element": _per_element,
        "figure4_bonding_class": _by_class,
    }
    return page.write_page("benchmark", result, folder, drawings, kinds=arms.ARMS)
