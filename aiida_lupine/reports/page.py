"""Figures and the self-contained page that holds them."""

import base64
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

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#777777"

_STYLE: Any = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # Users' names may hold dollar signs.
}
_SIZE = (8.4, 4.6)  # inches

Drawing = Callable[[Axes, Any], None]
"""It takes the axes and the result."""


def write_page(
    name: str, result: ResultFile, folder: Path, drawings: Mapping[str, Drawing], **context: Any
) -> list[Path]:
    """Write each drawing as a PNG file, and `report.html` from the template `name` with the images inside it."""
    paths, images = [], {}
    with matplotlib.rc_context(_STYLE):
        for stem, draw in drawings.items():
            figure = Figure(figsize=_SIZE, dpi=130)
            # Fixed margins: a layout engine would render each figure twice.
            draw(figure.add_axes((0.09, 0.14, 0.88, 0.77)), result)
            paths.append(folder / f"{stem}.png")
            figure.savefig(paths[-1], pil_kwargs={"compress_level": 3})
            images[stem] = "data:image/png;base64," + base64.b64encode(paths[-1].read_bytes()).decode()
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("aiida_lupine.reports"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["fixed"] = lambda value, digits=2: "\N{EN DASH}" if value is None else f"{value:z.{digits}f}"
    page = folder / "report.html"
    page.write_text(templates.get_template(f"{name}.html").render(r=result, images=images, **context), encoding="utf-8")
    return [page, *paths]


def legend_above(axes: Axes, columns: int, **options: Any) -> None:
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=columns, columnspacing=1.2, fontsize=9, **options)


def plain_log_axis(axis: Axis) -> None:
    """Ticks as plain numbers, since mathematical text is off."""
    low, high = axis.get_view_interval()
    locator = LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,))
    axis.set(major_locator=locator, major_formatter="{x:g}", minor_formatter=NullFormatter())


def diagonal(axes: Axes, values: list[float]) -> None:
    """The line y = x, over the range of the values."""
    ends = [min(values), max(values)]
    axes.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
