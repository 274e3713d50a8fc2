"""Figures and the self-contained page that holds them."""

import base64
import hashlib
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from aiida_lupine.records.provenance import ResultFile
from aiida_lupine.reports.candidates import outcome
from aiida_lupine.reports.words import alloy_name, counted, reduced

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#777777"

_STYLE: Any = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # Users' names may hold dollar signs.
}
_SIZE = (7.2, 4.2)  # inches
# Fixed margins: a layout engine would render each figure twice.
_MARGINS = (0.115, 0.135, 0.85, 0.775)
_LEGEND_LETTERS = 92
"""Across a figure. An entry's marker takes the room of seven."""
_LEGEND_ROW = 0.048
_LONGEST_NAME = 38
# Not in brackets, where a number is part of a prototype's name, as in (C15).
_COUNT_IN_FORMULA = re.compile(r"(?<=[A-Za-z])(\d+(?:\.\d+)?(?:e-\d+)?)(?![^()]*\))")

Drawing = Callable[[Axes, Any], None]
"""It takes the axes and the result."""


def _heading(text: str) -> str:
    """With a capital, and with the characters that a terminal may lack."""
    return (text[0].upper() + text[1:]).replace("cm3", "cm\N{SUPERSCRIPT THREE}")


def _render(name: str, **context: Any) -> str:
    loader = jinja2.PackageLoader("aiida_lupine.reports")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters["fixed"] = lambda value, digits=2: "\N{EN DASH}" if value is None else f"{value:z.{digits}f}"
    templates.filters |= {"split_at_counts": _COUNT_IN_FORMULA.split, "heading": _heading}
    templates.filters |= {each.__name__: each for each in (alloy_name, counted, outcome, reduced)}
    # The page's policy lets the script with this digest run, and no other.
    script, *_ = loader.get_source(templates, "sort.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(f"{name}.html").render(script=script, script_digest=digest, **context)


def write_page(
    name: str, result: ResultFile, folder: Path, drawings: Mapping[str, Drawing], **context: Any
) -> list[Path]:
    """Write each drawing as a PNG file, and `report.html` from the template `name` with the images inside it."""
    paths, images = [], {}
    with matplotlib.rc_context(_STYLE):
        for stem, draw in drawings.items():
            figure = Figure(figsize=_SIZE, dpi=140)
            draw(figure.add_axes(_MARGINS), result)
            paths.append(folder / f"{stem}.png")
            figure.savefig(paths[-1], pil_kwargs={"compress_level": 3})
            images[stem] = "data:image/png;base64," + base64.b64encode(paths[-1].read_bytes()).decode()
    page = folder / "report.html"
    page.write_text(_render(name, r=result, images=images, **context), encoding="utf-8")
    return [page, *paths]


def shortened(name: str) -> str:
    """Without its middle, if it is too long for a figure."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[1 - half :]}"


def legend_above(axes: Axes, handles: list[Any] | None = None, **options: Any) -> None:
    """In as few rows as fit across the figure. The axes make room for them."""
    handles = handles or axes.get_legend_handles_labels()[0]
    labels = [shortened(str(handle.get_label())) for handle in handles]
    widths = [len(label) + 7 for label in labels]
    rows = 1 if sum(widths) <= _LEGEND_LETTERS else math.ceil(len(labels) / (_LEGEND_LETTERS // max(widths)))
    left, bottom, width, height = axes.get_position(original=True).bounds
    axes.set_position((left, bottom, width, max(height - _LEGEND_ROW * (rows - 1), height / 3)))
    place: dict[str, Any] = {"loc": "upper center", "ncols": math.ceil(len(labels) / rows), "columnspacing": 1.2}
    axes.figure.legend(handles, labels, fontsize=9, **place, **options)


def plain_log_axis(axis: Axis) -> None:
    """Ticks as plain numbers, since mathematical text is off."""
    low, high = axis.get_view_interval()
    locator = LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,))
    axis.set(major_locator=locator, major_formatter="{x:g}", minor_formatter=NullFormatter())


def diagonal(axes: Axes, values: list[float]) -> None:
    """The line y = x, over the range of the values."""
    ends = [min(values), max(values)]
    axes.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
