"""What a random alloy gains by leaving the shared lattice: sum x_i A_i, plus terms that vanish at every corner."""

import numpy as np

from aiida_lupine.alloys.polynomials import mixing_terms, monomials
from aiida_lupine.arrays import Floats
from aiida_lupine.correction.leverage import LinearFit, error_scale, fit_error_scale
from aiida_lupine.records.base import Array, Record

FAMILIES = ("misfit", "pairs", "triples")
"""-k delta^2 alone; with x_i x_j and x_i delta^2; with the cubic terms too."""
_RELAXATIONS_PER_TERM = 4


def misfit_squared(x: Floats, lattice_constants: Floats) -> Floats:
    """delta^2, where delta is the relative spread of the elements' lattice constants, in per cent."""
    mean = x @ lattice_constants
    return 1e4 * ((x @ lattice_constants**2) / mean**2 - 1)


def _error_features(x: Floats, lattice_constants: Floats) -> Floats:
    misfit = np.sqrt(misfit_squared(x, lattice_constants).clip(min=0))
    return np.column_stack([x, 1 - (x * x).sum(axis=1), misfit / 5])


def term_count(size: int, family: str) -> int:
    return 1 if family == "misfit" else size + mixing_terms(size, family).shape[1]


class RelaxationModel(Record):
    anchors: Array
    """A_i: each element's energy on the shared lattice minus relaxed. Measured, not fitted."""
    lattice_constants: Array
    misfit: Array
    """k_i in -delta^2 sum x_i k_i."""
    mixing: Array
    """Coefficients of the monomials."""
    family: str
    held_out_rmse: float
    error_weights: Array
    """How the leave-one-out error varies with composition; empty where it is taken as one number."""
    n_relaxations: int

    def sigma(self, x: Floats) -> Floats:
        if not len(self.error_weights):
            return np.full(len(x), self.held_out_rmse)
        return error_scale(_error_features(x, self.lattice_constants), self.error_weights)

    def predict(self, x: Floats, terms: Floats | None = None) -> Floats:
        """`terms` are monomials(x), if the caller has them."""
        polynomial = (monomials(x) if terms is None else terms) @ self.mixing
        return x @ self.anchors - misfit_squared(x, self.lattice_constants) * (x @ self.misfit) + polynomial

    @classmethod
    def anchors_only(cls, anchors: Floats, lattice_constants: Floats) -> "RelaxationModel":
        """For an expansion of relaxed energies, which leaves nothing else to gain."""
        return cls(
            anchors=anchors,
            lattice_constants=lattice_constants,
            misfit=np.zeros_like(anchors),
            mixing=np.zeros(monomials(anchors[None]).shape[1]),
            family="none",
            held_out_rmse=0.0,
            error_weights=np.empty(0),
            n_relaxations=0,
        )

    @classmethod
    def fit(
        cls, x: Floats, gains: Floats, anchors: Floats, lattice_constants: Floats, richest: str
    ) -> "RelaxationModel":
        """Of the families up to `richest` that there are enough relaxations for, the best by leave-one-out."""
        size = x.shape[1]
        misfit = -misfit_squared(x, lattice_constants)[:, None]
        models: list[RelaxationModel] = []
        for family in FAMILIES[: FAMILIES.index(richest) + 1]:
            if models and len(x) < _RELAXATIONS_PER_TERM * term_count(size, family):
                break
            terms = mixing_terms(size, family)
            by_misfit = misfit if family == "misfit" else misfit * x
            fit = LinearFit.of(np.hstack([by_misfit, monomials(x) @ terms]), gains - x @ anchors)
            slopes, mixing = np.split(fit.coefficients, [by_misfit.shape[1]])
            # The error is several times larger where the lattice is soft, and one number would hide that.
            weights = (
                np.empty(0)
                if richest == "misfit"
                else fit_error_scale(_error_features(x, lattice_constants), fit.held_out_errors)
            )
            models.append(
                cls(
                    anchors=anchors,
                    lattice_constants=lattice_constants,
                    misfit=slopes * np.ones(size),
                    mixing=terms @ mixing,
                    family=family,
                    held_out_rmse=fit.held_out_rmse,
                    error_weights=weights,
                    n_relaxations=len(x),
                )
            )
        return min(models, key=lambda model: model.held_out_rmse)
