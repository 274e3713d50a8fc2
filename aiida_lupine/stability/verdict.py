"""What a system's free energies say of any compositions. Rows of `x` are atomic fractions of its elements."""

import bisect
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from ase.data import atomic_masses, atomic_numbers

from aiida_lupine.alloys.drive import ideal_entropy
from aiida_lupine.alloys.simplex import lowest_mixtures
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.base import NINETY_PERCENT
from aiida_lupine.records.stability import SOLUTIONS, Thermodynamics, Verdict
from aiida_lupine.stability.elements import (
    HOTTEST,
    MAGNETIC,
    atomic_volumes,
    melting_points,
    valence_electrons,
)
from aiida_lupine.stability.landscape import Landscapes, by_elements
from aiida_lupine.stability.mixtures import equilibrium
from aiida_lupine.stability.tangent import MOST_RANGES, PHASES, STEP, single_lattices, single_phase_ranges

_MANY = 1_000  # compositions
_NUDGE = 1e-6
_JUST_BELOW = 50.0  # K
_GRAMS_PER_CM3 = 1.66054  # in u/A^3
_ENTROPY_ERROR = 0.2  # The share of a temperature that a mean field misses for the Ising model on these lattices.
_MAGNETIC_BONDS = 0.25
_UNTOLD_SIGMA = 30.0  # meV/atom: about the whole entropy of mixing at 500 K


class Drives(NamedTuple):
    drive: Floats
    known_sigma: Floats
    """From the energies of the phases that are listed."""
    missing_sigma: Floats
    """For compounds that are not."""

    @property
    def sigma(self) -> Floats:
        return np.hypot(self.known_sigma, self.missing_sigma)


