"""An element's place in the periodic table."""

import numpy as np
from ase.data import atomic_numbers

_PERIOD_ENDS = np.array([0, 2, 10, 18, 36, 54, 86, 118])


def period_and_group(element: str) -> tuple[int, int]:
    """Lanthanides and actinides count as group 3."""
    number = atomic_numbers[element]
    period = int(np.searchsorted(_PERIOD_ENDS, number))
    from_left, from_right = number - _PERIOD_ENDS[period - 1], _PERIOD_ENDS[period] - number
    return period, int(from_left if from_left <= 2 and from_right else max(3, 18 - from_right))
