"""The second derivatives of a model's energy, which guide DFT."""

import numpy as np

from aiida_lupine.dft import coordinates
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Potential
from aiida_lupine.records.cases import HessianValues
from aiida_lupine.worker.batching import Routine
from aiida_lupine.worker.checks import check_frame

_STEP = 0.015  # A, which is a strain of about 0.5%


def hessian(crystal: Frame, potential: Potential) -> Routine[HessianValues]:
    check_frame(crystal, potential)
    rows = []
    for step in _STEP * np.eye(6 + 3 * len(crystal)):
        pair = yield [coordinates.moved(crystal, sign * step) for sign in (1, -1)]
        ahead, behind = (coordinates.gradient(crystal, each.forces, each.stress) for each in pair)
        rows.append((ahead - behind) / (2 * _STEP))
    return HessianValues.of(n_atoms=len(crystal), hessian=rows)
