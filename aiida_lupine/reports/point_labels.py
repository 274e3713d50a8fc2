"""Names beside the points of a figure, clear of each other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

_FONT_SIZE = 8
# Lengths are in points. A name's size is estimated, since measuring it would lay the text out twice.
_HALF_LETTER, _HALF_LINE, _MARKER = 0.36 * _FONT_SIZE, 0.6 * _FONT_SIZE, 2.5
_GAPS = (3, 10, 19, 30, 44, 60)
_SIDES = np.array([(1, -1), (-1, 1), (1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)])


def label_points(axes: Axes, names: Sequence[str], x: Sequence[float], y: Sequence[float]) -> None:
    """Put each name in the nearest free place, with a line to its point if that is far. Set the limits first."""
    per_point = axes.figure.dpi / 72
    corners = axes.transData.transform(np.column_stack([axes.get_xlim(), axes.get_ylim()])) / per_point
    points = axes.transData.transform(np.column_stack([x, y])) / per_point
    to_data = axes.transData.inverted().transform
    centres, halves = points, np.full_like(points, _MARKER)
    gaps, sides = np.repeat(_GAPS, len(_SIDES))[:, None], np.tile(_SIDES, (len(_GAPS), 1))
    lines = []
    for name, point in zip(names, points, strict=True):
        half = np.array([_HALF_LETTER * len(name) + 1, _HALF_LINE])
        places = point + sides * (half + gaps)
        clashes = (np.abs(places[:, None] - centres) < half + halves).all(axis=2).sum(axis=1)
        is_outside = ((places - half < corners[0]) | (places + half > corners[1])).any(axis=1)
        best = np.argmin(np.where(is_outside, np.inf, clashes))
        centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
        across, up = to_data(per_point * places[best])
        axes.text(across, up, name, size=_FONT_SIZE, ha="center", va="center")
        if gaps[best, 0] > _GAPS[0]:
            lines.append(to_data(per_point * np.array([point, point + sides[best] * gaps[best]])))
    axes.add_collection(LineCollection(lines, colors="black", linewidths=0.4), autolim=False)
