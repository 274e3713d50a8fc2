"""Relax a crystal with DFT's gradients and the MLIP's Hessian, which takes two or three calculations."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from ase.units import GPa

from aiida_lupine.arrays import Floats
from aiida_lupine.dft import coordinates, hessians
from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.dft import ScfValues
from aiida_lupine.records.tasks import ScfTask

T = TypeVar("T")
Guided = Generator[tuple[list[Frame], ScfTask], list[ScfValues], T]
"""It yields the cells that it needs next with their task, and is sent their results."""

_LARGEST_STRAIN, _LONGEST_MOVE = 0.03, 0.15  # Of one step; A


def gradient_of(crystal: Frame, values: ScfValues) -> Floats:
    return coordinates.gradient(crystal, np.array(values.forces), np.array(values.stress) * GPa)


@dataclass
class Descent:
    """A crystal on its way to DFT's minimum."""

    crystal: Frame
    hessian: Floats
    operations: Floats
    task: ScfTask

    def newton_step(self, gradient: Floats) -> Floats:
        """It keeps the symmetry, and goes no farther than a Hessian can be trusted."""
        step = -(self.operations @ np.linalg.solve(self.hessian, gradient)).mean(axis=0)
        strain, move = coordinates.sizes(self.crystal, step)
        return step / max(1.0, strain / _LARGEST_STRAIN, move / _LONGEST_MOVE)

    def take(self, step: Floats) -> None:
        self.crystal = coordinates.moved(self.crystal, step)


@dataclass(frozen=True)
class Minimum:
    energy: float
    """eV, with what the last step is expected to gain."""
    last: ScfValues
    """Of the cell before that step."""


def descend(descent: Descent, is_last: Callable[[Floats, float], bool], most_steps: int) -> Guided[Minimum]:
    """Step until `is_last`, which gets a step and the energy (eV) that it should gain. That step is taken unchecked."""
    earlier = None
    for _ in range(most_steps):
        (values,) = yield [descent.crystal], descent.task
        gradient = gradient_of(descent.crystal, values)
        if earlier is not None:
            taken, change = earlier[0], gradient - earlier[1]
            if taken @ change > 0:
                descent.hessian = hessians.learnt(descent.hessian, taken[:, None], change[:, None])
            else:  # Concave here, so longer steps leave sooner.
                descent.hessian = hessians.learnt(descent.hessian, taken[:, None], descent.hessian @ taken[:, None] / 2)
        step = descent.newton_step(gradient)
        gain = float(-gradient @ step / 2)
        descent.take(step)
        if is_last(step, gain):
            return Minimum(values.energy - gain, values)
        earlier = step, gradient
    raise CaseError(f"the DFT relaxation did not converge in {most_steps} steps, so the model is a poor guide here")
