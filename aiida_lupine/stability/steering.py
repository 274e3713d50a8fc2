"""The generator's reward under a user's constraints and objectives."""

from functools import cached_property
from typing import cast

import numpy as np

from aiida_lupine.alloys.compositions import Region
from aiida_lupine.alloys.objectives import Values, costs, pareto_front, restricted, satisfied, violation
from aiida_lupine.alloys.stiffness import MODULI_KEYS, hill_moduli
from aiida_lupine.alloys.stiffness_surrogate import predict_modes
from aiida_lupine.alloys.surrogate import Surrogate
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.moduli import ModuliSurrogate
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.stability.screening import Sieve

_FIT_KEYS = ("drive", "sigma", "conservative", "leverage")
_PROPERTY_KEYS = ("density", "vec", "misfit")
_RANGE_KEYS = ("single_phase_from", "melting_estimate")
_DRIVE_KEYS = ("drive_dft", "sigma_dft")
STEERING_KEYS = (*_FIT_KEYS, *MODULI_KEYS, *_PROPERTY_KEYS, *_RANGE_KEYS, *_DRIVE_KEYS, "reward")
"""Those that are known before the ladder."""

_SAMPLE = 2000
_NOT_SURVIVING, _PAST_LIMITS = 2, 4  # Tiers, as in `Sieve.tiers`.
_REWARD_SCALE = 100.0  # meV/atom


class Steering:
    """`temperature` (K) is that of the fit's drives. With no `sieve`, an alloy survives by its conservative drive."""

    def __init__(
        self,
        objectives: Objectives,
        fit: Surrogate,
        sieve: Sieve | None,
        moduli: ModuliSurrogate | None,
        temperature: float,
        region: Region,
    ) -> None:
        self.objectives = restricted(objectives, STEERING_KEYS)
        self.fit, self.sieve, self.moduli, self.temperature = fit, sieve, moduli, temperature
        self._sample = region.sample(np.random.default_rng(0), _SAMPLE)
        self._sampled = self.values(self._sample)
        known = {key: each[np.isfinite(each)] for key, each in self._sampled.items()}
        self._scales = {key: (float(each.std()) if len(each) else 0.0) or 1.0 for key, each in known.items()}

    def values(self, x: Floats) -> Values:
        """The keys that are asked for, as the compositions would have them once scored."""
        wanted = set(self.objectives.named_keys)
        found: dict[str, Floats] = {}
        if wanted.intersection(_FIT_KEYS):
            found |= cast(Values, self.fit.score(x, self.temperature))
        if self.moduli:
            found |= hill_moduli(predict_modes(self.moduli, x)[0])
        if self.sieve:
            judge = self.sieve.judge
            found |= judge.properties(x)
            if wanted.intersection(_RANGE_KEYS):
                ranges = judge.ranges(x)
                ends = np.where(ranges[..., :1] >= 0, ranges[..., 1:], np.nan)
                found |= zip(_RANGE_KEYS, (ends[:, 0, 0], np.fmax.reduce(ends[..., 1], axis=1)), strict=True)
            if wanted.intersection(_DRIVE_KEYS):
                drives = judge.drives(x, self.temperature)
                found |= zip(_DRIVE_KEYS, (drives.drive, drives.sigma), strict=True)
            if "reward" in wanted:
                found["reward"] = self.sieve.rewards(x)
        return {key: found[key] for key in wanted}

    def _stability(self, x: Floats) -> tuple[Ints, Floats]:
        """Each row's tier, and its reward with no objective (meV/atom)."""
        if self.sieve:
            return self.sieve.tiers(x, self.fit.system.lattice), self.sieve.rewards(x)
        conservative = self.fit.score(x, self.temperature)["conservative"]
        return _NOT_SURVIVING * (conservative >= 0), conservative

    def _scaled_costs(self, values: Values) -> Floats:
        return costs(self.objectives, values) / np.array([self._scales[key] for key in self.objectives.goals])

    @cached_property
    def _front(self) -> Floats:
        """That of the sample's best tier. It is fixed, so that rewards from different rounds compare."""
        met = satisfied(self.objectives, self._sampled, len(self._sample))
        tiers = np.where(met, self._stability(self._sample)[0], _PAST_LIMITS)
        cost = np.nan_to_num(self._scaled_costs(self._sampled)[tiers == tiers.min()])
        return cost[pareto_front(cost)]

    def _behind_front(self, values: Values) -> Floats:
        """By how much a row must improve in every objective to reach the front; negative where it is past it."""
        cost = self._scaled_costs(values)
        behind = np.full(len(cost), -np.inf)
        for point in self._front:
            behind = np.maximum(behind, (cost - point).min(axis=1))
        return np.nan_to_num(behind, nan=np.inf)

    def reward(self, x: Floats) -> Floats:
        """Lowest first. The whole part is the tier; the rest leads to the limits, to survival, then to the goals."""
        values = self.values(x)
        met = satisfied(self.objectives, values, len(x))
        tiers, within = np.full(len(x), _PAST_LIMITS), violation(self.objectives, values, self._scales, len(x))
        if met.any():
            tiers[met], rewards = self._stability(x[met])
            within[met] = rewards / _REWARD_SCALE
        if self.objectives.goals:
            within = np.where(tiers < _NOT_SURVIVING, self._behind_front(values), within)
        return tiers + 0.5 + np.arctan(within) / 4
