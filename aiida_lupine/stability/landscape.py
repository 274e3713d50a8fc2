"""A system's free energies for some of its elements, as they are or at either end of their uncertainty."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.stability import SOLUTIONS, Solution, Thermodynamics
from aiida_lupine.stability.elements import (
    BOLTZMANN,
    HOTTEST,
    TRANSITIONS,
    Knots,
    gaps_at,
    melting_points,
    misfit_energies,
)
from aiida_lupine.stability.tangent import PHASES, STEP, Landscape

_TEMPERATURES = np.arange(0, HOTTEST + 1, STEP)
_NEIGHBOURS = {"bcc": 8, "fcc": 12, "hcp": 12}
_ORDER_KNOTS = (400.0, 700.0, 1100.0, 1600.0, 2400.0)  # K; short-range order is linear between them.


def _random_knots(system: Thermodynamics, lattice: int, pair: list[int]) -> Knots:
    """Heat closes the gap of an allotrope only among like atoms: an alloy with a stable partner never had that gap.

    So an atom's gain goes with the square of its fraction, and the difference from a straight line is a pair term.
    """
    onsets = [
        next(
            (t.temperature for t in TRANSITIONS.get(system.elements[i], ()) if t.lattice == SOLUTIONS[lattice]), np.inf
        )
        for i in pair
    ]
    temperatures = sorted({0.0, HOTTEST, *onsets} - {np.inf})
    gains = system.gaps[lattice, pair] * np.minimum(np.divide.outer(temperatures, onsets), 1)
    return temperatures, (4 * system.mixing[lattice, *pair] + np.abs(gains[:, 0] - gains[:, 1])).tolist()


def _with_order(random: Knots, lattice: Solution) -> Knots:
    """With short-range order: Guggenheim's quasi-chemical free energy of the equiatomic pair.

    The order is frozen below half of the mean field's critical temperature, where it would become long-range.
    """
    temperatures = sorted({*random[0], *_ORDER_KNOTS})
    interactions = np.interp(temperatures, *random)
    heat = _NEIGHBOURS[lattice] * np.maximum(BOLTZMANN * np.maximum(temperatures, STEP), np.abs(interactions) / 4)
    return temperatures, (-2 * heat * np.log((1 + np.exp(-interactions / heat)) / 2)).tolist()


def _with_vibrations(knots: Knots, share_per_kelvin: float) -> Knots:
    """Unlike atoms that repel have soft bonds. A pair that binds is left alone, as its compounds are."""
    temperatures, interactions = np.array(knots)
    return knots[0], (interactions - share_per_kelvin * temperatures * max(interactions[0], 0)).tolist()


def _tabulated(knots: list[Knots]) -> Floats:
    return np.transpose([np.interp(_TEMPERATURES, *each) for each in knots])


def interaction_knots(system: Thermodynamics, pair: list[int]) -> list[Knots]:
    """Four times the pair's equiatomic excess free energy: for each of `SOLUTIONS`, and then for the liquid.

    The liquid's is that of the lowest random solid at melting, without the strain of unequal sizes.
    """
    names, solids = [system.elements[i] for i in pair], [_random_knots(system, each, pair) for each in range(3)]
    melting = melting_points(names).mean(keepdims=True)
    excess = np.array([np.interp(melting[0], *each) for each in solids])
    gaps = gaps_at(names, system.gaps[:, pair], np.append(0, melting))
    lowest = np.argmin(excess / 4 + gaps[1, :3].mean(axis=1))
    # An element's gap beyond its heat of melting is an instability that mixing relieves, and that no liquid has.
    relieved = (gaps[1, lowest] - gaps[0, 3]).clip(min=0).mean()
    liquid = [0, HOTTEST], [excess[lowest] + 4 * (relieved - misfit_energies(names)[0, 1])] * 2
    share = system.vibration_share / melting[0]
    return [_with_vibrations(each, share) for each in (*map(_with_order, solids, SOLUTIONS), liquid)]


class Landscapes:
    def __init__(self, system: Thermodynamics) -> None:
        self.system, size = system, len(system.elements)
        self._gaps = gaps_at(system.elements, system.gaps, _TEMPERATURES)
        self._interactions = np.zeros((len(_TEMPERATURES), PHASES, size, size))
        self._random = np.zeros((len(_TEMPERATURES), len(SOLUTIONS), size, size))
        for i, j in combinations(range(size), 2):
            random = [_random_knots(system, lattice, [i, j]) for lattice in range(len(SOLUTIONS))]
            self._random[:, :, i, j] = self._random[:, :, j, i] = _tabulated(random)
            self._interactions[:, :, i, j] = self._interactions[:, :, j, i] = _tabulated(
                interaction_knots(system, [i, j])
            )

    def at(self, step: int) -> tuple[Floats, Floats]:
        """The gaps, and the interactions of the random solid solutions, at one step of temperature."""
        return self._gaps[step], self._random[step]

    def compounds_among(self, present: Ints) -> Ints:
        return np.flatnonzero(self.system.compound_fractions[:, present].sum(axis=1) > 1 - 1e-9)

    def of(self, present: Ints, sigmas_against: float = 0.0) -> Landscape:
        """Of the `present` elements. `sigmas_against` raises the solids and lowers the compounds by so many sigmas."""
        system, compounds = self.system, self.compounds_among(present)
        pairs, with_liquid = (..., present[:, None], present), ((0, 1), (0, 0), (0, 0))
        # The solutions' errors are independent of the compounds', and the pairs' partly of one another.
        share, n_pairs = sigmas_against / np.sqrt(2), max(1, len(present) * (len(present) - 1) // 2)
        sigmas = np.hypot(system.mixing_sigmas, system.missing_sigmas * (sigmas_against > 0))[pairs] / n_pairs**0.25
        # Heat may dissolve a compound sooner. The other way, there is the allowance for missing compounds.
        entropies = system.compound_entropy_sigma * (system.compound_sigmas[compounds] > 0) * (sigmas_against < 0)
        compound_sigmas = np.hypot(system.compound_sigmas[compounds], BOLTZMANN * np.outer(_TEMPERATURES, entropies))
        parts = (
            self._gaps[..., present],
            self._interactions[pairs] + np.pad(4 * share * sigmas, with_liquid),
            np.pad(system.asymmetry[pairs], with_liquid),
            system.compound_fractions[np.ix_(compounds, present)],
            system.compound_energies[compounds] - share * compound_sigmas,
        )
        return Landscape(*(np.ascontiguousarray(part, float) for part in parts))


def by_elements(x: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
    """For each set of elements among the compositions: the rows, those elements, and their fractions."""
    patterns, members = np.unique(x > 0, axis=0, return_inverse=True)
    for index, pattern in enumerate(patterns):
        rows, present = np.flatnonzero(members == index), np.flatnonzero(pattern)
        yield rows, present, np.ascontiguousarray(x[np.ix_(rows, present)], float)
