"""The tangent-plane test, compiled: a solution is the only phase if nothing lies below the plane that touches it."""

from typing import NamedTuple

import numpy as np
from numba import njit

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.stability.elements import BOLTZMANN

PHASES = 4  # The three lattices, and then the liquid.
STEP = 10.0  # K, between the rows of `Landscape.gaps`
_STRIDE = 8  # Steps between the temperatures that are tried before bisecting.
_BELOW = -1e-3  # meV
MOST_RANGES = 3


class Landscape(NamedTuple):
    """`Thermodynamics` as the compiled code takes it."""

    gaps: Floats
    """By step of temperature, phase and element."""
    interactions: Floats
    """Four times the equiatomic excess free energy, by step, phase and pair."""
    asymmetry: Floats
    compound_fractions: Floats
    compound_energies: Floats
    """By step and compound."""


@njit(cache=True, fastmath=True, inline="always")
def _enthalpy(land: Landscape, step: int, lattice: int, y: Floats, slopes: Floats) -> float:
    """With the gaps. It writes the derivatives by `y` into `slopes`."""
    total = 0.0
    for i in range(len(y)):
        regular, own, other = 0.0, 0.0, 0.0
        for j in range(len(y)):
            regular += land.interactions[step, lattice, i, j] * y[j]
            own += land.asymmetry[lattice, i, j] * y[j]
            other += land.asymmetry[lattice, i, j] * y[j] * y[j]
        slopes[i] = land.gaps[step, lattice, i] + regular + 2 * y[i] * own - other
        total += y[i] * (land.gaps[step, lattice, i] + regular / 2 + y[i] * own)
    return total


@njit(cache=True, fastmath=True)
def descend(land: Landscape, step: int, lattice: int, plane: Floats, corner: int, enough: float, room: Floats) -> float:
    """From a corner to the nearest lowest point of a solution, or until it is `enough` below the plane.

    It gives the height above the plane, and leaves the composition in `room[0]`. `room` has five rows.
    """
    y, logs, slopes, kept, goal = room[0], room[1], room[2], room[3], room[4]
    heat, size = BOLTZMANN * STEP * max(step, 1), len(plane)
    for i in range(size):
        y[i] = i == corner
    _enthalpy(land, step, lattice, y, slopes)
    for i in range(size):  # The dilute solution that the plane asks for, up to a twentieth of each solute.
        logs[i] = min((plane[i] - slopes[i] - plane[corner] + slopes[corner]) / heat, -3.0) if i != corner else 0.0
    lowest, rate = 1e30, 1.0
    for _ in range(80):
        top, total = logs.max(), 0.0
        for i in range(size):
            y[i] = np.exp(logs[i] - top)
            total += y[i]
        offset, height = top + np.log(total), 0.0
        for i in range(size):
            y[i] /= total
            height += y[i] * (heat * (logs[i] - offset) - plane[i])
        height += _enthalpy(land, step, lattice, y, slopes)
        if height < enough or abs(height - lowest) < 1e-4 * max(1.0, height):
            return height
        if height < lowest:
            lowest, rate = height, min(1.0, 1.2 * rate)
            for i in range(size):
                kept[i], goal[i] = logs[i] - offset, (plane[i] - slopes[i]) / heat
        else:  # Strong attraction makes the full step overshoot.
            rate /= 3
        for i in range(size):
            logs[i] = kept[i] + rate * (goal[i] - kept[i])
    return height


