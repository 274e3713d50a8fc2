"""Canonical Monte Carlo, compiled. A decoration is each site's element index; energies are meV per cell."""

import numpy as np
from ase.units import kB
from numba import njit

from aiida_lupine.alloys.interactions import Interactions
from aiida_lupine.arrays import Floats, Ints


def total_energy(terms: Interactions, decoration: Ints) -> float:
    partner, (first, second) = decoration[terms.pair_partners[..., 0]], decoration[terms.triplet_partners].T
    pairs = terms.pairs[np.arange(len(terms.pairs)), partner, decoration[:, None]]
    triplets = terms.triplets[terms.triplet_tables[:, None], first, second, decoration]
    return float(terms.points[decoration].sum() + pairs.sum() / 2 + triplets.sum() / 3)


@njit(cache=True, inline="always")
def _replacement_energy(terms: Interactions, decoration: Ints, site: int, new: int) -> float:
    """Without the point energies, which cancel in a swap."""
    old, change = decoration[site], 0.0
    for term in range(len(terms.pairs)):
        partner = decoration[terms.pair_partners[site, term, 0]]
        change += terms.pairs[term, partner, new] - terms.pairs[term, partner, old]
    for term in range(len(terms.triplet_tables)):
        table = terms.triplet_tables[term]
        first = decoration[terms.triplet_partners[site, term, 0]]
        second = decoration[terms.triplet_partners[site, term, 1]]
        change += terms.triplets[table, first, second, new] - terms.triplets[table, first, second, old]
    return change


@njit(cache=True)
def swap_energy(terms: Interactions, decoration: Ints, first: int, second: int) -> float:
    """The change if the two sites exchanged their elements."""
    one, other = decoration[first], decoration[second]
    change = _replacement_energy(terms, decoration, first, other)
    decoration[first] = other  # The two may share clusters.
    change += _replacement_energy(terms, decoration, second, one)
    decoration[first] = one
    return change


@njit(cache=True)
def _sweep(
    terms: Interactions, decoration: Ints, by_element: Ints, starts: Ints, heat: float, chances: Floats
) -> float:
    """One trial for each row of three uniform `chances`; it gives the change in energy. `heat` is kT.

    `by_element` lists the sites, with those of element e from `starts[e]`, so an unlike partner takes one draw.
    """
    size, total = len(decoration), 0.0
    for trial in range(len(chances)):
        i = int(chances[trial, 0] * size)
        element = decoration[by_element[i]]
        alike = starts[element + 1] - starts[element]
        j = int(chances[trial, 1] * (size - alike))
        if j >= starts[element]:
            j += alike
        first, second = by_element[i], by_element[j]
        change = swap_energy(terms, decoration, first, second)
        if change <= 0 or chances[trial, 2] < np.exp(-change / heat):
            decoration[first], decoration[second] = decoration[second], element
            by_element[i], by_element[j] = second, first
            total += change
    return total


def run_sweeps(
    terms: Interactions, start: Ints, temperature: float, sweeps: int, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """The decoration and its energy after each sweep at the `temperature` (K).

    A sweep has as many trials as sites. Each swaps a random site with a random one of another element, as in mchammer.
    """
    decoration, size = start.astype(np.uint8), len(start)
    counts = np.bincount(decoration)
    if counts.max() == size:
        raise ValueError("a single element has nothing to swap")
    by_element, starts = np.argsort(decoration, kind="stable"), np.concatenate([[0], counts.cumsum()])
    energy = total_energy(terms, decoration)
    decorations, energies = np.empty((sweeps, size), np.uint8), np.empty(sweeps)
    for sweep in range(sweeps):
        energy += _sweep(terms, decoration, by_element, starts, 1e3 * kB * temperature, random.random((size, 3)))
        decorations[sweep], energies[sweep] = decoration, energy
    return decorations, energies
