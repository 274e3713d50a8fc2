"""A correction that needs no reference value of the material that it corrects, with a leverage sigma.

Moduli are compared as asinh(modulus / 5 GPa): a logarithm for all but the softest, and defined at zero and below.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.correction.leverage import LinearFit, error_scale, fit_error_scale, leverage_sigma, quadratic_form
from aiida_lupine.correction.statistics import conformal_quantile
from aiida_lupine.records.benchmark import DeployedCorrection
from aiida_lupine.records.calibration import LinearCorrection

_SOFT = 5.0  # GPa
_RIDGE = 1.0
ONE_SIGMA = 0.6827


def compress(moduli: Floats) -> Floats:
    return np.arcsinh(moduli / _SOFT)


def expand(values: Floats) -> Floats:
    return _SOFT * np.sinh(values)


def _robust_fit(features: Floats, weights: Floats, offsets: Floats) -> Floats:
    """Huber regression with a ridge, so that a few wild tensors do not steer it. Features of weight 0 are left out."""
    used = np.flatnonzero(weights)
    coefficients = np.zeros((len(weights), offsets.shape[1]))
    if len(used):
        design, trust = features[:, used] * weights[used], np.ones_like(offsets.T)
        for _ in range(6):
            weighted = design.T * trust[:, None]
            solved = np.linalg.solve(weighted @ design + _RIDGE * np.eye(len(used)), weighted @ offsets.T[..., None])[
                ..., 0
            ]
            sizes = np.abs(offsets.T - solved @ design.T)
            trust = 1 / np.maximum(1, sizes / (0.8 * sizes.mean(axis=1, keepdims=True) + 1e-12))
        coefficients[used] = weights[used, None] * solved.T
    return coefficients


class Corrected(NamedTuple):
    """Rows are materials, and columns the moduli (GPa)."""

    value: Floats
    sigma: Floats
    low: Floats
    high: Floats
    """The ends of the 90% interval."""
    leverage: Floats


def fit_correction(
    features: Floats,
    predicted: Floats,
    reference: Floats,
    folds: Ints,
    candidates: Mapping[str, Floats],
    n_error_features: int = 0,
) -> LinearCorrection:
    """Choose among the candidates by cross-validation over `folds`, then fit the best to everything.

    A candidate is a weight for each feature: 0 leaves it out, and a larger one shrinks it less. Leverage is that of
    the last candidate, so that it sees every feature whichever operator wins.
    """
    offsets, richest = compress(reference) - compress(predicted), list(candidates.values())[-1]

    def covariance(rows: np.ndarray) -> Floats:
        design = features[rows] * richest
        return LinearFit.of(design, np.zeros(len(design)), _RIDGE).covariance * np.outer(richest, richest)

    held_out = {name: np.empty_like(offsets) for name in candidates}
    leverage = np.empty(len(offsets))
    for fold in np.unique(folds):
        inside = folds == fold
        leverage[inside] = quadratic_form(features[inside], covariance(~inside))
        for name, weights in candidates.items():
            held_out[name][inside] = features[inside] @ _robust_fit(features[~inside], weights, offsets[~inside])
    errors = {
        name: float(np.abs(expand(compress(predicted) + shifts) - reference).mean(axis=0).sum())
        for name, shifts in held_out.items()
    }
    best = min(errors, key=errors.__getitem__)

    residuals, by = offsets - held_out[best], features[:, 1 : 1 + n_error_features]
    error_weights = np.array([fit_error_scale(by, column / np.sqrt(1 + leverage)) for column in residuals.T])
    scores = np.abs(residuals) / _sigma(features, leverage, error_weights)
    return LinearCorrection(
        operator=best,
        candidate_errors=errors,
        coefficients=_robust_fit(features, candidates[best], offsets).tolist(),
        covariance=covariance(np.ones(len(offsets), bool)).tolist(),
        error_weights=error_weights.tolist(),
        one_sigma=[conformal_quantile(column, ONE_SIGMA) for column in scores.T],
        ninety_percent=[conformal_quantile(column, 0.9) for column in scores.T],
        leverage_limit=conformal_quantile(leverage, 0.98),
    )


def apply_correction(correction: LinearCorrection, features: Floats, predicted: Floats) -> Corrected:
    centre = compress(predicted) + features @ correction.coefficients
    leverage = quadratic_form(features, np.array(correction.covariance))
    sigma = _sigma(features, leverage, np.array(correction.error_weights))
    narrow, wide = sigma * correction.one_sigma, sigma * correction.ninety_percent
    return Corrected(
        value=expand(centre),
        sigma=(expand(centre + narrow) - expand(centre - narrow)) / 2,
        low=expand(centre - wide),
        high=expand(centre + wide),
        leverage=leverage,
    )


def _sigma(features: Floats, leverage: Floats, error_weights: Floats) -> Floats:
    """The fit's own error, which is the scatter at leverage 1, and the scatter that no fit removes."""
    scatter = np.column_stack([error_scale(features[:, 1 : len(weights)], weights) for weights in error_weights])
    return leverage_sigma(leverage[:, None], scatter, 1.0, floor=scatter)


def correct_cubic(raw: Floats, pbe: Floats, held_out: Floats) -> DeployedCorrection:
    """The benchmark's deployable arm: fit to other elements' C11, C12 and C44, then correct one element's."""

    def features(constants: Floats) -> Floats:
        return np.column_stack([np.ones(len(constants)), compress(constants) - compress(raw).mean(axis=0)])

    candidates = {"none": np.zeros(4), "scale": np.array([10.0, 0, 0, 0]), "linear": np.array([10.0, 1, 1, 1])}
    correction = fit_correction(features(raw), raw, pbe, np.arange(len(raw)), candidates)
    found = apply_correction(correction, features(held_out[None]), held_out[None])
    return DeployedCorrection(
        operator=correction.operator,
        constants=found.value[0].tolist(),
        sigma=found.sigma[0].tolist(),
        leverage=found.leverage[0],
    )
