"""The correction of a model's bulk and shear moduli (GPa), and how well it does."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt, model_validator

from aiida_lupine.records.base import Composition, Interval, Record
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.provenance import ResultFile
from aiida_lupine.records.tasks import ElasticTask

SIZE_FEATURES = 4
"""A constant, K, G and the volume. The elements' fractions follow them."""


class BulkAndShear(Record):
    k_vrh: float
    g_vrh: float


class PredictedCrystal(BulkAndShear):
    """All that the correction uses of a case's result."""

    stable: bool
    volume: float
    """A^3 per atom, relaxed."""
    composition: Composition


class Protocol(ElasticTask):
    algorithm_version: int = 1
    """The task's revision when the calibration was made."""


class Predictor(Record):
    """The weights and the protocol that a calibration holds for."""

    model: str
    model_sha256: str | None
    protocol: Protocol


class CrystalPredictions(Record):
    identity: Predictor
    crystals: dict[str, PredictedCrystal]
    failures: dict[str, str]


class ReferenceCrystal(BulkAndShear):
    name: str
    formula: str


class Fold(Record):
    """Some of the reference values, by the crystal's label."""

    crystals: dict[str, ReferenceCrystal]


class LinearCorrection(Record):
    """Columns are the moduli that are corrected together."""

    operator: str
    candidate_errors: dict[str, float]
    """Each candidate operator's cross-validated MAE, summed over the moduli."""
    coefficients: list[list[float]]
    covariance: list[list[float]]
    error_weights: list[list[float]]
    """Per modulus, how its error varies with the first few features after the constant."""
    one_sigma: list[float]
    ninety_percent: list[float]
    """Per modulus, the factors on the leverage sigma that covered 68% and 90% of the held-out residuals."""
    leverage_limit: float
    """98% of held-out materials were below it."""


class Calibration(LinearCorrection, Predictor):
    """Plain numbers, so that it can be stored and shared as JSON."""

    format: Literal[1] = 1
    elements: list[str]
    rare_elements: list[str]
    n_crystals: int

    @model_validator(mode="after")
    def _check_shapes(self) -> "Calibration":
        size = SIZE_FEATURES + len(self.elements) + 1
        shapes = {"coefficients": (size, 2), "covariance": (size, size), "error_weights": (2, SIZE_FEATURES)}
        for name, shape in (shapes | {"one_sigma": (2,), "ninety_percent": (2,)}).items():
            if np.shape(getattr(self, name)) != shape:
                raise ValueError(f"`{name}` must have the shape {shape}")
        return self


class Calibrated(BulkAndShear):
    k_interval90: Interval
    g_interval90: Interval


class Assessment(Record):
    """What a calibration says of one crystal."""

    calibrated: Calibrated | None = None
    """Null for an unstable tensor, which has no moduli to correct."""
    leverage: NonNegativeFloat | None = None
    """How far the crystal is from the reference set."""
    uncertain: bool | None = None
    """It is so far, or so unstable, that the intervals are not expected to hold."""


class ValidationRow(Record):
    name: str
    formula: str
    fold: str
    raw: BulkAndShear
    reference: BulkAndShear
    calibrated: Calibrated
    leverage: NonNegativeFloat
    uncertain: bool
    volume: float | None = None
    """A^3 per atom, relaxed. With it, the rows hold all that the final fit saw."""


class Accuracy(Record):
    mae_raw: float
    mae_calibrated: float
    coverage90: float
    """The share of reference values inside their 90% interval."""
    median_width90: float


class Accuracies(Record):
    k_vrh: Accuracy
    g_vrh: Accuracy


class Validation(Record):
    """Each crystal as predicted by a fit that saw no crystal of its chemical system."""

    n_scored: int
    n_unstable: int
    n_uncertain: int
    accuracy: Accuracies
    mae_reduction: float
    """Of the summed MAE of K and G, as a share of the raw one."""
    operators: dict[str, str]
    """The operator that each fold's fit chose."""
    rows: list[ValidationRow]


class FailedCrystal(Record):
    name: str
    formula: str
    reason: str


class CalibrationFile(ResultFile):
    """A correction of K and G (GPa) with its cross-validation."""

    schema_version: Literal["lupine.calibration.v1"] = "lupine.calibration.v1"
    model: ModelIdentity
    n_reference: PositiveInt
    failed_crystals: list[FailedCrystal]
    validation: Validation
    calibration: Calibration
