"""Apply a calibration of format 1, which is linear in the prediction and the composition."""

from collections.abc import Sequence

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.leverage import error_scale, quadratic_form
from aiida_lupine.records.calibration import SIZE_FEATURES, Calibrated, LinearCalibration, PredictedCrystal

_SOFT = 5.0  # GPa
_TYPICAL = (3.8, 3.1, 2.9)  # The compressed K and G and the logarithm of the volume, to centre them.


def apply_linear(
    calibration: LinearCalibration, crystals: Sequence[PredictedCrystal]
) -> tuple[list[Calibrated], Floats]:
    """The corrected moduli and the leverages."""
    compressed = np.arcsinh(np.array([[each.k_vrh, each.g_vrh] for each in crystals]) / _SOFT)
    fractions = np.array([[each.composition.get(name, 0.0) for name in calibration.elements] for each in crystals])
    sizes = np.column_stack([compressed, np.log([each.volume for each in crystals])]) - _TYPICAL
    features = np.column_stack([np.ones(len(crystals)), sizes, fractions, 1 - fractions.sum(axis=1)])
    leverage = quadratic_form(features, np.array(calibration.covariance))
    scatter = [error_scale(features[:, 1:SIZE_FEATURES], weights) for weights in np.array(calibration.error_weights)]
    widths = np.transpose(scatter) * np.sqrt(1 + leverage)[:, None] * calibration.ninety_percent
    places = (compressed + features @ calibration.coefficients)[:, :, None] + widths[:, :, None] * np.array([0, -1, 1])
    values = (_SOFT * np.sinh(places)).clip(min=0).tolist()
    return [Calibrated(k_vrh=k[0], g_vrh=g[0], k_interval90=k[1:], g_interval90=g[1:]) for k, g in values], leverage
