"""The fitted screen: from a composition to its drive and sigma."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from ase.units import kB

from aiida_lupine.alloys.compositions import as_mapping, formula
from aiida_lupine.alloys.expansion import Expansion
from aiida_lupine.alloys.hull import Hull
from aiida_lupine.alloys.polynomials import monomials
from aiida_lupine.alloys.relaxation import RelaxationModel
from aiida_lupine.arrays import Floats
from aiida_lupine.correction.leverage import leverage_sigma, quadratic_form
from aiida_lupine.errors import InputError

_ROUNDING = 1e-6
_ROWS_AT_ONCE = 1024  # Keeps the monomials in the processor's cache.


def check_temperature(temperature: float) -> None:
    if not 0 <= temperature < np.inf:
        raise InputError(f"the temperature must be in kelvin, from zero up, not {temperature}")


def ideal_entropy(x: Floats) -> Floats:
    """In meV/atom/K."""
    return -1e3 * kB * (x * np.log(np.where(x > 0, x, 1))).sum(axis=-1)


@dataclass(frozen=True)
class Surrogate:
    """Energies are meV/atom, measured from the elements' ground states."""

    elements: list[str]
    lattice_gaps: Floats
    """Each element relaxed on the parent lattice, above its ground state."""
    expansion: Expansion
    relaxation: RelaxationModel
    hull: Hull
    spread: float
    """The expansion's error at ordinary leverage."""
    ordinary_leverage: float

    def score(self, x: Floats, temperature: float = 0.0) -> dict[str, Any]:
        """Arrays of every term, for rows of fractions in the order of `elements`. `temperature` is in K."""
        x = np.atleast_2d(np.asarray(x, dtype=float))
        if x.shape[1] != len(self.elements) or not (x >= 0).all() or not np.allclose(x.sum(axis=1), 1, atol=1e-6):
            raise InputError(
                f"each composition must be {len(self.elements)} fractions, none negative, that add up to 1"
            )
        check_temperature(temperature)
        mixing, relaxation, hull, leverage, entropy, floor = np.empty((6, len(x)))
        for start in range(0, len(x), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            terms = monomials(x[rows])
            mixing[rows] = terms @ self.expansion.energy
            leverage[rows] = quadratic_form(terms, self.expansion.leverage)
            relaxation[rows] = self.relaxation.predict(x[rows], terms)
            floor[rows] = self.relaxation.sigma(x[rows])
            hull[rows] = self.hull.energy(x[rows])
            entropy[rows] = temperature * ideal_entropy(x[rows])
        expansion = x @ (self.lattice_gaps + self.relaxation.anchors) + mixing
        drive = expansion - relaxation - entropy - hull
        sigma = leverage_sigma(leverage, self.spread, self.ordinary_leverage, floor)
        return {
            "drive": drive,
            "sigma": sigma,
            "conservative": drive + sigma,
            "leverage": leverage,
            "uncertain": (np.abs(drive) <= sigma) & (leverage > self.ordinary_leverage),
            "survives": drive + sigma < -_ROUNDING,
            "expansion": expansion,
            "expansion_mixing": mixing,
            "relaxation": relaxation,
            "entropy": entropy,
            "hull": hull,
            "sigma_expansion": leverage_sigma(leverage, self.spread, self.ordinary_leverage),
            "sigma_relaxation": floor,
        }

    def rows(self, x: Floats, temperature: float) -> list[dict[str, Any]]:
        """The same by composition, with the hull's phases: the entries of `candidates`."""
        scores = self.score(x, temperature)
        rows = []
        for index, fractions in enumerate(x):
            values = {name: column[index].item() for name, column in scores.items()}
            head = {
                name: values.pop(name)
                for name in ("drive", "sigma", "conservative", "leverage", "uncertain", "survives")
            }
            composition = as_mapping(fractions, self.elements)
            terms = values | {"hull_phases": self.hull.phases_at(fractions)[1]}
            rows.append({"formula": formula(composition), "composition": composition, **head, "terms": terms})
        return rows
