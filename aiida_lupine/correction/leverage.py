"""Least squares with its leverage and leave-one-out errors, and the sigma that follows from leverage."""

from dataclasses import dataclass

import numpy as np

from aiida_lupine.arrays import Floats

_RANK_TOLERANCE = 1e-8
_SCALE_SHRINKAGE = 1.0


def quadratic_form(rows: Floats, matrix: Floats) -> Floats:
    """v M v' for each row v, where M is positive semidefinite."""
    return np.einsum("ij,ij->i", rows @ matrix, rows).clip(min=0)


@dataclass(frozen=True)
class LinearFit:
    coefficients: Floats
    covariance: Floats
    """(X'X + ridge)^-1, over the directions that the design reaches."""
    rank: int
    held_out_errors: Floats
    """For each sample, its target minus the prediction of a fit without it."""

    @classmethod
    def of(cls, design: Floats, targets: Floats, ridge: float = 0.0) -> "LinearFit":
        left, values, right = np.linalg.svd(design, full_matrices=False)
        rank = int((values > _RANK_TOLERANCE * values.max(initial=0)).sum())
        left, values, basis = left[:, :rank], values[:rank], right[:rank]
        inverse = 1 / (values**2 + ridge)
        coefficients = (values * inverse * (targets @ left)) @ basis
        covariance = (basis.T * inverse) @ basis
        if ridge:
            covariance += (np.eye(design.shape[1]) - basis.T @ basis) / ridge
        own_leverage = left**2 @ (values**2 * inverse)
        errors = (targets - design @ coefficients) / (1 - own_leverage).clip(min=1e-6)
        return cls(coefficients, covariance, rank, errors)

    @property
    def held_out_rmse(self) -> float:
        return root_mean_square(self.held_out_errors)

    def leverage(self, rows: Floats) -> Floats:
        """h = v (X'X)^-1 v': the variance of each prediction, in units of the residual variance."""
        return quadratic_form(rows, self.covariance)


def root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def leverage_sigma(
    leverage: Floats, spread: Floats | float, ordinary_leverage: float, floor: Floats | float = 0.0
) -> Floats:
    """sqrt(s^2 h / h0 + floor^2), where s is the `spread` measured at leverage h0, and `floor` an independent error."""
    return np.sqrt(spread**2 * leverage / ordinary_leverage + floor**2)


def fit_error_scale(features: Floats, errors: Floats) -> Floats:
    """w such that `error_scale(features, w)` is the RMS error at those features, by a gamma regression.

    A little shrinkage toward one scale for all keeps a few samples from setting it.
    """
    design = np.column_stack([np.ones(len(features)), features])
    squares = np.square(errors)
    weights = np.append(np.log(squares.mean() + 1e-12), np.zeros(features.shape[1]))
    penalty = np.diag([0.0] + [_SCALE_SHRINKAGE] * features.shape[1])
    for _ in range(200):
        excess = (squares / np.exp(design @ weights)).clip(max=30) - 1
        weights += 0.5 * np.linalg.solve(design.T @ design + penalty, design.T @ excess - penalty @ weights)
    return weights


def error_scale(features: Floats, weights: Floats) -> Floats:
    return np.exp((weights[0] + features @ weights[1:]) / 2)
