"""Constraints, objectives and their Pareto front. `Values` has an array for each key, with NaN for no value."""

import operator
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.records.alloys import Score
from aiida_lupine.records.objectives import Objectives

Values: TypeAlias = Mapping[str, Floats]
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def restricted(objectives: Objectives, keys: Collection[str]) -> Objectives:
    """Only what is asked of these keys."""
    return Objectives(
        where=[each for each in objectives.where if each.key in keys],
        maximise=[key for key in objectives.maximise if key in keys],
        minimise=[key for key in objectives.minimise if key in keys],
    )


def satisfied(objectives: Objectives, values: Values, count: int) -> np.ndarray:
    """Which of `count` rows meet every constraint. One with no value does not."""
    met = np.ones(count, bool)
    for each in objectives.where:
        met &= _COMPARE[each.comparison](values[each.key], each.limit)
    return met


def violation(objectives: Objectives, values: Values, scales: Mapping[str, float], count: int) -> Floats:
    """How far each row is past the limits, in units of `scales`."""
    total = np.zeros(count)
    for each in objectives.where:
        distance = np.nan_to_num(np.abs(values[each.key] - each.limit) / scales[each.key], nan=np.inf)
        total += np.where(_COMPARE[each.comparison](values[each.key], each.limit), 0, distance)
    return total


def costs(objectives: Objectives, values: Values) -> Floats:
    """A column for each objective, in which lower is better."""
    return np.column_stack([sign * values[key] for key, sign in objectives.goals.items()])


def pareto_front(cost: Floats) -> np.ndarray:
    """Which rows have all their costs, and no other row that is as good in each and better in one."""
    beaten = [((cost <= row).all(axis=1) & (cost < row).any(axis=1)).any() for row in cost]
    return ~np.array(beaten, bool) & ~np.isnan(cost).any(axis=1)


def assessed(objectives: Objectives, rows: Sequence[Score]) -> tuple[np.ndarray, np.ndarray]:
    """Which rows meet the constraints, and the front among those that also survive on the screen's lattice."""
    values = {key: np.array([getattr(row, key) for row in rows], float) for key in objectives.named_keys}
    met = satisfied(objectives, values, len(rows))
    front = met & np.array([row.survives and row.on_screened_lattice is not False for row in rows], bool)
    if objectives.goals:
        front[front] = pareto_front(costs(objectives, values)[front])
    return met, front
