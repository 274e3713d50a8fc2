"""Naming and drawing compositions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.arrays import fractions_of as fractions_of
from aiida_lupine.errors import InputError
from aiida_lupine.records.settings import GeneratorSettings

MOST_ELEMENTS = 12
_METALLOIDS = ("B", "Si", "Ge", "As", "Sb", "Te")
_GASES = ("H", "N", "O", "F", "Cl", "He", "Ne", "Ar", "Kr", "Xe", "Rn", "Og")
NON_METALS = frozenset((*_METALLOIDS, *_GASES, "C", "P", "S", "Se", "Br", "I", "At", "Ts"))


def check_metals(elements: Sequence[str]) -> None:
    """Non-metals sit between the sites or form compounds, and a solid solution on bcc or fcc describes neither."""
    if found := [element for element in elements if element in NON_METALS]:
        raise InputError(
            f"{', '.join(found)} {'is not a metal' if len(found) == 1 else 'are not metals'}; "
            "a screen covers metals that replace one another on a bcc or fcc lattice"
        )


def check_system(elements: Sequence[str]) -> None:
    if len(elements) < 2:
        raise InputError(f"an alloy system needs at least two elements, not {len(elements)}")
    if len(elements) > MOST_ELEMENTS:
        raise InputError(f"a system of {len(elements)} elements is past the limit of {MOST_ELEMENTS}")
    check_metals(elements)


def as_mapping(fractions: Floats, elements: Sequence[str]) -> dict[str, float]:
    return {element: float(x) for element, x in zip(elements, fractions, strict=True) if x > 0}


def formula(composition: Mapping[str, float]) -> str:
    return "".join(element + ("" if x == 1 else f"{x:.3g}") for element, x in sorted(composition.items()))


def round_to_counts(fractions: Floats, total: int) -> Ints:
    """Whole numbers that add up to `total` in each row, by largest remainder."""
    exact = fractions * total
    counts = np.floor(exact + 1e-9).astype(int)
    ranks = np.argsort(np.argsort(counts - exact, axis=1, kind="stable"), axis=1)
    return counts + (ranks < total - counts.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Region:
    """The compositions within bounds on each fraction and on the number of elements."""

    lower: Floats
    upper: Floats
    fewest: int
    most: int

    @classmethod
    def of(
        cls,
        elements: Sequence[str],
        bounds: Mapping[str, Sequence[float]] | None = None,
        fewest: int = 2,
        most: int | None = None,
    ) -> "Region":
        lower, upper = np.zeros(len(elements)), np.ones(len(elements))
        for element, (low, high) in (bounds or {}).items():
            if element not in elements:
                raise InputError(f"there is a bound on {element}, which is not in this system ({' '.join(elements)})")
            if not 0 <= low <= high <= 1:
                raise InputError(f"the bounds on {element} must be fractions from 0 to 1, the lower first")
            lower[elements.index(element)], upper[elements.index(element)] = low, high
        most = min(most or len(elements), int((upper > 0).sum()))
        needed = lower > 0
        room = np.concatenate([upper[needed], np.sort(upper[~needed])[::-1]])[:most].sum()
        if lower.sum() > 1 + 1e-9 or room < 1 - 1e-9 or max(fewest, needed.sum()) > most:
            raise InputError("no composition meets the bounds on the elements and on their number")
        return cls(lower, upper, max(fewest, int(needed.sum())), most)

    def contains(self, x: Floats) -> np.ndarray:
        sizes = (x > 0).sum(axis=1)
        within = ((x >= self.lower - 1e-9) & (x <= self.upper + 1e-9)).all(axis=1)
        return within & (sizes >= self.fewest) & (sizes <= self.most) & np.isclose(x.sum(axis=1), 1)

    def sample(self, random: np.random.Generator, count: int, concentration: float = 1.0) -> Floats:
        """Subsystems of every allowed size equally often, and Dirichlet fractions within each.

        A `concentration` below 1 favours near-corners. Fewer than `count` return only if the region is very narrow.
        """
        found = np.empty((0, len(self.lower)))
        for _ in range(50):
            order = random.random((count, len(self.lower))) - (self.lower > 0) + (self.upper == 0)
            present = order.argsort(axis=1).argsort(axis=1) < random.integers(self.fewest, self.most + 1, (count, 1))
            weights = (random.gamma(concentration, size=present.shape) + 1e-9) * present
            x = self.lower + (1 - self.lower.sum()) * weights / weights.sum(axis=1, keepdims=True)
            # What exceeds an upper bound goes to the other elements, by the room that they have.
            excess, room = (x - self.upper).clip(min=0), (self.upper - x).clip(min=0) * present
            x += room * (excess.sum(axis=1) / room.sum(axis=1).clip(min=1e-12))[:, None] - excess
            found = np.vstack([found, x[self.contains(x)]])
            if len(found) >= count:
                break
        return found[:count]


def search_region(elements: Sequence[str], settings: GeneratorSettings) -> Region:
    """Where the generator looks for candidates."""
    return Region.of(elements, settings.bounds, settings.min_elements, settings.max_elements)
