"""The screen's figures, its table of candidates and its page."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from aiida_lupine.records.base import Record
from aiida_lupine.records.screen import ScreenFile
from aiida_lupine.reports import page
from aiida_lupine.reports.candidates import VERDICT_KEY, alloy_table, best_first, follow_up_table, headline
from aiida_lupine.reports.ladder import order_drawings, order_figures, write_candidates
from aiida_lupine.reports.point_labels import label_points
from aiida_lupine.reports.words import SIGMA, alloy_name

_RANKS_DRAWN = 30
_RANGES_DRAWN = 12


def _column(rows: Sequence[Record], key: str) -> np.ndarray:
    return np.array([getattr(row, key) for row in rows])


def _ranking(axes: Axes, result: ScreenFile) -> None:
    rows = result.candidates[:_RANKS_DRAWN]
    ranks, raw, conservative = (_column(rows, key) for key in ("rank", "drive", "conservative"))
    axes.vlines(ranks, raw, conservative, color=page.GREY, linewidth=1)
    axes.plot(ranks, raw, "o", color=page.SKY, label="ΔG")
    axes.plot(ranks, conservative, "v", color=page.BLUE, label=f"ΔG + {SIGMA}")
    if relaxed := [row for row in rows if row.relaxed_drive is not None]:
        label = "relaxed by the model" if result.labels == "user" else "relaxed"
        axes.plot(_column(relaxed, "rank"), _column(relaxed, "relaxed_drive"), "x", color=page.RED, label=label)
    axes.set(xlabel="Rank", ylabel="Above the competing phases (meV/atom)")
    page.legend_above(axes)


def _ranges(axes: Axes, result: ScreenFile) -> None:
    rows = best_first(result)[:_RANGES_DRAWN]
    names = [alloy_name(row) for row in rows]
    left = 0.04 + 0.0088 * max(map(len, names), default=0)
    axes.set_position((left, 0.135, 0.96 - left, 0.84))
    for place, row in enumerate(rows):
        spans = [(low, high - low) for low, high in row.single_phase_ranges or ()]
        axes.broken_barh(spans, (place - 0.3, 0.6), color=page.SKY if row.survives else page.GREY)
        if row.single_phase_interval90:
            axes.plot(row.single_phase_interval90, [place] * 2, "|-", color=page.BLUE, linewidth=1)
    if not result.any_temperature:
        axes.axvline(result.temperature, color=page.RED, linewidth=1)
    axes.set_yticks(range(len(rows)), names, size=7)
    axes.set(xlabel="Single-phase range (K)", xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))


def _by_fate(axes: Axes, rows: Sequence[Record], x: np.ndarray, y: np.ndarray) -> None:
    left = _column(rows, "left_lattice")
    axes.plot(x[~left], y[~left], "o", color=page.BLUE, markersize=3, label="held-out cell")
    if left.any():
        axes.plot(x[left], y[left], "s", color=page.ORANGE, markersize=4, label="left the lattice on relaxing")


def _parity(axes: Axes, result: ScreenFile) -> None:
    rows = result.checks.rows
    relaxed, screened = _column(rows, "relaxed_drive"), _column(rows, "drive")
    page.diagonal(axes, [*relaxed, *screened])
    axes.errorbar(relaxed, screened, _column(rows, "sigma"), fmt="none", ecolor=page.SKY, linewidth=0.7, zorder=1)
    _by_fate(axes, rows, relaxed, screened)
    axes.set(xlabel="Relaxed ΔG (meV/atom)", ylabel=f"Screened ΔG ± {SIGMA} (meV/atom)")
    page.legend_above(axes)


def _label_parity(axes: Axes, result: ScreenFile) -> None:
    rows = result.label_checks.rows if result.label_checks else []
    labels, fitted = _column(rows, "label"), _column(rows, "fitted")
    page.diagonal(axes, [*labels, *fitted])
    axes.plot(labels, fitted, "o", color=page.BLUE, markersize=3)
    axes.set(xlabel="Your mixing energy (meV/atom)", ylabel="Fitted (meV/atom)")


def _leverage(axes: Axes, result: ScreenFile) -> None:
    rows = result.checks.rows
    _by_fate(axes, rows, _column(rows, "leverage"), np.abs(_column(rows, "drive") - _column(rows, "relaxed_drive")))
    corners = result.corners if result.expansion.corners == "free" else []
    for row in corners:
        axes.plot(row.leverage, abs(row.error), "*", color=page.RED, markersize=9)
    # Not a line: sigma has a part from relaxation, which does not follow leverage.
    every = [*rows, *corners]
    axes.plot(_column(every, "leverage"), _column(every, "sigma"), "_", color=page.GREEN, label=f"its {SIGMA}")
    axes.set(xscale="log", xlabel="Leverage (distance from the training cells)", ylabel="Size of the error (meV/atom)")
    axes.set_ylim(0, None)
    page.plain_log_axis(axes.xaxis)
    page.legend_above(axes)
    if corners:
        errors = [abs(row.error) for row in corners]
        label_points(axes, [row.formula for row in corners], [row.leverage for row in corners], errors)


def _coverage(axes: Axes, result: ScreenFile) -> None:
    rows = result.checks.rows
    scaled = np.abs(_column(rows, "drive") - _column(rows, "relaxed_drive")) / _column(rows, "sigma")
    widths = np.linspace(0, 4, 200)
    axes.plot(
        widths, [100 * math.erf(width / 2**0.5) for width in widths], color=page.GREY, label="a normal distribution"
    )
    axes.plot(widths, 100 * (scaled <= widths[:, None]).mean(axis=1), color=page.BLUE, label="held-out cells")
    axes.set(xlabel=f"Size of the error / {SIGMA}", ylabel="Share within it (%)", xlim=(0, 4), ylim=(0, 101))
    axes.grid(color="#e6e9ed")
    page.legend_above(axes)


def _composition_map(axes: Axes, result: ScreenFile) -> None:
    elements, rows = result.system.elements, result.candidates
    x = np.array([[row.composition.get(element, 0) for element in elements] for row in rows])
    if len(elements) == 2:
        order = np.argsort(x[:, 1])
        keys = ("drive_dft", "sigma_dft") if result.thermodynamics else ("drive", "sigma")
        drive, sigma = (_column(rows, key)[order].astype(float) for key in keys)
        axes.errorbar(x[order, 1], drive, sigma, fmt=".", color=page.BLUE, ecolor=page.SKY)
        axes.axhline(0, color=page.GREY, linewidth=1)
        axes.set(xlabel=f"Fraction of {elements[1]}", ylabel=f"ΔG ± {SIGMA} (meV/atom)", xlim=(0, 1))
        return
    axes.set_position((0.06, 0.135, 0.85, 0.775))
    image = axes.imshow(np.ma.masked_equal(x.T, 0), aspect="auto", cmap="viridis_r", vmin=0, interpolation="nearest",
                        extent=(0.5, len(rows) + 0.5, len(elements) - 0.5, -0.5))  # fmt: skip
    last = max((place for place, row in enumerate(rows, 1) if row.survives), default=0)
    if 0 < last < len(rows):
        axes.axvline(last + 0.5, color=page.RED, label="the last that passes")
        page.legend_above(axes)
    axes.set_yticks(range(len(elements)), elements)
    axes.set(xlabel="Rank")
    axes.figure.colorbar(image, label="Atomic fraction", fraction=0.05)


def write(result: ScreenFile, folder: Path) -> list[Path]:
    drawings: dict[str, page.Drawing] = {
        "ranking": _ranges if result.thermodynamics else _ranking,
        "composition_map": _composition_map,
        "parity": _parity,
        **order_drawings(result),
    }
    if result.labels == "model":  # Sigma makes no claim about the distance between a user's labels and the model.
        drawings |= {"error_against_leverage": _leverage, "coverage": _coverage}
    if result.label_checks:
        drawings["label_parity"] = _label_parity
    shortlisted = [row for row in result.candidates if row.relaxation_uuid]
    return [
        *page.write_page(
            "screen",
            result,
            folder,
            drawings,
            orders=order_figures(result),
            alloys=alloy_table(best_first(result), result.objectives),
            verdict_key=VERDICT_KEY,
            shortlisted=shortlisted,
            follow_up_rows=follow_up_table(shortlisted),
            headline=headline(result),
        ),
        *write_candidates(result, folder),
    ]
