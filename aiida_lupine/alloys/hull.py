"""The lower convex hull of competing phases. Energies are of formation, from the elements' ground states."""

import numpy as np

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.records.base import Array, Record

_PLANES_AT_ONCE = 256


class Hull(Record):
    names: list[str]
    compositions: Array
    energies: Array
    planes: Array

    @classmethod
    def below(cls, names: list[str], compositions: Floats, energies: Floats) -> "Hull":
        """The hull of these phases."""
        kept = _lowest_per_composition(compositions, energies)
        compositions, energies = compositions[kept], energies[kept]
        planes = _facet_planes(compositions, energies)
        return cls(names=[names[index] for index in kept], compositions=compositions, energies=energies, planes=planes)

    def energy(self, x: Floats) -> Floats:
        starts = range(0, len(self.planes), _PLANES_AT_ONCE)
        return np.max([(self.planes[start : start + _PLANES_AT_ONCE] @ x.T).max(axis=0) for start in starts], axis=0)

    def phases_at(self, x: Floats) -> tuple[float, dict[str, float]]:
        return lowest_mixture(self.names, self.compositions, self.energies, x)


def lowest_mixture(
    names: list[str], compositions: Floats, energies: Floats, x: Floats
) -> tuple[float, dict[str, float]]:
    """The lowest energy of any mixture of the phases at composition `x`, and the share of the atoms in each.

    Each pure element is among the phases.
    """
    from aiida_lupine.alloys.simplex import lowest_mixtures  # numba takes a while to import.

    order = np.concatenate([compositions.argmax(axis=0), np.arange(len(names))])  # The elements come first.
    (chosen,), (shares,) = lowest_mixtures(compositions[order], energies[order], np.array([x], float))
    phases = sorted(zip(order[chosen].tolist(), shares.tolist(), strict=True))
    return float(shares @ energies[order[chosen]]), {names[index]: share for index, share in phases if share > 1e-9}


def _lowest_per_composition(compositions: Floats, energies: Floats) -> Ints:
    """The phases that can be on the hull: the lowest at each composition, if it is an element or below the elements."""
    order = np.argsort(energies, kind="stable")
    _, first = np.unique(compositions[order].round(9), axis=0, return_index=True)
    lowest = np.sort(order[first])
    return lowest[(energies[lowest] < 0) | (compositions[lowest].max(axis=1) == 1)]


def _facet_planes(compositions: Floats, energies: Floats) -> Floats:
    """Each lower facet as its energies at the corners (its chemical potentials). The hull is the highest of them."""
    from scipy.spatial import ConvexHull

    size = compositions.shape[1]
    if len(compositions) == size:
        return np.zeros((1, size))
    scale = np.abs(energies).max()
    lid = np.append(np.full(size - 1, 1 / size), 1.0)  # One point above, so that the upper side has few facets.
    points = np.vstack([np.column_stack([compositions[:, 1:], energies / scale]), lid])
    equations = ConvexHull(points, qhull_options="Qx Q12").equations
    lower = equations[equations[:, -2] < -1e-9]
    slopes, intercepts = -lower[:, :-2] / lower[:, -2:-1], -lower[:, -1:] / lower[:, -2:-1]
    return np.unique((scale * (intercepts + np.pad(slopes, ((0, 0), (1, 0))))).round(6), axis=0)
