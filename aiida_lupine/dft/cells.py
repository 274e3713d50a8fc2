"""The cell that DFT computes, and with which settings."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import spglib
from ase.data import chemical_symbols
from ase.geometry import minkowski_reduce

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.symmetry import symmetry_dataset
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.dft import DftSettings, ScfValues
from aiida_lupine.records.tasks import ScfTask

_TOLERANCE = 0.01  # A
_LEAST_GAP = 0.5  # eV
_ROUGH, _FINE = 1e-7, 2e-10  # Ry per atom; the differences of stresses need the second.
LEAST_MOMENT = 0.02  # Bohr magnetons per atom
_OFTEN_MAGNETIC = {*range(24, 29), *range(58, 71), *range(92, 99)}  # Cr to Ni, and the open f shells
_OPEN_D_SHELLS = {22, 23, 29, *range(41, 47), *range(73, 79)}  # Their ions can carry a moment, and their metals do not.
_OFTEN_ANTIPARALLEL = {24, 25, 26}  # Cr, Mn and Fe, even as metals
_ANIONS = {7, 8, 9, 16, 17, 34, 35, 52, 53}


class Primitive(NamedTuple):
    cell: Frame
    """Exactly symmetric, and in the standard orientation, in which a DFT code finds all of its symmetry."""
    rotation: Floats
    """It turns the vectors of the crystal as given into the cell's."""


def primitive(crystal: Frame) -> Primitive:
    symmetry = symmetry_dataset(crystal.lattice, crystal.fractional, crystal.numbers, _TOLERANCE)
    if symmetry is None:  # Two atoms share a place, which the model's job reports.
        return Primitive(crystal, np.eye(3))
    given: Any = (crystal.lattice, crystal.fractional, crystal.numbers)
    standard: Any = spglib.standardize_cell(given, to_primitive=True, symprec=_TOLERANCE)
    (lattice, fractional, numbers), rotation = standard, symmetry.std_rotation_matrix
    shortest, change = minkowski_reduce(lattice)  # A skewed cell needs a far larger grid for its density.
    return Primitive(Frame(numbers.astype(int), np.array(shortest), fractional @ np.linalg.inv(change)), rotation)


def elements_of(cell: Frame) -> list[str]:
    return sorted(chemical_symbols[number] for number in np.unique(cell.numbers))


def missing_pseudos(elements: Collection[str], settings: DftSettings) -> str | None:
    if missing := sorted(set(elements) - set(settings.cutoffs)):
        return f"the pseudopotential family has no {', '.join(missing)}; give `setup --dft` one that has"
    return None


def refusal(cell: Frame, settings: DftSettings) -> str | None:
    """Why DFT is not to be started on this primitive cell."""
    if reason := missing_pseudos(elements_of(cell), settings):
        return reason
    if len(cell) > settings.most_atoms:
        return (
            f"its primitive cell has {len(cell)} atoms, and DFT here takes at most {settings.most_atoms}; "
            "give more --dft-cores, or name a computer with --dft-code"
        )
    return None


def _mesh(cell: Frame, spacing: float) -> list[int]:
    """One that has the crystal's symmetry, or else few of its points would be equivalent."""
    heights = 1 / np.linalg.norm(np.linalg.inv(cell.lattice), axis=0)
    mesh = np.ceil((2 * np.pi / spacing / heights).round(6))
    turned = symmetry_dataset(cell.lattice, cell.fractional, cell.numbers, _TOLERANCE).rotations * mesh / mesh[:, None]
    if not np.allclose(turned, turned.round()):  # As in a body-centred tetragonal cell.
        mesh[:] = np.ceil(2 * np.pi / spacing / np.linalg.norm(cell.lattice, axis=1).min())
    return mesh.astype(int).tolist()


def first_task(cell: Frame, settings: DftSettings) -> ScfTask:
    """A cheap calculation that allows for a metal and, where the elements could need it, for spin."""
    numbers = set(cell.numbers.tolist())
    return ScfTask(
        mesh=_mesh(cell, settings.insulator_spacing),
        cutoffs=np.max([settings.cutoffs[element] for element in elements_of(cell)], axis=0).tolist(),
        smearing=settings.smearing,
        accuracy=_ROUGH,
        spin=bool(numbers & _OFTEN_MAGNETIC or (numbers & _OPEN_D_SHELLS and numbers & _ANIONS)),
    )


def may_turn_over(cell: Frame, has_moment: bool) -> np.ndarray:
    """By atom, whether its spin may oppose its neighbours'. `has_moment` is what parallel spins gave."""
    if _ANIONS.isdisjoint(cell.numbers.tolist()):
        return np.isin(cell.numbers, list(_OFTEN_ANTIPARALLEL))
    # Anions can couple any magnetic ions so. The other transition metals count only where they are alone.
    ions = np.isin(cell.numbers, list(_OFTEN_MAGNETIC))
    return has_moment & (ions if ions.any() else np.isin(cell.numbers, list(_OPEN_D_SHELLS)))


def main_task(cell: Frame, settings: DftSettings, task: ScfTask, first: ScfValues) -> ScfTask:
    """For all that follows the `first` calculation, which had that `task`. The mesh stays the same under strain."""
    spin, is_insulator = first.absolute_moment >= LEAST_MOMENT, first.gap >= _LEAST_GAP
    return ScfTask.of(
        task,
        mesh=_mesh(cell, settings.insulator_spacing if is_insulator else settings.metal_spacing),
        smearing=0.0 if is_insulator and not spin else task.smearing,
        spin=spin,
        accuracy=_ROUGH if settings.goal == "energy" else _FINE,
    )
