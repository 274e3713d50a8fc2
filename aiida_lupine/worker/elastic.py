"""The elastic task: relax, strain, fit."""

from typing import Any

import numpy as np
from ase.units import GPa

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.moduli import in_ieee_frame, moduli
from aiida_lupine.elasticity.strains import StrainDirection, deformation_gradient, independent_directions, unit_strain
from aiida_lupine.elasticity.symmetry import NO_SYMMETRY, find_symmetry
from aiida_lupine.elasticity.tensor import fit_tensor
from aiida_lupine.potentials.base import Potential
from aiida_lupine.potentials.frames import Frame
from aiida_lupine.worker.batching import Routine, together
from aiida_lupine.worker.cells import describe_relaxed
from aiida_lupine.worker.checks import check_frame
from aiida_lupine.worker.protocol import ElasticTask
from aiida_lupine.worker.relax import Curvature, relax


def starting_frame(frame: Frame, task: ElasticTask) -> Frame:
    if task.supercell > 1:
        frame = Frame.from_atoms(frame.to_atoms().repeat(task.supercell))
    if task.seed is not None:
        frame = frame.moved(frame.lattice * np.random.default_rng(task.seed).uniform(0.99, 1.01))
    return frame


def describe(frame: Frame, energy: float, tensor: Floats, task: ElasticTask) -> dict[str, Any]:
    """The values that every backend gives: the relaxed crystal, its energy (eV), and its tensor and moduli (GPa)."""
    values = describe_relaxed(frame, energy) | {"elastic_tensor": tensor.tolist(), **moduli(tensor)}
    if task.any_crystal:
        values["elastic_tensor_ieee"] = in_ieee_frame(tensor, frame.lattice, frame.fractional, frame.numbers).tolist()
    return values


def elastic(given: Frame, task: ElasticTask, potential: Potential) -> Routine[dict[str, Any]]:
    start = starting_frame(given, task)
    check_frame(start, potential)
    frame, at_rest, _ = yield from relax(start, task.fmax, task.max_steps)
    check_frame(frame, potential)
    symmetry = find_symmetry(frame.lattice, frame.fractional, frame.numbers, task.symprec)
    rotations = (symmetry if task.symmetry else NO_SYMMETRY).rotations

    directions = independent_directions(rotations)
    extra = [task.small_shear] if task.small_shear else []
    amounts = [
        _signed(task.shear_strains + extra if direction.is_shear else task.normal_strains, direction)
        for direction in directions
    ]
    responses = yield from together([_stresses(frame, *each, task) for each in zip(directions, amounts, strict=True)])
    samples: list[dict[str, Any]] = [
        {"direction": direction.index, "strain": amount, "stress": (stress / GPa).tolist()}
        for direction, applied, stresses in zip(directions, amounts, responses, strict=True)
        for amount, stress in zip(applied, stresses, strict=True)
    ]

    def fit(normal: list[float], shear: list[float]) -> Floats:
        used = [s for s in samples if abs(s["strain"]) in (shear if s["direction"] >= 3 else normal)]
        strains = np.array([np.zeros((3, 3)), *(s["strain"] * unit_strain(s["direction"]) for s in used)])
        return fit_tensor(strains, np.array([at_rest.stress / GPa, *(s["stress"] for s in used)]), rotations)

    tensor = fit(task.normal_strains, task.shear_strains)
    values = describe(frame, at_rest.energy, tensor, task) | {"space_group": symmetry.space_group, "samples": samples}
    if len(set(task.normal_strains)) > 1 or len(set(task.shear_strains)) > 1:
        inner, outer = (fit([end(task.normal_strains)], [end(task.shear_strains)]) for end in (min, max))
        values["nonlinearity"] = float(np.linalg.norm(outer - inner) / np.linalg.norm(tensor))
    if task.any_crystal:
        # Looser, since files round their coordinates.
        groups = [
            find_symmetry(f.lattice, f.fractional, f.numbers, 10 * task.symprec).space_group for f in (start, frame)
        ]
        values["space_group_as_given"], values["space_group"] = groups
    if extra:
        values["small_strain_tensor"] = fit(task.normal_strains, extra).tolist()
    return values


def _signed(magnitudes: list[float], direction: StrainDirection) -> list[float]:
    signs = (1, -1) if direction.both_signs else (1,)
    return [sign * magnitude for magnitude in sorted(set(magnitudes)) for sign in signs]


def _stresses(
    frame: Frame, direction: StrainDirection, amounts: list[float], task: ElasticTask
) -> Routine[list[Floats]]:
    """The stress (eV/A^3) at each amount of strain along one direction."""
    lattices = [frame.lattice @ deformation_gradient(amount * unit_strain(direction.index)).T for amount in amounts]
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
