"""A shortlist of alloys that a laboratory could tell apart."""

from collections.abc import Iterable
from typing import TypeVar

from aiida_lupine.records.alloys import Score

S = TypeVar("S", bound=Score)
_SPACING = 0.05  # The share of their atoms in which any two differ.


def distinct(ranked: Iterable[S]) -> list[S]:
    """The first, then the next that differs enough from it, and so on."""
    chosen: list[S] = []
    for row in ranked:
        shared = (sum(min(x, each.composition.get(name, 0)) for name, x in row.composition.items()) for each in chosen)
        if all(1 - share > _SPACING - 1e-9 for share in shared):
            chosen.append(row)
    return chosen
