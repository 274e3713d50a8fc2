"""What a screen asks of the free energies: which alloys survive, how they rank, and on which lattice to fit."""

from collections.abc import Sequence

import numpy as np

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.alloys import Score
from aiida_lupine.records.stability import SOLUTIONS, Solution, Thermodynamics, Verdict
from aiida_lupine.stability.landscape import by_elements
from aiida_lupine.stability.tangent import STEP
from aiida_lupine.stability.verdict import Judge

SHARE_OF_MELTING = 0.6  # About the hottest that an alloy serves at, and the coolest at which it reaches equilibrium.
_TIER = 1e4  # meV/atom; more than any two rewards differ by


class Sieve:
    """`temperature` is in K. With None an alloy may be single-phase anywhere below melting."""

    def __init__(self, system: Thermodynamics, temperature: float | None, with_sigma: bool = True) -> None:
        self.system, self.judge, self.temperature, self.with_sigma = system, Judge(system), temperature, with_sigma

    def _temperatures(self, x: Floats) -> Floats:
        if self.temperature is not None:
            return np.full(len(x), self.temperature)
        return STEP * np.round(SHARE_OF_MELTING * self.judge.mean_melting(x) / STEP)

    def parent_lattice(self, x: Floats) -> Solution:
        """Of bcc and fcc, the lower at one composition."""
        return SOLUTIONS[self.judge.lowest_cubic_lattices(x[None], self._temperatures(x[None])[0])[0]]

    def rewards(self, x: Floats) -> Floats:
        """`drive_dft` + `sigma_dft` (meV/atom), at the temperature or at `SHARE_OF_MELTING`. Lower is better."""
        found, temperatures = np.empty(len(x)), self._temperatures(x)
        for temperature in np.unique(temperatures):
            drives = self.judge.drives(x[temperatures == temperature], temperature)
            found[temperatures == temperature] = drives.drive + self.with_sigma * drives.sigma
        return found

    def surviving_lattices(self, x: Floats, preferred: str) -> Ints:
        """The index of the solution that is alone with every error one sigma against it, or -1."""
        return self.judge.single_lattices(x, 1, self.temperature, SOLUTIONS.index(preferred))

    def tiers(self, x: Floats, lattice: str) -> Ints:
        """0 for a survivor on the screen's lattice, 1 for another survivor, 3 for one with no verdict, else 2."""
        found = self.surviving_lattices(x, lattice)
        tiers = (found < 0).astype(int) + (found != SOLUTIONS.index(lattice))
        for rows, present, _ in by_elements(x) if self.system.unknown else ():
            if self.system.gap_in([self.system.elements[index] for index in present]):
                tiers[rows] = 3
        return tiers

    def ranking(self, x: Floats, lattice: str) -> Floats:
        """Lowest first: by `tiers`, and in each by reward."""
        return self.rewards(x) + _TIER * self.tiers(x, lattice)

    def judged(self, scores: Sequence[Score], x: Floats, lattice: str, in_full: bool = True) -> list[Score]:
        """The scores of the compositions `x` with their verdicts, which decide whether they survive."""
        if not scores:
            return []
        verdicts = self.judge.verdicts(x, self.temperature or 0.0, in_full)
        found = []
        for score, verdict, index, reward in zip(
            scores, verdicts, self.surviving_lattices(x, lattice), self.rewards(x), strict=True
        ):
            if reason := self.system.gap_in(score.composition):
                found.append(Score.of(score, Verdict(single_phase=None, unjudged=reason), survives=False))
                continue
            survives = bool(index >= 0 and verdict.single_phase)
            survives_as = SOLUTIONS[index] if survives else None
            found.append(
                Score.of(
                    score,
                    verdict,
                    survives=survives,
                    survives_as=survives_as,
                    reward=reward,
                    on_screened_lattice=survives_as == lattice,
                )
            )
        return found
