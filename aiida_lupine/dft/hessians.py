"""A Hessian that starts as the MLIP's, and learns from DFT's gradients."""

import numpy as np
from scipy.linalg import block_diag

from aiida_lupine.arrays import Floats

_SOFTEST = 0.03  # eV/A^2, which is about 2 GPa
_USUAL_BOND = 10.0  # eV/A^2


def positive(hessian: Floats) -> Floats:
    """With every mode stable, so that a Newton step goes downhill even where the MLIP sees a saddle."""
    curvatures, modes = np.linalg.eigh((hessian + hessian.T) / 2)
    return modes * np.maximum(np.abs(curvatures), _SOFTEST) @ modes.T


def symmetric(hessian: Floats, operations: Floats) -> Floats:
    return (operations @ hessian @ operations.swapaxes(1, 2)).mean(axis=0)


def doubled(hessian: Floats) -> Floats:
    """For a cell that holds the atoms twice. One cell says nothing of moves that are opposite in the two."""
    ions = np.eye(len(hessian) - 6)
    to_one_cell = block_diag(np.eye(6) / np.cbrt(2), np.hstack([ions, ions]) / 2)
    opposite = np.hstack([np.zeros((len(ions), 6)), ions, -ions]) / np.sqrt(2)
    return 2 * to_one_cell.T @ hessian @ to_one_cell + _USUAL_BOND * opposite.T @ opposite


def learnt(hessian: Floats, steps: Floats, responses: Floats) -> Floats:
    """The block BFGS update, after which the columns of `steps` change the gradient by those of `responses`."""
    expected, measured = hessian @ steps, steps.T @ responses
    forgotten = expected @ np.linalg.solve(steps.T @ expected, expected.T)
    return hessian - forgotten + responses @ np.linalg.solve((measured + measured.T) / 2, responses.T)
