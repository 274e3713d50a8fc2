"""From a model's name to batched energies, forces and stresses. Importing this package imports no torch."""

from os import PathLike, fspath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ase.calculators.calculator import Calculator


def load_calculator(model: str | PathLike[str], device: str = "cpu") -> "Calculator":
    """An ASE calculator (eV, A, stress in eV/A^3) for a model, on the fastest right path.

    Args:
        model: A name, a weights file, a folder or `offline`.
        device: `cpu` or `cuda`.
    """
    from aiida_lupine.potentials.ase_bridge import PotentialCalculator
    from aiida_lupine.potentials.loading import load_potential
    from aiida_lupine.potentials.names import resolve_model

    return PotentialCalculator(load_potential(resolve_model(fspath(model)), device))
