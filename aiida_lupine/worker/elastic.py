"""The elastic task with a potential: relax, and evaluate the strains that the science plans and then fits."""

import numpy as np
from ase.units import GPa

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.fit import fit_elastic
from aiida_lupine.elasticity.plan import StrainPlan, plan_strains
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Potential
from aiida_lupine.records.cases import ElasticValues, StressSample
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.worker.batching import Routine, together
from aiida_lupine.worker.checks import check_relaxed, check_start
from aiida_lupine.worker.relax import Curvature, relax
from aiida_lupine.worker.saddle import with_saddle


def starting_frame(frame: Frame, task: ElasticTask) -> Frame:
    if task.supercell > 1:
        frame = Frame.from_atoms(frame.to_atoms().repeat(task.supercell))
    if task.seed is not None:
        frame = frame.moved(frame.lattice * np.random.default_rng(task.seed).uniform(0.99, 1.01))
    return frame


def elastic(given: Frame, task: ElasticTask, potential: Potential) -> Routine[ElasticValues]:
    start = starting_frame(given, task)
    check_start(start, potential)
    frame, at_rest, _ = yield from relax(start, task.fmax, task.max_steps)
    check_relaxed(frame, start, potential)
    plan = plan_strains(frame, task)
    responses = yield from together([_stresses(plan, direction, task) for direction in plan.amounts])
    samples = [
        StressSample(direction=direction, strain=amount, stress=(stress / GPa).tolist())
        for (direction, amounts), stresses in zip(plan.amounts.items(), responses, strict=True)
        for amount, stress in zip(amounts, stresses, strict=True)
    ]
    values = fit_elastic(plan, samples, at_rest.stress / GPa, at_rest.energy, start, task)
    if (task.any_crystal or task.features) and at_rest.features is not None:
        values = ElasticValues.of(values, features=[float(f"{each:.5g}") for each in at_rest.features])
    return (yield from with_saddle(values, frame, at_rest.forces, task))


def _stresses(plan: StrainPlan, direction: int, task: ElasticTask) -> Routine[list[Floats]]:
    """The stress (eV/A^3) at each amount of strain along one direction."""
    frame, amounts = plan.crystal, plan.amounts[direction]
    lattices = [plan.strained_lattice(direction, amount) for amount in amounts]
    if not task.relax_ions:
        evaluations = yield [frame.moved(lattice) for lattice in lattices]
        return [evaluation.stress for evaluation in evaluations]
    # The ions move nearly linearly with strain, so the first relaxation gives the others their start and curvature.
    curvature = Curvature()
    first = yield from relax(frame.moved(lattices[0]), task.fmax, task.max_steps, cell=False, curvature=curvature)
    slope = (first.frame.fractional - frame.fractional) / amounts[0]
    starts = [frame.moved(lattice, frame.fractional + a * slope) for lattice, a in zip(lattices, amounts, strict=True)]
    others = yield from together(
        [relax(start, task.fmax, task.max_steps, cell=False, curvature=Curvature(curvature)) for start in starts[1:]]
    )
    return [relaxed.evaluation.stress for relaxed in (first, *others)]
