"""The page, diagrams, table and TDB file of a run of `phases`."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from aiida_lupine.alloys.compositions import fractions_of
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.stability import SOLUTIONS, PhasesFile
from aiida_lupine.reports import dft, page
from aiida_lupine.reports.tables import write_csv
from aiida_lupine.reports.verdicts import OTHERWISE, phases_headline, phases_table

if TYPE_CHECKING:
    from aiida_lupine.stability.verdict import Judge

_MOST_DIAGRAMS = 8
_COLOURS = (page.SKY, page.ORANGE, page.GREEN)
_TRIANGLE = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])


def _legend(axes: Axes) -> None:
    handles = [Patch(color=colour, label=f"{name} alone") for name, colour in zip(SOLUTIONS, _COLOURS, strict=True)]
    rest = Patch(facecolor="#eeeeee", edgecolor=page.GREY, label="several phases, compound or liquid")
    page.legend_above(axes, [*handles, rest], handlelength=1)


def _own(result: PhasesFile, elements: tuple[str, ...]) -> Floats:
    return fractions_of(
        [each.composition for each in result.alloys if set(each.composition) == set(elements)], elements
    )


def _ranges(judge: "Judge", elements: tuple[str, ...], shares: Floats) -> Floats:
    return judge.ranges(fractions_of([dict(zip(elements, row, strict=True)) for row in shares], judge.system.elements))


def _lattices_at(ranges: Floats, temperature: float) -> Ints:
    """-1 where no solid solution is alone."""
    is_inside = (ranges[:, :, 1] <= temperature) & (temperature <= ranges[:, :, 2])
    return np.where(is_inside, ranges[:, :, 0], -1).max(axis=1).astype(int)


def _binary(judge: "Judge", pair: tuple[str, ...], axes: Axes, result: PhasesFile) -> None:
    shares = np.linspace(0, 1, 201)
    ranges = _ranges(judge, pair, np.column_stack([1 - shares, shares]))
    temperatures = np.arange(0, 1.08 * ranges.max(), 10)
    lattices = [_lattices_at(ranges, each) for each in temperatures]
    axes.pcolormesh(100 * shares, temperatures, lattices, cmap=ListedColormap(["#eeeeee", *_COLOURS]), vmin=-1, vmax=2)
    for share in _own(result, pair)[:, 1]:
        axes.axvline(100 * share, color="black", linewidth=0.8, linestyle=":")
    axes.set(xlabel=f"at.% {pair[1]} in {pair[0]}", ylabel="Temperature (K)", xlim=(0, 100), ylim=(0, None))
    _legend(axes)


def _ternary(judge: "Judge", elements: tuple[str, ...], axes: Axes, result: PhasesFile) -> None:
    shares = np.array([(i, j, 60 - i - j) for i in range(61) for j in range(61 - i)]) / 60
    ranges = _ranges(judge, elements, shares)
    melting = judge.mean_melting(fractions_of([dict.fromkeys(elements, 1 / 3)], judge.system.elements))[0]
    temperature = result.temperature or round(0.6 * melting, -2)
    colours = np.array([*_COLOURS, "#eeeeee"])[_lattices_at(ranges, temperature)]
    axes.scatter(shares @ _TRIANGLE[:, 0], shares @ _TRIANGLE[:, 1], c=colours, marker="h", s=42, linewidths=0)
    axes.set_position((0.1, 0.02, 0.8, 0.89))
    for share, turn in product(np.arange(5) / 5, range(3)):  # The edges, and a line at each 20 at.%.
        ends = np.roll([[share, 1 - share, 0], [share, 0, 1 - share]], turn, axis=1) @ _TRIANGLE
        axes.plot(*ends.T, color=page.GREY, linewidth=0.4)
    axes.plot(*(_own(result, elements) @ _TRIANGLE).T, "x", color="black")
    for element, corner, offset in zip(elements, _TRIANGLE, ((-16, -4), (16, -4), (16, -4)), strict=True):
        axes.annotate(element, corner, offset, textcoords="offset points", ha="center")
    axes.text(0, 0.75, f"{temperature:.0f} K\nGrid: 20 at.%")
    axes.set_aspect("equal")
    axes.set_axis_off()
    _legend(axes)


def write(result: PhasesFile, folder: Path) -> list[Path]:
    # numba takes a while to import.
    from aiida_lupine.stability.tdb import tdb_text
    from aiida_lupine.stability.verdict import Judge

    judge = Judge(result.thermodynamics)
    systems = dict.fromkeys(tuple(each.composition) for each in result.alloys if not each.unjudged)
    drawn = [each for each in systems if len(each) in (2, 3)][:_MOST_DIAGRAMS]
    drawings = {"-".join(each): partial(_binary if len(each) == 2 else _ternary, judge, each) for each in drawn}
    (folder / "alloys.tdb").write_text(tdb_text(result.thermodynamics), encoding="utf-8")
    table = write_csv([each.cells() | {"model": result.model.name} for each in result.alloys], folder / "phases.csv")
    checks = {"dft_rows": dft.energy_rows(result), "changes": dft.changed_verdicts(result)}
    words = {"headline": phases_headline(result), "otherwise": OTHERWISE, "no_dft": dft.NOTHING_TO_COMPUTE}
    files = page.write_page("phases", result, folder, drawings, rows=phases_table(result), **words, **checks)
    return [*files, table, folder / "alloys.tdb"]