@njit(cache=True)
def lowest_points(land: Landscape, step: int, plane: Floats) -> tuple[Floats, Floats]:
    """What `descend` finds from each corner of each phase: the heights, and the compositions."""
    size = len(plane)
    heights, points, room = np.empty(PHASES * size), np.empty((PHASES * size, size)), np.empty((5, size))
    for start in range(PHASES * size):
        heights[start] = descend(land, step, start // size, plane, start % size, -1e30, room)
        for i in range(size):
            points[start, i] = room[0, i]
    return heights, points


@njit(cache=True, fastmath=True)
def lowest_solution(land: Landscape, step: int, x: Floats, plane: Floats) -> tuple[int, float]:
    """The lattice and its free energy at `x`, which has every element. It writes the chemical potentials to `plane`."""
    best, lowest, heat = 0, 1e30, BOLTZMANN * STEP * max(step, 1)
    for lattice in range(PHASES - 1):
        enthalpy = _enthalpy(land, step, lattice, x, plane)
        if enthalpy < lowest:
            best, lowest = lattice, enthalpy
    _enthalpy(land, step, best, x, plane)
    offset, energy = lowest, 0.0
    for i in range(len(x)):
        offset -= x[i] * plane[i]
    for i in range(len(x)):
        plane[i] += offset + heat * np.log(x[i])
        energy += x[i] * plane[i]
    return best, energy


@njit(cache=True, fastmath=True)
def _single_lattice(land: Landscape, step: int, x: Floats, room: Floats, suspect: np.ndarray) -> int:
    """The lattice that is the only phase, or -1. `suspect` remembers which start last lay below, to try it first."""
    plane, size = room[5], len(x)
    lattice = lowest_solution(land, step, x, plane)[0]
    for compound in range(len(land.compound_fractions)):
        height = land.compound_energies[step, compound]
        for i in range(size):
            height -= land.compound_fractions[compound, i] * plane[i]
        if height < _BELOW:
            return -1
    for turn in range(PHASES * size):
        start = (suspect[0] + turn) % (PHASES * size)
        if descend(land, step, start // size, plane, start % size, _BELOW, room) < _BELOW:
            suspect[0] = start
            return -1
    return lattice


@njit(cache=True)
def _edge(
    land: Landscape, inside: int, outside: int, x: Floats, room: Floats, suspect: np.ndarray, lattice: int
) -> int:
    """The last step, from one where the lattice is the only phase towards one where it is not."""
    while abs(inside - outside) > 1:
        middle = (inside + outside) // 2
        if _single_lattice(land, middle, x, room, suspect) == lattice:
            inside = middle
        else:
            outside = middle
    return inside


@njit(cache=True, nogil=True)
def single_phase_ranges(land: Landscape, compositions: Floats, melting: Floats, only_onset: bool) -> Floats:
    """For each composition, `MOST_RANGES` rows of lattice, lowest and highest temperature (K); -1 where there is none.

    With `only_onset` it stops at the first lowest temperature.
    """
    found = np.full((len(compositions), MOST_RANGES, 3), -1.0)
    room, suspect = np.empty((6, compositions.shape[1])), np.zeros(1, np.int64)
    for row in range(len(compositions)):
        x, last = compositions[row], int(melting[row] / STEP)
        count, current, previous = 0, -1, -1
        for stride in range(last // _STRIDE + 2):
            step = min(stride * _STRIDE, last)
            lattice = _single_lattice(land, step, x, room, suspect)
            if lattice != current and current >= 0:
                found[row, count - 1, 2] = STEP * _edge(land, previous, step, x, room, suspect, current)
            if lattice != current and lattice >= 0:
                if count == MOST_RANGES:
                    break
                found[row, count, 0], found[row, count, 2] = lattice, melting[row]
                found[row, count, 1] = STEP * _edge(land, step, previous, x, room, suspect, lattice)
                count += 1
                if only_onset:
                    break
            current, previous = lattice, step
    return found


@njit(cache=True)
def _lattice_at(
    land: Landscape, temperature: float, x: Floats, melting: float, room: Floats, suspect: np.ndarray
) -> int:
    """The lattice whose range, as `single_phase_ranges` finds it, holds the temperature (K); or -1."""
    last, below = int(melting / STEP), int(temperature // STEP)
    lattice = _single_lattice(land, below, x, room, suspect) if temperature <= melting else -1
    if lattice < 0 or (temperature % STEP and _single_lattice(land, min(below + 1, last), x, room, suspect) != lattice):
        return -1
    for stride in (below // _STRIDE + 1, below // _STRIDE):
        if _single_lattice(land, min(stride * _STRIDE, last), x, room, suspect) == lattice:
            return lattice
    return -1


@njit(cache=True, nogil=True)
def single_lattices(land: Landscape, compositions: Floats, melting: Floats, temperature: float, preferred: int) -> Ints:
    """For each composition, the lattice of the range that holds the temperature (K), or -1.

    With a negative temperature any range counts: one of the `preferred` lattice, or else the coldest.
    """
    found = np.full(len(compositions), -1)
    room, suspect = np.empty((6, compositions.shape[1])), np.zeros(1, np.int64)
    for row in range(len(compositions)):
        x, last = compositions[row], int(melting[row] / STEP)
        if temperature >= 0:
            found[row] = _lattice_at(land, temperature, x, melting[row], room, suspect)
            continue
        for stride in range(last // _STRIDE + 1, -1, -1):
            lattice = _single_lattice(land, min(stride * _STRIDE, last), x, room, suspect)
            found[row] = lattice if lattice >= 0 else found[row]
            if lattice == preferred:
                break
    return found
