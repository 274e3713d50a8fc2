"""The one interface behind which every model is evaluated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from ase.data import chemical_symbols

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame

T = TypeVar("T")


class UnsupportedError(Exception):
    """A fast evaluator cannot stand in for the makers' calculator with this model."""


class Evaluation(NamedTuple):
    """Energy (eV), forces (eV/A) and 3x3 stress (eV/A^3, positive in tension)."""

    energy: float
    forces: Floats
    stress: Floats
    features: Floats | None = None
    """The mean over the atoms of what the network reads their energies from, where the evaluator can see that."""


class Potential(ABC):
    path: str
    """How the model is evaluated; recorded with each result."""
    cutoff: float
    """The neighbour cutoff (A)."""
    elements: Sequence[int] | None = None
    """The atomic numbers that the model knows, in its own order; None if it does not tell."""
    batch_atoms: int = 1
    """How many atoms it pays to evaluate at once."""
    sha256: str | None = None
    """Of the weights, where the evaluator keeps it and not the weights themselves."""
    note: str | None = None
    """Why a faster path was not taken."""

    @abstractmethod
    def evaluate(self, frames: Sequence[Frame]) -> list[Evaluation]:
        """Evaluate any number of frames, in bounded memory."""

    def element_indices(self, numbers: Ints) -> Ints:
        """Each atom's place in `elements`."""
        if self.elements is None:
            return numbers
        places = np.full(len(chemical_symbols), -1)
        places[list(self.elements)] = np.arange(len(self.elements))
        indices = places[numbers]
        if (indices < 0).any():
            unknown = ", ".join(chemical_symbols[number] for number in np.unique(numbers[indices < 0]))
            raise CaseError(f"the model has no parameters for {unknown}")
        return indices


def bounded_groups(items: Iterable[T], size: Callable[[T], float], limit: float) -> Iterator[list[T]]:
    """Consecutive groups whose sizes add up to at most `limit`. An item above the limit is a group alone."""
    group: list[T] = []
    total = 0.0
    for item in items:
        if group and total + size(item) > limit:
            yield group
            group, total = [], 0.0
        group.append(item)
        total += size(item)
    if group:
        yield group
