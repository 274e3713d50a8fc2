"""From a correction's held-out errors to 90% intervals that hold within each chemistry.

The columns are K, G, Young's modulus and the Pugh ratio G / K, each on a scale where its errors are about even.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.leverage import error_scale, fit_error_scale, root_mean_square
from aiida_lupine.correction.statistics import conformal_quantile
from aiida_lupine.records.calibration import Calibrated, IntervalScales

_SOFT = 25.0  # GPa. Above it errors count as relative, and below it as absolute.
_SOFTEST = 0.1  # GPa
_LEAST_IN_CLASS = 19  # With fewer, the largest error is all that a quantile could go by.
_LEAST_FOR_TRENDS = 200


def compress(moduli: Floats) -> Floats:
    return np.arcsinh(moduli / _SOFT)


def expand(values: Floats) -> Floats:
    return _SOFT * np.sinh(values)


def corrected_moduli(raw: Floats, shifts: Floats) -> Floats:
    """K and G (GPa). However soft a crystal is, its correction cannot take it to zero."""
    return np.maximum(expand(compress(raw) + shifts), raw / 4)


def youngs_modulus(moduli: Floats) -> Floats:
    bulk, shear = moduli.T
    return 9 * bulk * shear / (3 * bulk + shear)


def poisson_ratio(pugh_ratio: float) -> float:
    return (3 - 2 * pugh_ratio) / (6 + 2 * pugh_ratio)


def _quantities(moduli: Floats) -> Floats:
    positive = moduli.clip(min=_SOFTEST)
    pugh = np.log(positive[:, 1] / positive[:, 0])
    return np.column_stack([compress(moduli), compress(youngs_modulus(positive)), pugh])


def _propagated(moduli: Floats, sigmas: Floats) -> Floats:
    """The sigma of each quantity, from those of the compressed K and G."""
    positive = moduli.clip(min=_SOFTEST)
    relative = sigmas * np.hypot(positive, _SOFT) / positive
    young = youngs_modulus(positive)
    shear_share = 3 * positive[:, 0] / (3 * positive[:, 0] + positive[:, 1])
    of_young = np.hypot((1 - shear_share) * relative[:, 0], shear_share * relative[:, 1])
    return np.column_stack([sigmas, of_young * young / np.hypot(young, _SOFT), np.hypot(*relative.T).clip(max=1)])


def _trend_features(raw: Floats, moduli: Floats, sigmas: Floats) -> Floats:
    """Errors are larger where the crystal is soft, where the correction is large, and far from the reference set."""
    shifts = np.abs(compress(moduli) - compress(raw)).clip(max=0.5)
    return np.column_stack([compress(moduli) - 2, 5 * shifts, np.log(sigmas / 0.1)])


def _scales(raw: Floats, moduli: Floats, sigmas: Floats, error_weights: Floats) -> Floats:
    features = _trend_features(raw, moduli, sigmas)[:, : error_weights.shape[1] - 1]
    return _propagated(moduli, sigmas) * np.column_stack([error_scale(features, each) ** 2 for each in error_weights])


def interval_factor(scores: Floats) -> float:
    """Below `_LEAST_IN_CLASS` scores, Student's t may ask for more than the largest."""
    quantile = conformal_quantile(scores, 0.9)
    if len(scores) >= _LEAST_IN_CLASS:
        return quantile
    return max(quantile, float(stdtrit(len(scores) - 1, 0.95)) * root_mean_square(scores))


def fit_scales(
    raw: Floats, held_out: Floats, sigmas: Floats, reference: Floats, chemistries: Sequence[str]
) -> IntervalScales:
    """`held_out` has each crystal's K and G (GPa) as corrected without it, and `sigmas` those of their compression."""
    errors = np.abs(_quantities(reference) - _quantities(held_out))
    features = _trend_features(raw, held_out, sigmas)[:, : None if len(raw) >= _LEAST_FOR_TRENDS else 0]
    # A regression on the roots follows the mean error, which a few wild values move less than the RMS error.
    weights = np.array([fit_error_scale(features, each) for each in np.sqrt(errors / _propagated(held_out, sigmas)).T])
    scores, classes = errors / _scales(raw, held_out, sigmas, weights), np.array(chemistries)
    pooled = [interval_factor(column) for column in scores.T]
    by_chemistry = {}
    for name in sorted(set(chemistries)):
        own = scores[classes == name]
        factors = np.array([conformal_quantile(column, 0.9) for column in own.T])
        by_chemistry[name] = (factors if len(own) >= _LEAST_IN_CLASS else np.maximum(factors, pooled)).tolist()
    return IntervalScales(error_weights=weights.tolist(), pooled=pooled, by_chemistry=by_chemistry)


def with_intervals(
    scales: IntervalScales, raw: Floats, moduli: Floats, sigmas: Floats, chemistries: Sequence[str]
) -> list[Calibrated]:
    factors = np.array([scales.by_chemistry.get(name, scales.pooled) for name in chemistries])
    widths = (factors * _scales(raw, moduli, sigmas, np.array(scales.error_weights))).clip(max=5)
    places = _quantities(moduli)[:, :, None] + widths[:, :, None] * np.array([0, -1, 1])
    values = np.hstack([expand(places[:, :3]).clip(min=0), np.exp(places[:, 3:])]).tolist()
    return [
        Calibrated(
            k_vrh=bulk[0],
            g_vrh=shear[0],
            youngs_modulus=young[0],
            pugh_ratio=pugh[0],
            poisson_ratio=poisson_ratio(pugh[0]),
            k_interval90=bulk[1:],
            g_interval90=shear[1:],
            youngs_interval90=young[1:],
            pugh_interval90=pugh[1:],
            poisson_interval90=[poisson_ratio(pugh[2]), poisson_ratio(pugh[1])],
        )
        for bulk, shear, young, pugh in values
    ]
