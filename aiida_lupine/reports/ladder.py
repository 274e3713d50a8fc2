"""The files of compositions that were sent up the ladder."""

from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from aiida_lupine.records.screen import Candidate, CandidatesFile, LadderFile, ScreenFile
from aiida_lupine.reports import page
from aiida_lupine.reports.candidates import VERDICT_KEY, alloy_table, follow_up_table, passing_sentence
from aiida_lupine.reports.structures import write_structures
from aiida_lupine.reports.tables import write_csv

_COLOURS = (page.BLUE, page.ORANGE, page.GREEN, page.RED, page.PINK, page.SKY)
_PAIRS_DRAWN = len(_COLOURS)
_MOST_FIGURES = 12


def write_candidates(result: CandidatesFile, folder: Path) -> list[Path]:
    """The table, and the relaxed cells."""
    elements = sorted({element for row in result.candidates for element in row.composition})
    origin = {"model": result.model.name} | ({"labels": result.labels} if isinstance(result, ScreenFile) else {})
    rows = [
        {"formula": row.formula, **{element: row.composition.get(element, 0.0) for element in elements}, **row.cells()}
        | origin
        for row in result.candidates
    ]
    cells = {f"{name}_{n}": cell for name, each in result.relaxed_cells.items() for n, cell in enumerate(each, 1)}
    return [write_csv(rows, folder / "candidates.csv"), *write_structures(cells, folder, sort=True)]


def _short_range_order(row: Candidate, axes: Axes, _: CandidatesFile) -> None:
    curve = row.short_range_order
    assert curve is not None
    strongest = sorted(curve.warren_cowley.items(), key=lambda item: -max(map(abs, item[1])))[:_PAIRS_DRAWN]
    for (pair, values), colour in zip(sorted(strongest), _COLOURS, strict=False):
        # No line: near a transition, neighbouring points come from separate runs, and one would zigzag between them.
        axes.plot(curve.temperature, values, "o", color=colour, markersize=3.5, label=pair)
    if row.ordering_temperature and row.ordering_uncertainty:
        middle, half = row.ordering_temperature, row.ordering_uncertainty
        axes.axvspan(middle - half, middle + half, color=page.GREY, alpha=0.25, label=row.ordering_kind)
    axes.axhline(0, color=page.GREY, linewidth=0.6)
    axes.set(xscale="log", xlabel="Temperature (K)", ylabel="Warren-Cowley parameter")
    page.plain_log_axis(axes.xaxis)
    page.legend_above(axes)


def order_figures(result: CandidatesFile) -> dict[str, Candidate]:
    """The candidates whose short-range order is drawn, by the figure's name."""
    rows = [row for row in result.candidates if row.short_range_order][:_MOST_FIGURES]
    return {f"order_{n}_{row.formula}": row for n, row in enumerate(rows, 1)}


def order_drawings(result: CandidatesFile) -> dict[str, page.Drawing]:
    return {name: partial(_short_range_order, row) for name, row in order_figures(result).items()}


def write(result: LadderFile, folder: Path) -> list[Path]:
    files = page.write_page(
        "ladder",
        result,
        folder,
        order_drawings(result),
        orders=order_figures(result),
        alloys=alloy_table(result.candidates),
        verdict_key=VERDICT_KEY,
        follow_up_rows=follow_up_table(result.candidates),
        headline=passing_sentence(result),
    )
    return [*files, *write_candidates(result, folder)]
