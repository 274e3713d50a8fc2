"""Relax ions and cell by limited-memory BFGS."""

from collections import deque
from typing import NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Evaluation
from aiida_lupine.worker.batching import Routine
from aiida_lupine.worker.checks import check_density

_MEMORY = 60
_FIRST_COMPLIANCE = 0.08  # A^2/eV, the inverse of a typical force constant
_CELL_WEIGHT = 1.5  # A: strain * this * sqrt(atoms) is about as stiff as a displacement
_LONGEST_MOVE = 0.25  # A
_LARGEST_STRAIN = 0.04
_ENERGY_NOISE = 2e-5  # eV per atom, from single precision


class Relaxed(NamedTuple):
    frame: Frame
    evaluation: Evaluation
    steps: int


class Curvature:
    """An estimate of the inverse Hessian from recent steps. Relaxations of like structures can share one."""

    def __init__(self, start: "Curvature | None" = None) -> None:
        self.history: deque[tuple[Floats, Floats]] = deque(start.history if start else (), maxlen=_MEMORY)
        self.scale: float = start.scale if start else _FIRST_COMPLIANCE

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        product = step @ gradient_change
        if product > 1e-4 * np.linalg.norm(step) * np.linalg.norm(gradient_change):
            self.history.append((step, gradient_change))
            self.scale = float(product / (gradient_change @ gradient_change))
        else:  # Concave here: what was learnt no longer holds, and longer steps leave sooner.
            self.history.clear()
            self.scale = min(2 * max(self.scale, _FIRST_COMPLIANCE), 50.0)

    def newton_step(self, gradient: Floats) -> Floats:
        """-H g, in the compact form of Byrd, Nocedal and Schnabel (1994), which needs no loop over the history."""
        if not self.history:
            return -self.scale * gradient
        steps, changes = (np.array(column) for column in zip(*self.history, strict=True))
        upper = np.triu(steps @ changes.T)
        inner = np.linalg.solve(upper, steps @ gradient)
        plain = self.scale * (gradient - inner @ changes)
        return -(plain + np.linalg.solve(upper.T, upper.diagonal() * inner - changes @ plain) @ steps)


def _longest(rows: Floats) -> float:
    return float(np.sqrt(np.einsum("ij,ij->i", rows, rows).max()))


def relax(
    start: Frame,
    fmax: float,
    max_steps: int,
    *,
    cell: bool = True,
    curvature: Curvature | None = None,
    evaluated: Evaluation | None = None,
) -> Routine[Relaxed]:
    """Relax until no force exceeds `fmax` (eV/A) and, with `cell`, no row of the virial per atom does (eV).

    That is the criterion of ASE's FrechetCellFilter. The variables are the unstrained positions and a symmetric
    stretch, so the cell does not rotate. `evaluated` is the start's evaluation, if the caller has it.
    """
    count = len(start)
    weight = _CELL_WEIGHT * np.sqrt(count)
    to_fractional = np.linalg.inv(start.lattice)
    curvature = curvature or Curvature()

    def measure(frame: Frame, result: Evaluation, stretch: Floats) -> tuple[Floats, float]:
        virial = result.stress * frame.volume * cell
        by_stretch = np.linalg.solve(stretch, virial)
        gradient = np.vstack([-result.forces @ stretch, (by_stretch + by_stretch.T) / (2 * weight)])
        return gradient.ravel(), max(_longest(result.forces), _longest(virial) / count)

    frame, stretch = start, np.eye(3)
    result = evaluated or (yield [frame])[0]
    gradient, residual = measure(frame, result, stretch)
    trust = 1.0
    for steps in range(max_steps + 1):
        if residual < fmax:
            return Relaxed(frame, result, steps)
        if steps == max_steps:
            break
        step = curvature.newton_step(gradient)
        moves, strain = step.reshape(-1, 3)[:-3], step.reshape(-1, 3)[-3:] / weight
        factor = trust / max(1.0, _longest(moves) / _LONGEST_MOVE, np.abs(strain).max() / _LARGEST_STRAIN)
        trial_stretch = stretch + factor * strain
        trial = frame.moved(start.lattice @ trial_stretch, frame.fractional + factor * moves @ to_fractional)
        check_density(trial)
        (trial_result,) = yield [trial]
        trial_gradient, trial_residual = measure(trial, trial_result, trial_stretch)
        curvature.learn(factor * step, trial_gradient - gradient)
        if trial_result.energy > result.energy + _ENERGY_NOISE * count and trust > 0.01:
            trust /= 2
            continue
        trust = min(1.0, 2 * trust)
        frame, stretch, result, gradient, residual = trial, trial_stretch, trial_result, trial_gradient, trial_residual
    raise CaseError(
        f"the relaxation did not converge in {max_steps} steps: {residual:.2g} eV/A is left, above fmax = {fmax:g}"
    )
