"""The files of compositions that were sent up the ladder."""

from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from aiida_lupine.reports import page
from aiida_lupine.reports.tables import flatten, write_csv

_COLOURS = (page.BLUE, page.ORANGE, page.GREEN, page.RED, page.PINK, page.SKY)
_PAIRS_DRAWN = len(_COLOURS)
_MOST_FIGURES = 12


def write_candidates(result: dict[str, Any], folder: Path) -> Path:
    elements = sorted({element for row in result["candidates"] for element in row["composition"]})
    rows = [
        {
            "formula": row["formula"],
            **{e: row["composition"].get(e, 0.0) for e in elements},
            **flatten(row),
            **flatten(row["terms"]),
        }
        for row in result["candidates"]
    ]
    return write_csv(rows, folder / "candidates.csv")


def _short_range_order(row: dict[str, Any], axes: Axes, _: dict[str, Any]) -> None:
    curve = row["short_range_order"]
    strongest = sorted(curve["warren_cowley"].items(), key=lambda item: -max(map(abs, item[1])))[:_PAIRS_DRAWN]
    for (pair, values), colour in zip(sorted(strongest), _COLOURS, strict=False):
        axes.plot(curve["temperature"], values, ".-", color=colour, linewidth=1, label=pair)
    if row["ordering_temperature"]:
        middle, half = row["ordering_temperature"], row["ordering_uncertainty"]
        axes.axvspan(middle - half, middle + half, color=page.GREY, alpha=0.25, label=row["ordering_kind"])
    axes.axhline(0, color=page.GREY, linewidth=0.6)
    axes.set(xscale="log", xlabel="Temperature (K)", ylabel="Warren-Cowley parameter")
    page.plain_log_axis(axes.xaxis)
    page.legend_above(axes, _PAIRS_DRAWN + 1)


def order_drawings(result: dict[str, Any]) -> dict[str, page.Drawing]:
    rows = [row for row in result["candidates"] if "short_range_order" in row][:_MOST_FIGURES]
    return {f"order_{n}_{row['formula']}": partial(_short_range_order, row) for n, row in enumerate(rows, 1)}


def write(result: dict[str, Any], folder: Path) -> list[Path]:
    return [*page.write_page("ladder", result, folder, order_drawings(result)), write_candidates(result, folder)]
