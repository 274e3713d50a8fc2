"""The cluster expansion of the mixing energy on the shared lattice."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from ase import Atoms
from ase.data import atomic_numbers

from aiida_lupine.alloys.compositions import round_to_counts
from aiida_lupine.alloys.lattices import REFERENCE_EDGE, lattice_cell, primitive_cell, random_decorations
from aiida_lupine.alloys.polynomials import monomials, product_of_averages, smooth_terms
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.correction.leverage import LinearFit, quadratic_form, root_mean_square
from aiida_lupine.errors import InputError
from aiida_lupine.records.alloys import Corners, LabelTable, SigmaScale, System
from aiida_lupine.records.base import Array, Record

_ORDINARY_UP_TO = 3  # times the median leverage
LEAST_SPREAD = 0.01
"""meV/atom. Labels that fit exactly are still taken to have this error."""


class Expansion(Record):
    parameters: Array
    """icet's parameters, in meV/atom."""
    energy: Array
    """The random alloy's mixing energy is monomials(x) @ energy."""
    leverage: Array
    """Its leverage is m leverage m', where m = monomials(x)."""
    corner_errors: Array
    """The mixing energy that icet gives each pure element, which should be zero."""
    rank: int
    held_out_rmse: float
    corners: Corners
    relaxed_labels: bool
    n_labels: int
    n_parameters: int
    smooth: Array | None = None
    """Coefficients of smooth_terms(x). This field and those below are only for a user's labels."""
    unsupported: Array | None = None
    """m unsupported m' is the variance (meV^2) of what the labels leave open."""
    orbits_fitted: list[int] | None = None
    orbits_asked: list[int] | None = None
    unlabelled_ternaries: list[str] | None = None

    def cell_energies(self, x: Floats, vectors: Floats) -> Floats:
        """Of cells with these compositions and cluster vectors, measured as the labels were."""
        energies = vectors @ self.parameters
        return energies if self.smooth is None else energies + smooth_terms(x) @ self.smooth

    def sigma_scale(self, held_out: LabelTable) -> SigmaScale:
        """s and h0, from held-out cells of ordinary leverage. Each is compared with its own cluster vector."""
        x = held_out.compositions
        errors = self.cell_energies(x, held_out.vectors) - held_out.energies
        leverage = quadratic_form(monomials(x), self.leverage)
        is_alloy = x.max(axis=1) < 1
        ordinary = is_alloy & (leverage <= _ORDINARY_UP_TO * np.median(leverage[is_alloy]))
        spread, usual = root_mean_square(errors[ordinary]), float(np.median(leverage[ordinary]))
        if self.smooth is not None:
            # A user may have few cells to hold out. And the error of extrapolated corners is in every cell's leverage
            # but in no cell's error, so it must not be divided out: sigma is never below s sqrt(h).
            spread, usual = max(spread, self.held_out_rmse, LEAST_SPREAD), min(usual, 1.0)
        return SigmaScale(spread=spread, ordinary_leverage=usual, n_held_out=int(ordinary.sum()))


def corners_for(pin: bool, is_mixing: bool) -> Corners:
    if not is_mixing:
        return "extrapolated"
    return "pinned" if pin else "free"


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

    def decoration_vectors(self, numbers: Ints, repeats: int) -> Floats:
        """The cluster vectors of `lattice_cell`, decorated with each row of atomic numbers."""
        cell = lattice_cell(self.lattice, repeats)
        return self.vectors([Atoms(row, cell.positions, cell=cell.cell, pbc=True) for row in numbers])

    def restricted(self, parameters: Floats, own: "Clusters") -> Floats:
        """The parameters that give the same energy in a subsystem's `own`, smaller cluster space."""
        random, sites = np.random.default_rng(0), len(lattice_cell(self.lattice, 3))
        counts = round_to_counts(random.dirichlet(np.ones(len(own.elements)), 3 * len(own) + 20), sites)
        numbers = own.numbers[random_decorations(counts, random)]
        return np.linalg.lstsq(own.decoration_vectors(numbers, 3), self.decoration_vectors(numbers, 3) @ parameters)[0]

    def random_alloy(self) -> Floats:
        """B, such that monomials(x) @ B is the random alloy's cluster vector: a product of point functions."""
        orbits = self.space.as_list
        points = {o["multicomponent_vector"][0]: self.corners[:, o["index"]] for o in orbits if o["order"] == 1}
        factors = [[points[kind] for kind in o["multicomponent_vector"]] if o["order"] else [] for o in orbits]
        return np.column_stack([product_of_averages(functions, len(self.elements)) for functions in factors])

    def random_mixing(self, corners: Corners) -> Floats:
        """`random_alloy`, measured from the expansion's own corners if the labels are total energies."""
        alloy, size = self.random_alloy(), len(self.elements)
        if corners != "extrapolated":
            return alloy
        return alloy - np.column_stack([product_of_averages([row], size) for row in np.eye(size)]) @ self.corners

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

    def fit(self, vectors: Floats, energies: Floats, corners: Corners, relaxed_labels: bool = False) -> Expansion:
        """Least squares on mixing energies or, for `extrapolated` corners, on total energies."""
        self.check_rank(vectors, corners)
        basis, alloy = self.basis(corners), self.random_mixing(corners)
        fit = LinearFit.of(vectors @ basis, energies)
        reduced = alloy @ basis
        return Expansion(
            parameters=basis @ fit.coefficients,
            energy=reduced @ fit.coefficients,
            leverage=reduced @ fit.covariance @ reduced.T,
            corner_errors=self.corners @ basis @ fit.coefficients * (corners != "extrapolated"),
            rank=fit.rank + len(self) - basis.shape[1],
            held_out_rmse=fit.held_out_rmse,
            corners=corners,
            relaxed_labels=relaxed_labels,
            n_labels=len(energies),
            n_parameters=len(self),
        )


_cached_clusters = functools.cache(Clusters)


def clusters_of(system: System) -> Clusters:
    return _cached_clusters(tuple(system.elements), system.lattice, tuple(system.cutoffs))
