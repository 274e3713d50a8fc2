"""Array type aliases, and compositions as an array."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]


def fractions_of(compositions: Sequence[Mapping[str, float]], elements: Sequence[str]) -> Floats:
    """A row of fractions for each composition."""
    rows = [[composition.get(element, 0.0) for element in elements] for composition in compositions]
    return np.array(rows).reshape(-1, len(elements))
