"""The first calculations of a crystal: whether it is a metal or a magnet, and how its spins are ordered."""

from typing import NamedTuple

from aiida_lupine.arrays import Floats
from aiida_lupine.dft import coordinates, hessians
from aiida_lupine.dft.cells import LEAST_MOMENT, first_task, main_task, may_turn_over
from aiida_lupine.dft.relaxing import Descent, Guided, gradient_of
from aiida_lupine.dft.spins import antiparallel_orders
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.dft import DftSettings, ScfValues
from aiida_lupine.records.tasks import ScfTask

_MESH_ERROR = 0.025  # eV per atom, between the coarse meshes of two cells
_LEAST_GAIN = 0.001  # eV per atom


class _State(NamedTuple):
    cell: Frame
    sublattices: Frame
    task: ScfTask
    values: ScfValues

    @property
    def energy(self) -> float:
        """eV per atom"""
        return self.values.energy / len(self.cell)


def _computed(cell: Frame, sublattices: Frame, task: ScfTask) -> Guided[_State]:
    (values,) = yield [cell], task
    return _State(cell, sublattices, task, values)


def _lowest_state(cell: Frame, settings: DftSettings) -> Guided[_State]:
    parallel = yield from _computed(cell, cell, first_task(cell, settings))
    carries, rivals = may_turn_over(cell, parallel.values.absolute_moment >= LEAST_MOMENT), []
    for order in antiparallel_orders(cell, carries, settings.spin_orders, settings.most_atoms):
        task = ScfTask.of(first_task(order.cell, settings), spins=order.spins.tolist())
        rivals.append((yield from _computed(order.cell, order.sublattices, task)))
    rivals = [each for each in rivals if each.values.absolute_moment >= LEAST_MOMENT]
    best = min(rivals, key=lambda each: each.energy, default=parallel)
    gain = parallel.energy - best.energy
    if len(best.cell) > len(cell) and abs(gain) < _MESH_ERROR:
        on_its_mesh = yield from _computed(best.cell, best.cell, first_task(best.cell, settings))
        gain = on_its_mesh.energy - best.energy
    return best if gain > _LEAST_GAIN else parallel


def begin(cell: Frame, guide: Floats, settings: DftSettings) -> Guided[Descent]:
    """Find the lowest state, and take a first step in it. `guide` is the MLIP's Hessian for the primitive `cell`."""
    state = yield from _lowest_state(cell, settings)
    guide = guide if len(state.cell) == len(cell) else hessians.doubled(guide)
    operations = coordinates.operations(state.sublattices)
    descent = Descent(state.cell, hessians.positive(hessians.symmetric(guide, operations)), operations, state.task)
    descent.take(descent.newton_step(gradient_of(state.cell, state.values)))
    descent.task = main_task(descent.crystal, settings, state.task, state.values)
    return descent
