"""The rungs of the ladder, one in each file. To add one, add it here, and its finding to `records.rungs`."""

from aiida_lupine.workchains.rungs import elastic, ordered_hull, ordering, relaxation, second
from aiida_lupine.workchains.rungs.base import Rung

RUNGS: tuple[type[Rung], ...] = (
    relaxation.Relaxation,
    second.SecondOpinion,
    ordered_hull.OrderedHull,
    ordering.Ordering,
    elastic.Elastic,
)
"""In the order in which they run."""
