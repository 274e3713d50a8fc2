"""The temperature at which a solid solution orders or separates, by canonical Monte Carlo."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from ase.data import chemical_symbols

from aiida_lupine.alloys.compositions import round_to_counts
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.interactions import interactions_of, site_grid
from aiida_lupine.alloys.lattices import lattice_cell, pair_counts, random_decorations, shell_pairs
from aiida_lupine.alloys.metropolis import run_sweeps
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.cases import ShortRangeOrder, Transition

SAMPLE_REPEATS = 4
_SAMPLES = 2
_ANNEALING = (1.3, 1.0, 0.8, 0.5)  # Shares of the transition's temperature
_SCAN_RATIO = 0.8
_WINDOW = (0.82, 1.25)
_WINDOW_POINTS = 11
_CRITICAL_RATIO = 3.0
_LEAST_ORDER = 0.35
_FINITE_SIZE_ERROR = 0.03


@dataclass(frozen=True)
class Sample:
    """Averages at one temperature (K)."""

    temperature: float
    energy: float
    """meV/atom"""
    order: float
    """The amplitude of the strongest concentration wave: 1 for perfect B2, and about 0.15 at random."""
    wave: tuple[float, ...]
    """That wave's vector, in units of 2 pi / a."""
    long_wave_ratio: float
    """The power of the longest waves that fit the cell, (100), over that of the (111) ones."""
    short_range_order: Floats
    """Warren-Cowley parameters of the first shell. Negative means that the two elements attract."""


