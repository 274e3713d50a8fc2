"""The tasks that give energies: of one structure, or of many decorations of one cell."""

from typing import Any

import numpy as np

from aiida_lupine.errors import CaseError
from aiida_lupine.potentials.base import Potential
from aiida_lupine.potentials.frames import Frame
from aiida_lupine.worker.batching import Routine, together
from aiida_lupine.worker.checks import check_frame
from aiida_lupine.worker.protocol import DecorationsTask, RelaxTask
from aiida_lupine.worker.relax import relax


def describe_relaxed(frame: Frame, energy: float) -> dict[str, Any]:
    """The relaxed crystal and its energy (eV)."""
    structure = {"numbers": frame.numbers, "lattice": frame.lattice, "fractional": frame.fractional}
    return {"n_atoms": len(frame), "energy": energy, "relaxed": {key: each.tolist() for key, each in structure.items()}}


def relax_structure(start: Frame, task: RelaxTask, potential: Potential) -> Routine[dict[str, Any]]:
    check_frame(start, potential)
    relaxed = yield from relax(start, task.fmax, task.max_steps)
    check_frame(relaxed.frame, potential)
    return describe_relaxed(relaxed.frame, relaxed.evaluation.energy)


def decorations(frames: list[Frame], task: DecorationsTask, potential: Potential) -> Routine[dict[str, Any]]:
    """Under `arrays`, one entry per decoration: its energy (eV) as given and, if the task asks, relaxed."""
    check_frame(frames[0], potential)
    frames = [frames[0].decorated(frame.numbers) for frame in frames]
    arrays: dict[str, Any] = {"numbers": [frame.numbers.tolist() for frame in frames]}
    if task.fmax is None:
        arrays["energy"] = [evaluation.energy for evaluation in (yield frames)]
    else:
        outcomes = yield from together([_relax_one(frame, task.fmax, task.max_steps) for frame in frames])
        arrays |= {key: [outcome[key] for outcome in outcomes] for key in outcomes[0]}
    return {"n_atoms": len(frames[0]), "n_cells": len(frames), "arrays": arrays}


def _relax_one(start: Frame, fmax: float, max_steps: int) -> Routine[dict[str, Any]]:
    (given,) = yield [start]
    try:
        frame, evaluation, _ = yield from relax(start, fmax, max_steps, evaluated=given)
    except CaseError:  # The other decorations are still good.
        frame, evaluation = start, given
        converged = False
    else:
        converged = True
    moves = (frame.fractional - start.fractional) @ frame.lattice
    stretches = np.linalg.svd(np.linalg.solve(start.lattice, frame.lattice), compute_uv=False)
    return {
        "energy": given.energy,
        "relaxed_energy": evaluation.energy,
        "converged": converged,
        "volume": frame.volume,
        "displacement": float(np.sqrt(moves.var(axis=0).sum()) / (frame.volume / len(frame)) ** (1 / 3)),
        "distortion": float(stretches[0] / stretches[-1] - 1),
    }
