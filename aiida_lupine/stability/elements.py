"""What is measured of the pure elements: when they melt, and when they change their lattice."""

import functools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.periodic_table import period_and_group
from aiida_lupine.errors import InputError
from aiida_lupine.records.stability import SOLUTIONS

Knots = tuple[list[float], list[float]]
"""Temperatures, and a phase's free energy above the ground state's there. It is linear in between."""

BOLTZMANN = 0.08617333  # meV/K
HOTTEST = 4000.0  # K; no metal is solid there.
MAGNETIC = frozenset({"Cr", "Mn", "Fe", "Co", "Ni"})
_MEV_PER_JOULE_PER_MOLE = 0.010364
_MELTING_ENTROPY = 1.15 * BOLTZMANN  # Richard's rule


class Transition(NamedTuple):
    lattice: str
    """The one that is stable above it."""
    temperature: float
    enthalpy: float
    """J/mol"""


# From Dinsdale, Calphad 15, 317 (1991), rounded. Iron's fcc form stays within 1 meV of bcc up to melting.
TRANSITIONS = {
    "Ti": [Transition("bcc", 1155, 4170)],
    "Zr": [Transition("bcc", 1139, 4110)],
    "Hf": [Transition("bcc", 2016, 5860)],
    "Sc": [Transition("bcc", 1610, 4010)],
    "Y": [Transition("bcc", 1751, 4890)],
    "Co": [Transition("fcc", 695, 430)],
    "Fe": [Transition("fcc", 1185, 0)],
    "Mn": [Transition("fcc", 1360, 2170), Transition("bcc", 1411, 4070)],
}


@functools.cache
def _measured() -> dict[str, list[float]]:
    return json.loads((Path(__file__).parents[1] / "data" / "elements.json").read_bytes())["elements"]


def melting_points(elements: Sequence[str]) -> Floats:
    return np.array([_measured()[element][0] for element in elements], float)


def atomic_volumes(elements: Sequence[str]) -> Floats:
    """A^3, at room temperature."""
    return np.array([_measured()[element][1] for element in elements])


def check_known(elements: Iterable[str]) -> None:
    if unknown := sorted(set(elements) - set(_measured())):
        raise InputError(f"too little is known of {', '.join(unknown)} to judge its alloys")


def valence_electrons(element: str) -> int:
    """The group's number, as alloy designers count it: Al has 3, Zn 12, and the rare earths 3."""
    group = period_and_group(element)[1]
    return group - 10 if group > 12 else group


def is_bcc_only_when_hot(element: str) -> bool:
    return any(each.lattice == "bcc" for each in TRANSITIONS.get(element, ()))


def _gap_knots(element: str, lattice: str, gap: float) -> Knots:
    """The gap at 0 K falls to zero at the measured transition, and goes on with the measured entropy."""
    for each in TRANSITIONS.get(element, ()):
        if each.lattice == lattice:
            entropy = each.enthalpy * _MEV_PER_JOULE_PER_MOLE / each.temperature
            return [0, each.temperature, HOTTEST], [gap, 0, -entropy * (HOTTEST - each.temperature)]
    return [0, HOTTEST], [gap, gap]


def element_knots(element: str, gaps: Floats) -> list[Knots]:
    """For each of `SOLUTIONS`, from their gaps at 0 K, and then for the liquid."""
    solids = [_gap_knots(element, lattice, gap) for lattice, gap in zip(SOLUTIONS, gaps, strict=True)]
    melting = _measured()[element][0]
    solid = min(0.0, *(float(np.interp(melting, *knots)) for knots in solids))
    return [*solids, ([0, HOTTEST], [solid + _MELTING_ENTROPY * (melting - end) for end in (0, HOTTEST)])]


def gaps_at(elements: Sequence[str], gaps: Floats, temperatures: Floats) -> Floats:
    """By temperature (K), phase and element."""
    knots = map(element_knots, elements, gaps.T)
    return np.transpose([[np.interp(temperatures, *each) for each in phases] for phases in knots], (2, 1, 0))


def misfit_energies(elements: Sequence[str]) -> Floats:
    """By pair, the elastic energy of an equiatomic solid solution, which its liquid lacks.

    Eshelby's sphere in a hole gives K G dV^2 / (2 V (3 K + 4 G)). Metals have about K V = 80 k T_m, and a G
    of 0.45 K when cold, which halves by melting.
    """
    volumes, melting = atomic_volumes(elements), melting_points(elements)
    strains = 2 * np.subtract.outer(volumes, volumes) / np.add.outer(volumes, volumes)
    shear = 0.45 / 2
    return shear / (2 * (3 + 4 * shear)) * 80 * BOLTZMANN * np.add.outer(melting, melting) / 2 * strains**2
