"""A Hessian that starts as the MLIP's, and learns from DFT's gradients."""

import numpy as np

from aiida_lupine.arrays import Floats

_SOFTEST = 0.03  # eV/A^2, which is about 2 GPa


def positive(hessian: Floats) -> Floats:
    """With every mode stable, so that a Newton step goes downhill even where the MLIP sees a saddle."""
    curvatures, modes = np.linalg.eigh((hessian + hessian.T) / 2)
    return modes * np.maximum(np.abs(curvatures), _SOFTEST) @ modes.T


def symmetric(hessian: Floats, operations: Floats) -> Floats:
    return (operations @ hessian @ operations.swapaxes(1, 2)).mean(axis=0)


def learnt(hessian: Floats, steps: Floats, responses: Floats) -> Floats:
    """The block BFGS update, after which the columns of `steps` change the gradient by those of `responses`."""
    expected, measured = hessian @ steps, steps.T @ responses
    forgotten = expected @ np.linalg.solve(steps.T @ expected, expected.T)
    return hessian - forgotten + responses @ np.linalg.solve((measured + measured.T) / 2, responses.T)
