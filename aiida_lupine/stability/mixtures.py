"""The solutions and compounds that are in equilibrium at a composition."""

import numpy as np

from aiida_lupine.alloys.simplex import lowest_mixtures
from aiida_lupine.arrays import Floats
from aiida_lupine.stability.tangent import PHASES, Landscape, lowest_points

_SAME_PHASE = 0.04  # Points of one solution that lie closer than this, in atomic fraction, are one phase.


def equilibrium(land: Landscape, step: int, x: Floats) -> list[tuple[int, Floats, float]]:
    """Each phase, its composition and its share. A phase is a solution's index, or `PHASES` plus a compound's.

    The lowest point of each solution below the mixture's plane joins the candidates, until there is none.
    """
    phases = np.concatenate([land.gaps[step].argmin(axis=0), PHASES + np.arange(len(land.compound_fractions))])
    points = np.vstack([np.eye(len(x)), land.compound_fractions])
    energies = np.concatenate([land.gaps[step].min(axis=0), land.compound_energies[step]])
    for _ in range(40):
        (basis,), (shares,) = lowest_mixtures(points, energies, x[None])
        plane = np.linalg.solve(points[basis], energies[basis])
        heights, found = lowest_points(land, step, plane)
        if not len(below := np.flatnonzero(heights < -0.01)):
            break
        phases, points = np.concatenate([phases, below // len(x)]), np.concatenate([points, found[below]])
        energies = np.concatenate([energies, heights[below] + found[below] @ plane])
    merged: list[tuple[int, Floats, float]] = []
    for index, share in zip(basis, shares, strict=True):
        for place, (phase, point, total) in enumerate(merged):
            if phase == phases[index] and np.abs(point - points[index]).max() < _SAME_PHASE:
                merged[place] = phase, (total * point + share * points[index]) / (total + share), total + share
                break
        else:
            merged += [(int(phases[index]), points[index], float(share))] if share > 1e-9 else []
    return merged
