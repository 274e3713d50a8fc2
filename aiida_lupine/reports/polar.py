"""Polar plots of Young's modulus, as coordinates for SVG. With matplotlib they would take longer than the tensor."""

from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.directional import youngs_along, youngs_range
from aiida_lupine.records.crystals import ComputedCrystal
from aiida_lupine.records.dft import DftCheck

_RADIUS = 100
_DIRECTIONS = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "x+y": (0.5**0.5, 0.5**0.5, 0)}
# The last holds a cubic crystal's [111], where its modulus is at an extreme.
_PLANES = (("x", "y"), ("x", "z"), ("y", "z"), ("x+y", "z"))


class Section(NamedTuple):
    across: str
    up: str
    curves: dict[str, str]
    """A polygon's points, for `model` and perhaps `dft`."""


class PolarPlot(NamedTuple):
    lowest: float
    highest: float
    """The model's, over all directions, in GPa."""
    rings: dict[float, float]
    """Each ring's radius, by its modulus."""
    sections: list[Section]


def _points(tensor: Floats, across: str, up: str, scale: float) -> str:
    angles = np.radians(np.arange(0, 360, 2))
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    radii = scale * youngs_along(tensor, circle @ np.array([_DIRECTIONS[across], _DIRECTIONS[up]]))
    return " ".join(f"{x:.1f},{-y:.1f}" for x, y in (radii[:, None] * circle).tolist())  # SVG's y points down.


def polar_plot(crystal: ComputedCrystal) -> PolarPlot:
    """Of a stable crystal, in the IEEE frame where it has one."""
    tensors = {"model": np.array(crystal.elastic_tensor_ieee or crystal.elastic_tensor)}
    if isinstance(crystal.dft, DftCheck) and crystal.dft.stable:
        tensors["dft"] = np.array(crystal.dft.elastic_tensor_ieee)
    ranges = {whose: youngs_range(tensor) for whose, tensor in tensors.items()}
    ticks = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(0, max(high for _, high in ranges.values()))
    scale = _RADIUS / ticks[-1]
    sections = [
        Section(across, up, {whose: _points(tensor, across, up, scale) for whose, tensor in tensors.items()})
        for across, up in _PLANES
    ]
    return PolarPlot(*ranges["model"], {tick: scale * tick for tick in ticks[1:]}, sections)
