"""The preprint's four figures and the benchmark's page."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from aiida_lupine.correction import arms
from aiida_lupine.records.benchmark import BenchmarkFile
from aiida_lupine.reports import page
from aiida_lupine.reports.point_labels import label_points
from aiida_lupine.reports.sentences import benchmark_sentences

_COLOURS = {
    arms.RAW: page.BLUE,
    arms.CORRECTED: page.RED,
    arms.SUPERCELL: page.SKY,
    arms.ENSEMBLE: page.GREEN,
    arms.SCALAR_BULK: page.ORANGE,
}
_MAE = "MAE of C11, C12, C44 (GPa)"


def _label(arm: str) -> str:
    return f"{arms.ARMS[arm].letter}  {arm}"


def _errors(result: BenchmarkFile, arm: str) -> dict[str, float]:
    return {row.element: row.mae for row in result.per_element if row.arm == arm}


def _frontier(axes: Axes, result: BenchmarkFile) -> None:
    summaries = result.arms
    for (arm, colour), marker in zip(_COLOURS.items(), "osD^v", strict=True):
        mae, (low, high) = summaries[arm].mae_cij_mean, summaries[arm].mae_cij_ci95
        cost = 3600 * summaries[arm].core_hours * (1.04 if arm == arms.SCALAR_BULK else 1)
        spread = [[max(mae - low, 0)], [max(high - mae, 0)]]
        axes.errorbar(cost, mae, yerr=spread, fmt=marker, color=colour, capsize=3, label=_label(arm))
    top = 1.08 * max(summaries[arm].mae_cij_ci95[1] for arm in _COLOURS)
    start = 3600 * summaries[arms.RAW].core_hours
    for arm, key, height in ((arms.SUPERCELL, "ref_vs_raw", -0.07), (arms.ENSEMBLE, "ensemble_vs_raw", -0.16)):
        end, colour = 3600 * summaries[arm].core_hours, _COLOURS[arm]
        axes.annotate("", (end, height * top), (start, height * top), arrowprops={"arrowstyle": "->", "color": colour})
        text = f"A to {arms.ARMS[arm].letter}: {result.cost_ratios[key]:.2f}x the cost"
        axes.text(start, (height + 0.015) * top, text, fontsize=9)
    axes.set(xscale="log", xlabel="Cost of all elements (core-seconds)", ylabel=f"Mean {_MAE}", ylim=(-0.2 * top, top))
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= top])
    axes.margins(x=0.15)
    page.plain_log_axis(axes.xaxis)
    page.legend_above(axes, handletextpad=0.1)


def _cell_size(axes: Axes, result: BenchmarkFile) -> None:
    small, large = _errors(result, arms.RAW), _errors(result, arms.SUPERCELL)
    page.diagonal(axes, [0, *small.values(), *large.values()])
    axes.scatter(list(small.values()), [large[element] for element in small], color=page.BLUE, s=22)
    axes.margins(0.1)
    label_points(axes, list(small), list(small.values()), [large[element] for element in small])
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
    page.legend_above(axes, handles, handlelength=1)


def _by_class(axes: Axes, result: BenchmarkFile) -> None:
    errors, classes = _errors(result, arms.RAW), dict(sorted(result.bonding_classes.items()))
    groups = [[errors[element] for element in each.elements] for each in classes.values()]
    labels = [f"{name}\n(n = {len(group)})" for name, group in zip(classes, groups, strict=True)]
    axes.boxplot(groups, tick_labels=labels, showfliers=False, widths=0.55, medianprops={"color": page.BLUE})
    elements = [element for each in classes.values() for element in each.elements]
    x, y = [place for place, group in enumerate(groups, 1) for _ in group], [errors[each] for each in elements]
    axes.plot(x, y, "o", color=page.BLUE, markersize=4)
    axes.set(ylabel=f"Method A's {_MAE}", ylim=(0, 1.1 * max(y) or None))
    label_points(axes, elements, x, y)


def write(result: BenchmarkFile, folder: Path) -> list[Path]:
    drawings = {
        "figure1_cost_accuracy": _frontier,
        "figure2_supercell": _cell_size,
        "figure3_per_element": _per_element,
        "figure4_bonding_class": _by_class,
    }
    return page.write_page("benchmark", result, folder, drawings, kinds=arms.ARMS, answer=benchmark_sentences(result))
