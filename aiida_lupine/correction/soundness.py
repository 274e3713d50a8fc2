"""Whether a calibration's numbers are those that its own crystals give. Each check yields the faults that it finds."""

from collections.abc import Iterator, Sequence

import numpy as np
from ase.formula import Formula

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.calibration import assess, calibrate, moduli_of
from aiida_lupine.correction.deployable import compress
from aiida_lupine.elasticity.metals import atomic_volume
from aiida_lupine.records.calibration import (
    Calibrated,
    Calibration,
    CalibrationFile,
    PredictedCrystal,
    Predictor,
    ValidationRow,
)

# Wide, since the volumes are guessed. Errors are on the logarithmic scale.
_ERROR_MARGIN, _LEAST_COVERAGE = 0.15, 0.5


def interval_faults(name: str, found: Calibrated) -> Iterator[str]:
    for modulus, value, (low, high) in (("K", found.k_vrh, found.k_interval90), ("G", found.g_vrh, found.g_interval90)):
        if not low <= value <= high:
            yield f"the calibrated {modulus} of {name}, {value:.4g}, is outside its interval, {low:.4g} to {high:.4g}"


def factor_faults(calibration: Calibration) -> Iterator[str]:
    if not all(
        0 < one <= ninety for one, ninety in zip(calibration.one_sigma, calibration.ninety_percent, strict=True)
    ):
        yield "its intervals are turned round: `one_sigma` must be above zero, and `ninety_percent` above that"


def _crystal(row: ValidationRow) -> PredictedCrystal:
    counts = Formula(row.formula).count()
    composition = {element: count / sum(counts.values()) for element, count in counts.items()}
    volume = row.volume or sum(share * atomic_volume(element) for element, share in composition.items())
    return PredictedCrystal.of(row.raw, stable=True, volume=volume, composition=composition)


def _compressed(found: Sequence[Calibrated | None]) -> Floats:
    """The values, and the two ends of their intervals, each by crystal and modulus."""
    listed = [[[c.k_vrh, *c.k_interval90], [c.g_vrh, *c.g_interval90]] for c in found if c]
    return np.moveaxis(compress(np.array(listed)), 2, 0)


def _is_refitted(calibration: Calibration, rows: Sequence[ValidationRow]) -> bool:
    folds = np.unique([row.fold for row in rows], return_inverse=True)[1]
    references = moduli_of([row.reference for row in rows])
    again = calibrate(list(map(_crystal, rows)), references, folds, Predictor.of(calibration))
    numbers = ("coefficients", "covariance", "error_weights", "one_sigma", "ninety_percent", "leverage_limit")
    return (again.elements, again.rare_elements) == (calibration.elements, calibration.rare_elements) and all(
        np.allclose(getattr(again, name), getattr(calibration, name), rtol=1e-4, atol=1e-6) for name in numbers
    )


def _is_near_its_validation(calibration: Calibration, rows: Sequence[ValidationRow]) -> bool:
    """With no volumes the fit cannot be repeated, but it must do about as well on its crystals as the folds' did."""
    truth = compress(moduli_of([row.reference for row in rows]))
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
    follows = _is_refitted if all(row.volume for row in rows) else _is_near_its_validation
    if not follows(calibration, rows):
        yield "its correction is not the one that its own crystals give"
