"""The cluster expansion of the mixing energy on the shared lattice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from ase import Atoms
from ase.data import atomic_numbers

from aiida_lupine.alloys.lattices import REFERENCE_EDGE, primitive_cell
from aiida_lupine.alloys.polynomials import product_of_averages
from aiida_lupine.arrays import Floats
from aiida_lupine.correction.leverage import LinearFit
from aiida_lupine.errors import InputError

Corners = Literal["pinned", "free", "extrapolated"]
"""`pinned`: the mixing energy is zero at each pure element, by constraint. `free`: it is fitted there like anywhere
else. `extrapolated`: no pure element's energy is known, so mixing is measured from the fit's own corners."""


@dataclass(frozen=True)
class Expansion:
    parameters: Floats
    """icet's parameters, in meV/atom."""
    energy: Floats
    """The random alloy's mixing energy is monomials(x) @ energy."""
    leverage: Floats
    """Its leverage is m leverage m', where m = monomials(x)."""
    corner_errors: Floats
    """The mixing energy that icet gives each pure element, which should be zero."""
    rank: int
    held_out_rmse: float


class Clusters:
    """icet's cluster space for a system. `cutoffs` are for pairs and triplets, in lattice constants."""

    def __init__(self, elements: Sequence[str], lattice: str, cutoffs: Sequence[float]) -> None:
        from icet import ClusterSpace

        self.elements, self.lattice = list(elements), lattice
        self.numbers = np.array([atomic_numbers[element] for element in elements])
        # icet takes a list as long as the cell for one entry per site, so the elements are nested.
        self.space: Any = ClusterSpace(self._pure(0), [REFERENCE_EDGE * cutoff for cutoff in cutoffs], [self.elements])
        self.corners = self.vectors([self._pure(index) for index in range(len(elements))])

    def __len__(self) -> int:
        return len(self.space)

    def _pure(self, index: int) -> Atoms:
        atoms = primitive_cell(self.lattice)
        atoms.numbers[:] = self.numbers[index]
        return atoms

    def vectors(self, cells: Sequence[Atoms]) -> Floats:
        """The cluster vectors of cells on the lattice at its reference size."""
        return np.array([self.space.get_cluster_vector(cell) for cell in cells])

    def random_alloy(self) -> Floats:
        """B, such that monomials(x) @ B is the random alloy's cluster vector: a product of point functions."""
        orbits = self.space.as_list
        points = {o["multicomponent_vector"][0]: self.corners[:, o["index"]] for o in orbits if o["order"] == 1}
        factors = [[points[kind] for kind in o["multicomponent_vector"]] if o["order"] else [] for o in orbits]
        return np.column_stack([product_of_averages(functions, len(self.elements)) for functions in factors])

    def basis(self, corners: Corners) -> Floats:
        """The parameter space that is left to fit."""
        from icet.tools import get_mixing_energy_constraints

        return (
            get_mixing_energy_constraints(self.space).constraint_vectors if corners == "pinned" else np.eye(len(self))
        )

    def check_rank(self, vectors: Floats, corners: Corners) -> None:
        basis = self.basis(corners)
        rank = LinearFit.of(vectors @ basis, np.zeros(len(vectors))).rank + len(self) - basis.shape[1]
        if rank < len(self):
            raise InputError(
                f"the training design is rank-deficient: its {len(vectors)} cells reach rank {rank} of {len(self)} "
                "parameters. Use more, larger or more varied cells, or shorter cutoffs."
            )

    def fit(self, vectors: Floats, energies: Floats, corners: Corners) -> Expansion:
        """Least squares on mixing energies or, for `extrapolated` corners, on total energies."""
        self.check_rank(vectors, corners)
        basis, alloy = self.basis(corners), self.random_alloy()
        if corners == "extrapolated":
            size = len(self.elements)
            alloy = alloy - np.column_stack([product_of_averages([row], size) for row in np.eye(size)]) @ self.corners
        fit = LinearFit.of(vectors @ basis, energies)
        reduced = alloy @ basis
        return Expansion(
            parameters=basis @ fit.coefficients,
            energy=reduced @ fit.coefficients,
            leverage=reduced @ fit.covariance @ reduced.T,
            corner_errors=self.corners @ basis @ fit.coefficients * (corners != "extrapolated"),
            rank=fit.rank + len(self) - basis.shape[1],
            held_out_rmse=fit.held_out_rmse,
        )