class Judge:
    def __init__(self, system: Thermodynamics) -> None:
        self.system, self.landscapes = system, Landscapes(system)

    def mean_melting(self, x: Floats) -> Floats:
        """K, by the rule of mixtures."""
        return x @ melting_points(self.system.elements)

    def properties(self, x: Floats) -> dict[str, Floats]:
        """`density` (g/cm^3), `vec` and `misfit` (%)."""
        elements, volumes = self.system.elements, atomic_volumes(self.system.elements)
        masses, radii = atomic_masses[[atomic_numbers[each] for each in elements]], np.cbrt(volumes)
        return {
            "density": _GRAMS_PER_CM3 * (x @ masses) / (x @ volumes),
            "vec": x @ np.array(list(map(valence_electrons, elements)), float),
            "misfit": 100 * np.sqrt((x * np.square(1 - radii / (x @ radii)[:, None])).sum(axis=1)),
        }

    def _fill(self, found: np.ndarray, x: Floats, sigmas_against: float, test: Callable[..., Any], *rest: Any) -> Any:
        """With a test of `tangent`, for each set of elements in turn."""
        melting = self.mean_melting(x)

        def fill(rows: Ints, present: Ints, fractions: Floats) -> None:
            found[rows] = test(self.landscapes.of(present, sigmas_against), fractions, melting[rows], *rest)

        with ThreadPoolExecutor(os.cpu_count() if len(x) > _MANY else 1) as pool:
            list(pool.map(lambda group: fill(*group), by_elements(x)))
        return found

    def ranges(self, x: Floats, sigmas_against: float = 0.0, only_onset: bool = False) -> Floats:
        """As `tangent.single_phase_ranges`, with all errors so many sigmas against the solid solutions."""
        return self._fill(np.empty((len(x), MOST_RANGES, 3)), x, sigmas_against, single_phase_ranges, only_onset)

    def single_lattices(self, x: Floats, sigmas_against: float, temperature: float | None, preferred: int) -> Ints:
        """As `tangent.single_lattices`, which is far quicker than finding the ranges. None is any temperature."""
        where = -1.0 if temperature is None else float(temperature)
        return self._fill(np.empty(len(x), int), x, sigmas_against, single_lattices, where, preferred)

    def _solutions(self, x: Floats, step: int) -> Floats:
        """The free energy of each composition on each lattice, as a random solution."""
        gaps, interactions = self.landscapes.at(step)
        regular = np.einsum("lni,ni->nl", x @ interactions, x) / 2
        skew = np.einsum("lni,ni->nl", (x * x) @ self.system.asymmetry, x)
        return x @ gaps[:3].T + regular + skew - STEP * step * ideal_entropy(x)[:, None]

    def potentials(self, x: Floats, temperature: float) -> Floats:
        """Each element's chemical potential in one composition's lowest solution. Absent ones get no true value."""
        nudged = x + _NUDGE * (np.eye(len(x)) - x)
        energies = self._solutions(np.vstack([x, nudged]), _step(temperature))
        own = energies[:, energies[0].argmin()]
        return own[0] + (own[1:] - own[0]) / _NUDGE

    def lowest_lattices(self, x: Floats, temperature: float) -> Ints:
        return self._solutions(x, _step(temperature)).argmin(axis=1)

    def lowest_cubic_lattices(self, x: Floats, temperature: float) -> Ints:
        return self._solutions(x, _step(temperature))[:, :2].argmin(axis=1)

    def drives(self, x: Floats, temperature: float) -> Drives:
        """The lowest random solid solution above the compounds and the solid elements, at a temperature (K)."""
        system, step = self.system, _step(temperature)
        solutions, size = self._solutions(x, step), len(system.elements)
        lattices = solutions.argmin(axis=1)
        fractions = np.vstack([np.eye(size), system.compound_fractions])
        energies = np.concatenate([self.landscapes.at(step)[0][:3].min(axis=0), system.compound_energies])
        chosen, shares = lowest_mixtures(fractions, energies, np.ascontiguousarray(x, float))
        squares = np.square(x)
        # The sum is over ordered pairs, and a pair's weight is 4 x_i x_j.
        pairs = 8 * np.einsum("lni,ni->nl", squares @ system.mixing_sigmas**2, squares)
        missing = 8 * np.einsum("ni,ni->n", squares @ system.missing_sigmas**2, squares)
        solution = (pairs + squares @ np.square(system.gap_sigmas).T)[np.arange(len(x)), lattices]
        hull = np.square(shares * np.concatenate([np.zeros(size), system.compound_sigmas])[chosen]).sum(axis=1)
        drive = solutions.min(axis=1) - (shares * energies[chosen]).sum(axis=1)
        return Drives(drive, np.sqrt(solution + hull), np.sqrt(missing))

    def phases_at(self, x: Floats, temperature: float) -> dict[str, float]:
        """One composition's phases in equilibrium, and their shares of the atoms."""
        present = np.flatnonzero(x)
        names = [self.system.compound_names[index] for index in self.landscapes.compounds_among(present)]
        shares: dict[str, float] = {}
        found = equilibrium(self.landscapes.of(present), _step(temperature), x[present])
        for phase, point, share in sorted(found, key=lambda each: -each[2]):
            parts = zip(present, point, strict=True)
            formula = "".join(f"{self.system.elements[i]}{part:.2f}" for i, part in parts if part >= 0.005)
            name = f"{(*SOLUTIONS, 'liquid')[phase]} {formula}" if phase < PHASES else names[phase - PHASES]
            if share >= 0.001:
                shares[name] = round(shares.get(name, 0) + share, 3)
        return shares

    def solidus(self, x: Floats) -> float:
        """The highest temperature (K) at which one composition has no liquid in equilibrium."""
        land = self.landscapes.of(np.flatnonzero(x))

        def has_liquid(step: int) -> bool:
            return any(phase == PHASES - 1 for phase, _, _ in equilibrium(land, step, x[x > 0]))

        return STEP * max(bisect.bisect(range(_step(HOTTEST)), False, key=has_liquid) - 1, 0)

    def _is_magnetic(self, x: Floats) -> np.ndarray:
        """Pairs of magnetic elements make up much of the bonds. The reference then errs against the solution."""
        own = x[:, [element in MAGNETIC for element in self.system.elements]]
        return own.sum(axis=1) ** 2 - np.square(own).sum(axis=1) > _MAGNETIC_BONDS

    def _are_toss_ups(self, x: Floats, has_range: np.ndarray, is_vague: np.ndarray) -> np.ndarray:
        """Those of the vague compositions for which an error of one sigma would give the opposite verdict.

        Only the energies' errors count, since those are what DFT could remove.
        """
        found = np.zeros(len(x), bool)
        if not is_vague.any():
            return found
        judge = Judge(Thermodynamics.of(self.system, compound_entropy_sigma=0.0))
        for sigmas, rows in ((1, is_vague & has_range), (-1, is_vague & ~has_range)):
            if rows.any():
                found[rows] = (judge.ranges(x[rows], sigmas, only_onset=True)[:, 0, 1] >= 0) != has_range[rows]
        return found

    def verdicts(self, x: Floats, temperature: float, in_full: bool = True) -> list[Verdict]:
        """`in_full` adds `decomposes_to` and, where there is no range, `melting_estimate`. They take milliseconds."""
        ranges, melting, is_magnetic = self.ranges(x), self.mean_melting(x), self._is_magnetic(x)
        earliest, latest = (self.ranges(x, sign * NINETY_PERCENT, only_onset=True)[:, 0, 1] for sign in (-1, 1))
        drives, properties = self.drives(x, temperature), self.properties(x)
        has_range = ranges[:, 0, 0] >= 0
        are_open = np.where(has_range, latest < 0, earliest >= 0)
        are_untold = self._are_toss_ups(x, has_range, are_open & (drives.known_sigma > _UNTOLD_SIGMA))
        are_untold |= is_magnetic & ~has_range
        sigmas, found = drives.sigma, []
        for row, spans in enumerate(ranges.tolist()):
            spans = [span for span in spans if span[0] >= 0]
            is_open, cannot_tell = are_open[row], are_untold[row]
            solidus, onset = (spans[-1][2], spans[0][1]) if spans else (melting[row], None)
            solidus = self.solidus(x[row]) if in_full and not spans else solidus
            interval = None
            if onset is not None:
                ends = (onset, earliest[row] if earliest[row] >= 0 else onset, latest[row] if not is_open else solidus)
                below, above = np.hypot([onset - min(ends), max(ends) - onset], _ENTROPY_ERROR * onset)
                interval = [round(max(onset - below, 0), -1), round(onset + above, -1)]
            lattice = int(spans[0][0]) if spans else self.lowest_lattices(x[row, None], solidus)[0]
            cooler = solidus if onset is None else max(onset - _JUST_BELOW, 0)
            found.append(
                Verdict(
                    single_phase=None if cannot_tell else bool(spans),
                    borderline=bool(is_open or cannot_tell),
                    single_phase_from=onset,
                    single_phase_interval90=interval,
                    single_phase_ranges=[span[1:] for span in spans],
                    lattice=SOLUTIONS[lattice],
                    decomposes_to=self.phases_at(x[row], cooler) if in_full else None,
                    melting_estimate=solidus if spans or in_full else None,
                    drive_dft=drives.drive[row],
                    sigma_dft=sigmas[row],
                    **{name: values[row] for name, values in properties.items()},
                )
            )
        return found


def _step(temperature: float) -> int:
    return round(min(temperature, HOTTEST) / STEP)
