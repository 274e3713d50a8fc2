"""DFT's elastic tensor from a few combined strains, with the ions placed by the MLIP.

The strains give the stiffness with the ions so placed, and the forces that are left on them. Relaxing those lowers
the tensor, in second order. The MLIP's force constants say by how much, and where that matters DFT measures them.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from ase.units import GPa

from aiida_lupine.arrays import Floats
from aiida_lupine.dft import coordinates, hessians
from aiida_lupine.dft.coordinates import MANDEL
from aiida_lupine.dft.relaxing import Descent, Guided, Minimum, descend, gradient_of
from aiida_lupine.errors import CaseError
from aiida_lupine.records.dft import DftSettings, ScfValues

# A strain, and a move (A). A strain of 0.001 in each direction changes the constants by about 1.5%.
_LAST_STEP = (0.002, 0.005)
_OFF_CENTRE = (0.0012, 0.006)
_MOST_CENTRES = 3
_MOST_ION_ROUNDS = 8
_LEAST_NOVELTY = 0.1  # A direction that the images barely span would amplify the noise.
_MOMENT_JUMP = 0.15  # Bohr magnetons per atom


def combined_strains(operations: Floats) -> Floats:
    """As rows, the fewest strains whose images span all six: one for a cubic crystal, and two for a hexagonal one.

    Each is a stretch, a shear or both. Of equally telling ones the most symmetric is taken, since it costs least.
    """
    turns, singles = operations[:, :6, :6], np.diag(MANDEL)
    candidates = [*singles, *(normal + shear for normal, shear in product(singles[:3], singles[3:]))]
    chosen: list[Floats] = []

    def rank(strains: list[Floats]) -> int:
        images = np.vstack([np.zeros(6), *(turns @ strain for strain in strains)])
        return int(np.linalg.matrix_rank(images / np.sqrt(len(turns)), tol=0.2))

    def merit(strain: Floats) -> tuple[int, int]:
        return rank([*chosen, strain]), int(np.isclose(turns @ strain, strain, atol=1e-3).all(axis=1).sum())

    while rank(chosen) < 6:
        chosen.append(max(candidates, key=merit))
    return np.array(chosen)


@dataclass
class _Response:
    """What DFT gave at plus and minus each of the `steps`."""

    steps: Floats
    ahead: Floats
    behind: Floats
    """The gradients, as rows."""
    stiffness: Floats
    """6x6, with the ions as placed."""
    coupling: Floats
    """The gradient on the ions that each unit strain leaves."""


def _check_magnetism(results: list[ScfValues], minimum: Minimum) -> None:
    if any(abs(each.absolute_moment - minimum.last.absolute_moment) > _MOMENT_JUMP for each in results):
        raise CaseError("DFT found another magnetic state under strain, so its stresses do not give one tensor")


def _respond(descent: Descent, minimum: Minimum, amount: float) -> Guided[_Response]:
    """It also puts what was measured into the descent's Hessian."""
    crystal, ions = descent.crystal, descent.hessian[6:, 6:]
    placing = np.vstack([np.eye(6), -np.linalg.solve(ions, descent.hessian[6:, :6])])
    steps = amount * coordinates.strain_length(crystal) * combined_strains(descent.operations) @ placing.T
    results = yield [coordinates.moved(crystal, sign * step) for sign in (1, -1) for step in steps], descent.task
    _check_magnetism(results, minimum)
    ahead, behind = np.split(np.array([gradient_of(crystal, each) for each in results]), 2)
    strains, slopes = (_images(each, descent.operations) for each in (steps, (ahead - behind) / 2))
    per_strain = np.linalg.lstsq(strains[:, :6], slopes)[0].T
    stiffness, coupling = placing.T @ per_strain, per_strain[6:]
    from_placed = np.eye(len(placing))
    from_placed[6:, :6] = -placing[6:]
    measured = from_placed.T @ np.block([[stiffness, coupling.T], [coupling, ions]]) @ from_placed
    descent.hessian = hessians.positive(measured)
    return _Response(steps, ahead, behind, (stiffness + stiffness.T) / 2, coupling)


