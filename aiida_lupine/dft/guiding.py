"""One crystal's whole DFT, as a function of the calculations that have been done so far."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.dft.cells import LEAST_MOMENT, primitive
from aiida_lupine.dft.ground_state import begin
from aiida_lupine.dft.relaxing import Descent, Guided, Minimum, descend
from aiida_lupine.dft.straining import elastic_tensor
from aiida_lupine.elasticity.ieee import in_ieee_frame
from aiida_lupine.elasticity.moduli import moduli, rotated
from aiida_lupine.elasticity.symmetry import find_symmetry
from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.cases import Failure
from aiida_lupine.records.dft import DftEnergy, DftSettings, DftTensor, MagneticState, ScfValues
from aiida_lupine.records.tasks import ScfTask

_LAST_GAIN = 0.003  # eV per atom


class Request(NamedTuple):
    cells: list[Frame]
    task: ScfTask


def _magnetic_state(values: ScfValues) -> MagneticState:
    if values.absolute_moment < LEAST_MOMENT:
        return "non-magnetic"
    share = abs(values.moment) / values.absolute_moment
    return "ferromagnetic" if share > 0.7 else "antiferromagnetic" if share < 0.05 else "ferrimagnetic"


def _energy(descent: Descent, minimum: Minimum, rotation: Floats, done: Sequence[ScfValues]) -> DftEnergy:
    crystal = descent.crystal
    return DftEnergy(
        n_atoms=len(crystal),
        energy=minimum.energy,
        relaxed=crystal.moved(crystal.lattice @ rotation).to_geometry(),
        n_scf=len(done),
        core_seconds=sum(each.core_seconds for each in done),
        settings=descent.task,
        magnetic_state=_magnetic_state(minimum.last),
        moment=minimum.last.moment,
        absolute_moment=minimum.last.absolute_moment,
    )


def _guided(crystal: Frame, guide: Floats, settings: DftSettings, done: Sequence[ScfValues]) -> Guided[DftEnergy]:
    cell, rotation = primitive(crystal)
    descent = yield from begin(cell, guide, settings)
    if settings.goal == "energy":
        minimum = yield from descend(
            descent, lambda _, gain: gain < _LAST_GAIN * len(descent.crystal), settings.most_steps
        )
        return _energy(descent, minimum, rotation, done)
    minimum, tensor = yield from elastic_tensor(descent, settings, settings.goal == "tensor")
    if descent.task.spins:  # An order can lower the symmetry, and a real crystal has domains of each orientation.
        turns = find_symmetry(cell.lattice, cell.fractional, cell.numbers, 0.01).rotations
        tensor = np.mean([rotated(tensor, turn) for turn in turns], axis=0)
    return DftTensor.of(
        _energy(descent, minimum, rotation, done),
        moduli(tensor),
        elastic_tensor=rotated(tensor, rotation.T).tolist(),
        elastic_tensor_ieee=in_ieee_frame(tensor, cell if descent.task.spins else descent.crystal).tolist(),
    )


def advance(
    crystal: Frame, guide: Floats, settings: DftSettings, done: Sequence[ScfValues]
) -> Request | DftEnergy | Failure:
    """What to compute next, or the outcome.

    Args:
        crystal: As the MLIP relaxed it, in any cell. The outcome is in its frame.
        guide: The MLIP's Hessian for its primitive cell, in the units of `coordinates`.
        settings: With the goal.
        done: The results of all earlier requests, in their order.
    """
    routine, used = _guided(crystal, guide, settings, done), 0
    try:
        cells, task = next(routine)
        while used < len(done):
            results, used = list(done[used : used + len(cells)]), used + len(cells)
            cells, task = routine.send(results)
    except StopIteration as stop:
        return stop.value
    except CaseError as error:
        return Failure(reason=str(error))
    return Request(cells, task)