class _Walk:
    """One configuration, carried from temperature to temperature."""

    def __init__(self, clusters: Clusters, parameters: Floats, numbers: Ints, repeats: int, seed: int) -> None:
        self.terms = interactions_of(clusters, parameters, repeats)
        self.decoration = (numbers == clusters.numbers[:, None]).argmax(axis=0)
        self.species = np.arange(len(clusters.numbers))
        self.repeats, self.random = repeats, np.random.default_rng(seed)
        self.bonds = shell_pairs(clusters.lattice, repeats)[0]
        self.sites = tuple(site_grid(clusters.lattice, repeats).T)
        self.fractions = (self.decoration == self.species[:, None]).mean(axis=1)

    def sample(self, temperature: float, sweeps: int) -> Sample:
        """The first quarter of the sweeps is not measured."""
        from scipy.fft import fftn

        decorations, energies = run_sweeps(self.terms, self.decoration, temperature, sweeps, self.random)
        self.decoration, measured = decorations[-1], decorations[sweeps // 4 :].astype(int)
        size, grid = len(self.decoration), np.zeros((len(measured), *[2 * self.repeats] * 3))
        power = np.zeros((len(measured), grid[0].size))
        for element, fraction in enumerate(self.fractions):
            grid[(..., *self.sites)] = ((measured == element) - fraction) / (np.sqrt(fraction) * size)
            amplitudes = fftn(grid, axes=(1, 2, 3)).reshape(power.shape)
            power += amplitudes.real**2 + amplitudes.imag**2
        # Of the wave vectors that the lattice cannot tell apart, the shortest.
        axis = np.abs(np.fft.fftfreq(2 * self.repeats, 0.5))
        waves = np.sort(np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1).reshape(-1, 3))[:, ::-1]
        strongest = waves[np.isclose(power[-1], power[-1].max())]

        def shell(*wave: int) -> Any:
            return np.isclose(waves * self.repeats, wave).all(axis=1)

        pairs = pair_counts(measured, self.bonds, len(self.species)).mean(axis=0)
        return Sample(
            temperature=temperature,
            energy=float(energies[sweeps // 4 :].mean()) / size,
            order=float(np.sqrt(power.max(axis=1)).mean()),
            wave=tuple(strongest[np.linalg.norm(strongest, axis=1).argmin()].tolist()),
            long_wave_ratio=float(
                (power[:, shell(1, 0, 0)].mean() + 1e-12) / (power[:, shell(1, 1, 1)].mean() + 1e-12)
            ),
            short_range_order=1 - pairs / pairs.sum() / np.outer(self.fractions, self.fractions),
        )


def _ordering_point(samples: Sequence[Sample]) -> float:
    """Where the logarithm of the order falls fastest: the middle of a logistic curve through it."""
    from scipy.optimize import least_squares

    temperatures, order = np.array([(each.temperature, np.log(each.order)) for each in samples]).T
    low, high = temperatures.min(), temperatures.max()

    def misfit(p: Floats) -> Floats:
        return p[0] + p[1] * (1 - np.tanh((temperatures - p[2]) / p[3])) / 2 - order

    start = [order.min(), np.ptp(order), (low + high) / 2, 0.1 * low]
    bounds = [-np.inf, 0, low, 0.01 * low], [0, np.inf, high, high]
    return float(least_squares(misfit, start, bounds=bounds, x_scale=[1, 1, low, low]).x[2])


def _spinodal(samples: Sequence[Sample]) -> float:
    """Where long waves have power 1 / k^2, so that an endless one would diverge.

    Separation itself sets in far lower in a small cell, where the interfaces cost too much.
    """
    temperatures, ratios = np.array([(each.temperature, each.long_wave_ratio) for each in samples]).T
    curve = np.polynomial.Polynomial.fit(temperatures, np.log(ratios / _CRITICAL_RATIO), 2)
    grid = np.linspace(temperatures.min(), temperatures.max(), 500)
    return float(grid[np.abs(curve(grid)).argmin()])


def _crossing(scan: Sequence[Sample], values: Floats, level: float) -> float:
    """The temperature at which the values first pass the level on cooling."""
    first = int(np.argmax(values > level)) if values.max() > level else len(values) - 1
    before = max(first - 1, 0)
    return float(np.interp(level, values[[before, first]], [scan[before].temperature, scan[first].temperature]))


def find_transition(
    clusters: Clusters, parameters: Floats, numbers: Ints, repeats: int, limits: Sequence[float], sweeps: int, seed: int
) -> Transition:
    """Cool quickly between the `limits` (K), then cool and heat slowly across the highest transition.

    `parameters` are the expansion's (meV/atom), and `numbers` decorate `lattice_cell(clusters.lattice, repeats)`.
    """
    walk, (lowest, highest) = _Walk(clusters, parameters, numbers, repeats, seed), limits
    steps = int(np.ceil(np.log(lowest / highest) / np.log(_SCAN_RATIO)))
    walk.sample(highest, 30)  # So that an alloy which is ordered even here has had time to become so.
    scan = [walk.sample(float(t), max(sweeps // 5, 8)) for t in np.geomspace(highest, lowest, steps + 1)]
    order = np.array([each.order for each in scan])
    never = Transition(ordering_temperature=None, ordering_kind=None)
    slow: list[Sample] = []
    # Dilute alloys reach less order, so the thresholds are relative to the random alloy's.
    threshold = max(_LEAST_ORDER * order.max() + (1 - _LEAST_ORDER) * order.min(), 1.7 * order.min())
    if order[0] > _LEAST_ORDER:
        found = Transition.of(never, ordering_reason=f"it is still ordered at {highest:g} K")
    elif order.max() <= threshold:
        found = Transition.of(never, ordering_reason=f"no long-range order appears down to {lowest:g} K")
    else:
        # A wave as long as the cell is two regions of different composition.
        wave = scan[min(int(np.argmax(order > threshold)) + 1, steps)].wave
        separates = np.linalg.norm(wave) < 1.5 / repeats
        ratios = np.array([each.long_wave_ratio for each in scan])
        guess = _crossing(scan, ratios, _CRITICAL_RATIO) if separates else _crossing(scan, order, threshold)
        window = (guess * np.linspace(*_WINDOW, _WINDOW_POINTS)).tolist()
        walk.sample(2 * guess, 20)
        cooling = [walk.sample(t, sweeps) for t in reversed(window)]
        heating = [walk.sample(t, sweeps) for t in window]
        slow, ends = cooling + heating, list(map(_spinodal if separates else _ordering_point, (cooling, heating)))
        temperature = sum(ends) / 2
        found = Transition(
            ordering_temperature=temperature,
            ordering_uncertainty=float(np.hypot((ends[0] - ends[1]) / 2, _FINITE_SIZE_ERROR * temperature)),
            ordering_kind="phase separation" if separates else "ordering",
            ordering_wave=list(wave),
        )
    curve = sorted(scan + slow, key=lambda each: each.temperature)
    symbols = [chemical_symbols[number] for number in clusters.numbers]
    short_range_order = ShortRangeOrder(
        temperature=[each.temperature for each in curve],
        energy=[each.energy for each in curve],
        order=[each.order for each in curve],
        warren_cowley={
            f"{symbols[i]}-{symbols[j]}": [float(each.short_range_order[i, j]) for each in curve]
            for i, j in combinations(range(len(symbols)), 2)
        },
    )
    return Transition.of(found, short_range_order=short_range_order)


def random_and_ordered(clusters: Clusters, parameters: Floats, numbers: Ints, transition: float, seed: int) -> Ints:
    """Rows of atomic numbers for a cell of `SAMPLE_REPEATS`, at the composition of `numbers`.

    The first half are random, and the second half the same atoms after annealing through the `transition` (K).
    """
    fractions, random = (numbers == clusters.numbers[:, None]).mean(axis=1), np.random.default_rng(seed)
    counts = round_to_counts(np.tile(fractions, (_SAMPLES, 1)), len(lattice_cell(clusters.lattice, SAMPLE_REPEATS)))
    terms, rows = interactions_of(clusters, parameters, SAMPLE_REPEATS), list(random_decorations(counts, random))
    for decoration in rows[:_SAMPLES]:
        annealed = decoration.copy()
        for share in _ANNEALING:
            annealed = run_sweeps(terms, annealed, share * transition, 60, random)[0][-1]
        rows.append(annealed)
    return clusters.numbers[np.array(rows)]
