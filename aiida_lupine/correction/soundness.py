"""Whether a calibration's numbers are those that its own crystals give. Each check yields the faults that it finds."""

from collections.abc import Iterator, Sequence

import numpy as np
from ase.formula import Formula

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.calibration import assess, calibrate, moduli_of
from aiida_lupine.correction.kernels import KERNELS
from aiida_lupine.elasticity.metals import atomic_volume
from aiida_lupine.records.calibration import (
    INTERVALS,
    AnyCalibration,
    Calibrated,
    Calibration,
    CalibrationFile,
    LinearCalibration,
    PredictedCrystal,
    Predictor,
    TrainingSet,
    Validation,
    ValidationRow,
)

# Wide, since the volumes are guessed. Errors are on the logarithmic scale.
_ERROR_MARGIN, _LEAST_COVERAGE = 0.15, 0.5


def interval_faults(name: str, found: Calibrated) -> Iterator[str]:
    for quantity, interval in INTERVALS.items():
        value, (low, high) = getattr(found, quantity), getattr(found, interval) or (None, None)
        if low is not None and not low <= value <= high:
            yield f"the calibrated {quantity} of {name}, {value:.4g}, is outside its interval, {low:.4g} to {high:.4g}"


def factor_faults(calibration: AnyCalibration) -> Iterator[str]:
    if isinstance(calibration, LinearCalibration) and not all(
        0 < one <= ninety for one, ninety in zip(calibration.one_sigma, calibration.ninety_percent, strict=True)
    ):
        yield "its intervals are turned round: `one_sigma` must be above zero, and `ninety_percent` above that"


def _crystal(row: ValidationRow) -> PredictedCrystal:
    counts = Formula(row.formula).count()
    composition = {element: count / sum(counts.values()) for element, count in counts.items()}
    volume = sum(share * atomic_volume(element) for element, share in composition.items())
    return PredictedCrystal.of(row.raw, stable=True, volume=volume, composition=composition)


def _compressed(found: Sequence[Calibrated | None]) -> Floats:
    """The values, and the two ends of their intervals, each by crystal and modulus."""
    listed = [[[c.k_vrh, *c.k_interval90], [c.g_vrh, *c.g_interval90]] for c in found if c]
    return np.moveaxis(np.log1p(listed), 2, 0)


def _numbers(calibration: Calibration) -> Floats:
    scales = calibration.scales
    fits = [[fit.noise, fit.strength, *(fit.kernel_weights[name] for name in KERNELS)] for fit in calibration.fits]
    factors = [scales.pooled, *(each for _, each in sorted(scales.by_chemistry.items()))]
    parts = (fits, factors, scales.error_weights, calibration.trust, calibration.leverage_limit)
    return np.concatenate([np.ravel(part) for part in parts])


def _is_refitted(calibration: Calibration, validation: Validation) -> bool:
    """It was fitted to the crystals of its validation, and fitting to them again gives the same."""
    rows = validation.rows
    listed = np.hstack([moduli_of([row.raw for row in rows]), moduli_of([row.reference for row in rows])])
    again = calibrate(TrainingSet.of(calibration), Predictor.of(calibration))
    return (
        np.allclose(listed, np.hstack([calibration.raw, calibration.reference]))
        and (again.elements, again.rare_elements) == (calibration.elements, calibration.rare_elements)
        and (calibration.measured, calibration.measured_on_own) == (validation.accuracy, validation.own)
        and np.allclose(_numbers(again), _numbers(calibration), rtol=1e-4, atol=1e-7)
    )


def _is_near_its_validation(calibration: LinearCalibration, rows: Sequence[ValidationRow]) -> bool:
    """With no volumes the fit cannot be repeated, but it must do about as well on its crystals as the folds' did."""
    truth = np.log1p(moduli_of([row.reference for row in rows]))
    value, low, high = _compressed([each.calibrated for each in assess(calibration, list(map(_crystal, rows)))])
    validated = _compressed([row.calibrated for row in rows])[0]
    error, validated_error = (np.median(np.abs(each - truth), axis=0) for each in (value, validated))
    coverage = ((low <= truth) & (truth <= high)).mean(axis=0)
    return (error < validated_error + _ERROR_MARGIN).all() and coverage.min() >= _LEAST_COVERAGE


def file_faults(file: CalibrationFile) -> Iterator[str]:
    calibration, rows = file.calibration, file.validation.rows
    yield from factor_faults(calibration)
    yield from (fault for row in rows for fault in interval_faults(row.name, row.calibrated))
    if file.model.sha256 not in (None, calibration.model_sha256):
        yield "its two checksums of the weights differ"
    if not (
        _is_refitted(calibration, file.validation)
        if isinstance(calibration, Calibration)
        else _is_near_its_validation(calibration, rows)
    ):
        yield "its correction is not the one that its own crystals give"
