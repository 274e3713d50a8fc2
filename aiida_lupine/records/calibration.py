"""The correction of a model's bulk and shear moduli (GPa), and how well it does."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from aiida_lupine.records.base import Array, Composition, Interval, Record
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
    scalars: list[float] | None = None
    """Its compressed moduli and lowest eigenvalue, the logarithms of its volume and nonlinearity, and its energy."""
    features: list[float] | None = None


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
    own: bool | None = None
    """The user gave this value."""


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
    """Per modulus, the factor that covered 90% of them."""
    leverage_limit: float
    """98% of held-out materials were below it."""


class LinearCalibration(LinearCorrection, Predictor):
    """What release 0.1.0 fitted."""

    format: Literal[1] = 1
    elements: list[str]
    rare_elements: list[str]
    n_crystals: int

    @model_validator(mode="after")
    def _check_shapes(self) -> "LinearCalibration":
        size = SIZE_FEATURES + len(self.elements) + 1
        shapes = {"coefficients": (size, 2), "covariance": (size, size), "error_weights": (2, SIZE_FEATURES)}
        for name, shape in (shapes | {"one_sigma": (2,), "ninety_percent": (2,)}).items():
            if np.shape(getattr(self, name)) != shape:
                raise ValueError(f"`{name}` must have the shape {shape}")
        return self


class Accuracy(Record):
    mae_raw: float
    mae_calibrated: float
    coverage90: float
    """The share of reference values inside their 90% interval."""
    median_width90: float


class Accuracies(Record):
    k_vrh: Accuracy
    g_vrh: Accuracy
    youngs_modulus: Accuracy | None = None
    pugh_ratio: Accuracy | None = None
    poisson_ratio: Accuracy | None = None


class ChemistryAccuracy(Accuracies):
    n_crystals: int


class TrainingSet(Record):
    """All that a fit sees. Each part has a row for each crystal, as in `PredictedCrystal`."""

    compositions: list[Composition]
    scalars: Array
    features: Array
    raw: Array
    reference: Array
    """K and G by the reference method (GPa)."""


class ModulusFit(Record):
    kernel_weights: dict[str, NonNegativeFloat]
    noise: PositiveFloat
    strength: Annotated[float, Field(ge=0, le=1)]
    """The share of the correction that is applied. It falls to zero if it did not help on held-out crystals."""


class IntervalScales(Record):
    """Each list has an entry for K, G, Young's modulus and the Pugh ratio."""

    error_weights: list[list[float]]
    pooled: list[NonNegativeFloat]
    by_chemistry: dict[str, list[NonNegativeFloat]]
    """The factors on sigma that covered 90% of the held-out errors."""


class Calibration(TrainingSet, Predictor):
    """A Gaussian process as plain numbers, so that it can be stored and shared as JSON."""

    format: Literal[2] = 2
    operator: Literal["Gaussian process"] = "Gaussian process"
    n_crystals: int
    elements: list[str]
    rare_elements: list[str]
    fits: Annotated[list[ModulusFit], Field(min_length=2, max_length=2)]
    """Of K and of G."""
    trust: Array
    """The weight of each reference value. A wild one has little."""
    scales: IntervalScales
    leverage_limit: float
    """98% of held-out crystals were below it."""
    measured: Accuracies | None = None
    """By nested cross-validation."""
    measured_on_own: ChemistryAccuracy | None = None
    """The same on the user's crystals, if they were added to the shipped set."""

    @model_validator(mode="after")
    def _check_shapes(self) -> "Calibration":
        tables = (self.scalars, self.features, self.raw, self.reference, self.trust)
        if any(each.ndim != 2 or len(each) != self.n_crystals for each in tables):
            raise ValueError(f"each of its tables must have {self.n_crystals} rows")
        return self


AnyCalibration = Calibration | LinearCalibration


def calibration_from(content: Mapping[str, Any]) -> AnyCalibration:
    return (LinearCalibration if content.get("format", 1) == 1 else Calibration).from_dict(content)


INTERVALS = {
    "k_vrh": "k_interval90",
    "g_vrh": "g_interval90",
    "youngs_modulus": "youngs_interval90",
    "pugh_ratio": "pugh_interval90",
    "poisson_ratio": "poisson_interval90",
}


class Calibrated(BulkAndShear):
    """A calibration of format 1 gives only K and G."""

    k_interval90: Interval
    g_interval90: Interval
    youngs_modulus: float | None = None
    youngs_interval90: Interval | None = None
    pugh_ratio: float | None = None
    """G / K"""
    pugh_interval90: Interval | None = None
    poisson_ratio: float | None = None
    poisson_interval90: Interval | None = None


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
    own: bool | None = None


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
    by_chemistry: dict[str, ChemistryAccuracy] | None = None
    own: ChemistryAccuracy | None = None
    """On the user's crystals, if they were added to the shipped set."""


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
    calibration: Annotated[AnyCalibration, Field(discriminator="format")]
