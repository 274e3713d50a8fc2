"""Tell a minimum from a saddle point, on which symmetry can hold a relaxation."""

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.symmetry import atom_operations
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.cases import ElasticValues
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.worker.batching import Routine

_SADDLE_BELOW = -0.02  # eV/A^2; nearer to zero, a mode is flat.
_CONFIRM_BELOW = 0.2  # eV/A^2, well above the error of one-sided differences
_MOST_STEPS = 30
_MOVE = 0.002  # A: the forces are still linear, and far above the noise of single precision.
_CONFIRMING_MOVE = 0.005  # A
_LEAST_NOVELTY = 0.3  # A direction that the images barely span would amplify the noise.


def with_saddle(values: ElasticValues, crystal: Frame, forces: Floats, task: ElasticTask) -> Routine[ElasticValues]:
    """The `values` and, if the task asks, whether the relaxed `crystal`, with its `forces` (eV/A), is on a saddle."""
    if not task.any_crystal:
        return values
    curvature = yield from lowest_curvature(crystal, forces, task.symprec)
    return ElasticValues.of(values, saddle=curvature < _SADDLE_BELOW)


def lowest_curvature(crystal: Frame, forces: Floats, tolerance: float) -> Routine[float]:
    """The lowest eigenvalue (eV/A^2) of the ions' Hessian in the fixed cell, without the translations.

    Lanczos steps on differences of forces. Each also gives the response to every image of its move under the
    symmetry (found to `tolerance`, A), so a few span all modes of most crystals. Otherwise it is an upper bound.
    """
    count = len(crystal)
    if count == 1:
        return np.inf
    rotations, sources = atom_operations(crystal.lattice, crystal.fractional, crystal.numbers, tolerance)

    def images(field: Floats) -> Floats:
        return (field.reshape(count, 3)[sources] @ rotations.swapaxes(1, 2)).reshape(len(rotations), -1)

    # Orthonormal moves, and the Hessian times each. The translations come first, and cost no energy.
    basis = np.tile(np.eye(3), count) / np.sqrt(count)
    responses = np.zeros_like(basis)
    random = np.random.default_rng(0)
    response = np.zeros(3 * count)
    for _ in range(_MOST_STEPS):
        # The random part starts the search, and carries it on where the responses hold nothing new.
        move = response + 1e-3 * random.normal(size=3 * count)
        move -= basis @ move @ basis
        move /= np.linalg.norm(move)
        moved, length = _displaced(crystal, move, _MOVE)
        (evaluation,) = yield [moved]
        response = (forces - evaluation.forces).ravel() / length
        moves = images(move)
        known = moves @ basis.T
        left, novelty, directions = np.linalg.svd(moves - known @ basis, full_matrices=False)
        new = novelty > _LEAST_NOVELTY
        responses = np.vstack([responses, (left[:, new] / novelty[new]).T @ (images(response) - known @ responses)])
        basis = np.vstack([basis, directions[new]])
        if len(basis) == 3 * count:
            break
    hessian = basis[3:] @ responses[3:].T
    curvatures, modes = np.linalg.eigh((hessian + hessian.T) / 2)
    if curvatures[0] > _CONFIRM_BELOW:
        return float(curvatures[0])
    return (yield from _curvature_along(crystal, modes[:, 0] @ basis[3:]))


def _curvature_along(crystal: Frame, mode: Floats) -> Routine[float]:
    """By a central difference, which rests on no symmetry and has no cubic error."""
    (ahead, length), (behind, _) = (_displaced(crystal, sign * mode, _CONFIRMING_MOVE) for sign in (1, -1))
    first, second = yield [ahead, behind]
    return float((second.forces - first.forces).ravel() @ mode / (2 * length))


def _displaced(crystal: Frame, direction: Floats, farthest: float) -> tuple[Frame, float]:
    """The crystal moved along a unit vector until one atom has gone `farthest` (A); and that move's length."""
    moves = direction.reshape(-1, 3)
    length = farthest / float(np.linalg.norm(moves, axis=1).max())
    return crystal.moved(crystal.lattice, crystal.fractional + length * moves @ np.linalg.inv(crystal.lattice)), length
