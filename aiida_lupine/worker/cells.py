"""The tasks that give energies: of one structure, or of many decorations of one cell."""

from typing import NamedTuple

import numpy as np

from aiida_lupine.alloys.lattices import departure
from aiida_lupine.arrays import Floats
from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Potential
from aiida_lupine.records.cases import DecorationsValues, RelaxedDecorationsValues, RelaxValues
from aiida_lupine.records.tasks import DecorationsTask, RelaxTask
from aiida_lupine.worker.batching import Routine, together
from aiida_lupine.worker.checks import check_frame, check_relaxed, check_start
from aiida_lupine.worker.relax import relax


class _RelaxedCell(NamedTuple):
    """One entry of each array of `RelaxedDecorationsValues`."""

    energy: float
    relaxed_energy: float
    converged: bool
    volume: float
    distortion: float
    displacement: float
    lattice: Floats
    fractional: Floats


def relax_structure(start: Frame, task: RelaxTask, potential: Potential) -> Routine[RelaxValues]:
    check_start(start, potential)
    frame, evaluation, _ = yield from relax(start, task.fmax, task.max_steps)
    check_relaxed(frame, start, potential)
    return RelaxValues(n_atoms=len(frame), energy=evaluation.energy, relaxed=frame.to_geometry())


def decorations(frames: list[Frame], task: DecorationsTask, potential: Potential) -> Routine[DecorationsValues]:
    """Each decoration's energy as given and, if the task asks, relaxed."""
    check_frame(frames[0], potential)
    frames = [frames[0].decorated(frame.numbers) for frame in frames]
    cells = {"n_atoms": len(frames[0]), "n_cells": len(frames), "numbers": np.array([f.numbers for f in frames])}
    if task.fmax is None:
        evaluations = yield frames
        return DecorationsValues.of(**cells, energy=[evaluation.energy for evaluation in evaluations])
    relaxed = yield from together([_relax_one(frame, task.fmax, task.max_steps) for frame in frames])
    columns = dict(zip(_RelaxedCell._fields, zip(*relaxed, strict=True), strict=True))
    if not task.keep_cells:
        del columns["lattice"], columns["fractional"]
    return RelaxedDecorationsValues.of(**cells, **columns)


def _relax_one(start: Frame, fmax: float, max_steps: int) -> Routine[_RelaxedCell]:
    (given,) = yield [start]
    try:
        frame, evaluation, _ = yield from relax(start, fmax, max_steps, evaluated=given)
    except CaseError:  # The other decorations are still good.
        return _RelaxedCell(given.energy, given.energy, False, start.volume, 0.0, 0.0, start.lattice, start.fractional)
    return _RelaxedCell(
        given.energy, evaluation.energy, True, frame.volume, *departure(start, frame), frame.lattice, frame.fractional
    )