def _images(rows: Floats, operations: Floats) -> Floats:
    return (rows @ operations.swapaxes(1, 2)).reshape(-1, rows.shape[1])


def _in_gpa(stiffness: Floats, descent: Descent) -> Floats:
    return stiffness / np.outer(MANDEL, MANDEL) / coordinates.strain_length(descent.crystal) / GPa


def _relax_ions(descent: Descent, minimum: Minimum, found: _Response, ions: Floats) -> Guided[Floats]:
    """The tensor (GPa). `ions` are the force constants that are expected."""
    crystal, stiffness, coupling = descent.crystal, found.stiffness, found.coupling
    strains, on_ions = found.steps[:, :6], descent.operations[:, 6:, 6:]
    for _ in range(_MOST_ION_ROUNDS):
        moves = -np.linalg.solve(ions, coupling)
        lowering = -coupling.T @ moves
        tensor = _in_gpa(stiffness - lowering, descent)
        # What is left to the MLIP is so small that it may be wrong by a factor of three.
        if np.abs(_in_gpa(lowering, descent)).max() < np.clip(0.02 * np.abs(tensor.diagonal()).min(), 0.1, 1.0):
            return tensor
        gains = np.einsum("ni,ij,nj->n", strains, lowering, strains)
        wanted = np.flatnonzero(gains > gains.max() / 5)
        trials = strains[wanted] @ moves.T
        steps = found.steps[wanted] + np.pad(trials, ((0, 0), (6, 0)))
        results = yield [coordinates.moved(crystal, step) for step in steps], descent.task
        _check_magnetism(results, minimum)
        changes = (np.array([gradient_of(crystal, each) for each in results]) - found.ahead[wanted])[:, 6:]
        lengths = np.linalg.norm(trials, axis=1, keepdims=True)
        mixtures, novelty, directions = np.linalg.svd(_images(trials / lengths, on_ions), full_matrices=False)
        new = novelty > _LEAST_NOVELTY * novelty[0]
        basis, responses = directions[new].T, _images(changes / lengths, on_ions).T @ mixtures[:, new] / novelty[new]
        constants = (basis.T @ responses + responses.T @ basis) / 2
        if np.linalg.eigvalsh(constants)[0] <= 0:
            raise CaseError("by DFT its ions rest on a saddle point, so it has no tensor with the ions relaxed")
        amplitudes = np.linalg.solve(constants, basis.T @ coupling)
        stiffness, coupling = stiffness - coupling.T @ basis @ amplitudes, coupling - responses @ amplitudes
        ions = hessians.learnt(ions, basis, responses)
    raise CaseError(f"the ions did not converge under strain in {_MOST_ION_ROUNDS} rounds of DFT")


def _is_within(descent: Descent, step: Floats, limits: tuple[float, float]) -> bool:
    return bool(np.less(coordinates.sizes(descent.crystal, step), limits).all())


def elastic_tensor(descent: Descent, settings: DftSettings, relax_ions: bool) -> Guided[tuple[Minimum, Floats]]:
    """Relax the crystal, and give its tensor (GPa)."""
    for _ in range(_MOST_CENTRES):
        minimum = yield from descend(
            descent, lambda step, _: _is_within(descent, step, _LAST_STEP), settings.most_steps
        )
        ions = descent.hessian[6:, 6:]
        if not relax_ions:  # Then no strain moves them.
            descent.hessian[6:, :6] = descent.hessian[:6, 6:] = 0
        found = yield from _respond(descent, minimum, settings.strain)
        # The mean of opposite strains checks the relaxation's last step, now with DFT's own stiffness.
        step = descent.newton_step((found.ahead + found.behind).mean(axis=0) / 2)
        if not _is_within(descent, step, _OFF_CENTRE):
            descent.take(step)
        elif relax_ions:
            return minimum, (yield from _relax_ions(descent, minimum, found, ions))
        else:
            return minimum, _in_gpa(found.stiffness, descent)
    raise CaseError("DFT's stresses under strain do not agree with its relaxed cell; try a finer mesh of k-points")
