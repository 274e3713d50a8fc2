"""Between ASE calculators and the batched interface, in both directions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes
from ase.stress import full_3x3_to_voigt_6_stress

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Evaluation, Potential

# No universal potential looks further for its first neighbours.
_USUAL_CUTOFF = 6.0


class CalculatorPotential(Potential):
    """Any ASE calculator, one frame at a time."""

    path = "ase"

    def __init__(self, calculator: Any, cutoff: float | None = None, elements: Sequence[int] | None = None) -> None:
        self.calculator, self.cutoff, self.elements = calculator, float(cutoff or _USUAL_CUTOFF), elements

    def evaluate(self, frames: Sequence[Frame]) -> list[Evaluation]:
        evaluations = []
        for frame in frames:
            self.element_indices(frame.numbers)
            atoms = frame.to_atoms()
            atoms.calc = self.calculator
            stress = np.asarray(atoms.get_stress(voigt=False), dtype=float)
            evaluations.append(
                Evaluation(float(atoms.get_potential_energy()), atoms.get_forces().astype(float), stress)
            )
        return evaluations


class PotentialCalculator(Calculator):
    """A potential as an ASE calculator. `potential.path` tells how it is evaluated."""

    implemented_properties = ["energy", "free_energy", "forces", "stress"]

    def __init__(self, potential: Potential) -> None:
        super().__init__()
        self.potential = potential
        self._frame: Frame | None = None

    def calculate(self, atoms: Atoms | None = None, properties: Any = None, system_changes: Any = all_changes) -> None:
        super().calculate(atoms, properties, system_changes)
        frame = Frame.from_atoms(self._periodic(self.atoms))
        if self._frame is not None and np.array_equal(frame.numbers, self._frame.numbers):
            frame = self._frame.moved(frame.lattice, frame.fractional)
        (result,) = self.potential.evaluate([frame])
        self._frame = frame
        self.results = {"energy": result.energy, "free_energy": result.energy, "forces": result.forces}
        if self.atoms.cell.rank == 3:
            virial = full_3x3_to_voigt_6_stress(result.stress) * frame.volume
            self.results["stress"] = virial / self.atoms.get_volume()

    def _periodic(self, atoms: Atoms) -> Atoms:
        """Slabs and molecules get enough vacuum that no atom sees an image across it."""
        if atoms.pbc.all():
            return atoms
        padded = atoms.copy()
        padded.cell[~atoms.pbc] = 0
        padded.center(vacuum=self.potential.cutoff, axis=np.flatnonzero(~atoms.pbc))
        return padded
