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
    """The bulk modulus (GPa)."""
    g_vrh: float
    """The shear modulus (GPa)."""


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
    """The model's name."""
    model_sha256: str | None
    """The checksum of the weights."""
    protocol: Protocol
    """The settings of the elastic calculation."""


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
    """The kind of correction."""
    candidate_errors: dict[str, float]
    """Each candidate operator's cross-validated MAE, summed over the moduli."""
    coefficients: list[list[float]]
    """A row for each feature."""
    covariance: list[list[float]]
    """For the leverage."""
    error_weights: list[list[float]]
    """Per modulus, how its error varies with the first few features after the constant."""
    one_sigma: list[float]
    """Per modulus, the factor on the leverage sigma that covered 68% of the held-out residuals."""
    ninety_percent: list[float]
    """Per modulus, the factor that covered 90% of them."""
    leverage_limit: float
    """98% of held-out materials were below it."""


class LinearCalibration(LinearCorrection, Predictor):
    """What release 0.1.0 fitted."""

    format: Literal[1] = 1
    """The layout of this object."""
    elements: list[str]
    """The chemical symbols."""
    rare_elements: list[str]
    """Those in fewer than three reference crystals."""
    n_crystals: int
    """How many crystals it rests on."""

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
    """The model's mean absolute error (GPa for a modulus)."""
    mae_calibrated: float
    """The same after the correction."""
    coverage90: float
    """The share of reference values inside their 90% interval."""
    median_width90: float
    """Of the 90% intervals, in the same unit."""


class Accuracies(Record):
    k_vrh: Accuracy
    """Of the bulk modulus."""
    g_vrh: Accuracy
    """Of the shear modulus."""
    youngs_modulus: Accuracy | None = None
    """Of Young's modulus."""
    pugh_ratio: Accuracy | None = None
    """Of G / K."""
    poisson_ratio: Accuracy | None = None
    """Of Poisson's ratio."""


class ChemistryAccuracy(Accuracies):
    n_crystals: int
    """How many crystals it rests on."""


class TrainingSet(Record):
    """All that a fit sees. Each part has a row for each crystal, as in `PredictedCrystal`."""

    compositions: list[Composition]
    """Atomic fractions, by element."""
    scalars: Array
    """The model's predictions that the kernels compare."""
    features: Array
    """How the network sees each crystal."""
    raw: Array
    """K and G by the model (GPa)."""
    reference: Array
    """K and G by the reference method (GPa)."""


class ModulusFit(Record):
    kernel_weights: dict[str, NonNegativeFloat]
    """How much each way of being alike counts."""
    noise: PositiveFloat
    """What no kernel explains."""
    strength: Annotated[float, Field(ge=0, le=1)]
    """The share of the correction that is applied. It falls to zero if it did not help on held-out crystals."""


class IntervalScales(Record):
    """Each list has an entry for K, G, Young's modulus and the Pugh ratio."""

    error_weights: list[list[float]]
    """How the error varies with softness, the correction's size and the distance from the reference set."""
    pooled: list[NonNegativeFloat]
    """The factors on sigma for all classes of compound together."""
    by_chemistry: dict[str, list[NonNegativeFloat]]
    """The factors on sigma that covered 90% of the held-out errors."""


class Calibration(TrainingSet, Predictor):
    """A Gaussian process as plain numbers, so that it can be stored and shared as JSON."""

    format: Literal[2] = 2
    """The layout of this object."""
    operator: Literal["Gaussian process"] = "Gaussian process"
    """The kind of correction."""
    n_crystals: int
    """How many crystals it rests on."""
    elements: list[str]
    """The chemical symbols."""
    rare_elements: list[str]
    """Those in fewer than three reference crystals."""
    fits: Annotated[list[ModulusFit], Field(min_length=2, max_length=2)]
    """Of K and of G."""
    trust: Array
    """The weight of each reference value. A wild one has little."""
    scales: IntervalScales
    """What turns the process's uncertainty into intervals."""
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
    """The 90% interval of the bulk modulus (GPa)."""
    g_interval90: Interval
    """The 90% interval of the shear modulus (GPa)."""
    youngs_modulus: float | None = None
    """Young's modulus (GPa)."""
    youngs_interval90: Interval | None = None
    """The 90% interval of Young's modulus (GPa)."""
    pugh_ratio: float | None = None
    """G / K"""
    pugh_interval90: Interval | None = None
    """The 90% interval of G / K."""
    poisson_ratio: float | None = None
    """Poisson's ratio."""
    poisson_interval90: Interval | None = None
    """The 90% interval of Poisson's ratio."""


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
    """The crystal's name in the reference set."""
    formula: str
    """The chemical formula."""
    fold: str
    """The part of the reference set that it was left out with."""
    raw: BulkAndShear
    """The model's moduli."""
    reference: BulkAndShear
    """DFT's moduli."""
    calibrated: Calibrated
    """The corrected moduli, with their intervals."""
    leverage: NonNegativeFloat
    """How far it is from the data of the fit."""
    uncertain: bool
    """The intervals are not expected to hold."""
    own: bool | None = None
    """The user gave the reference value."""


class Validation(Record):
    """Each crystal as predicted by a fit that saw no crystal of its chemical system."""

    n_scored: int
    """The crystals with a stable tensor."""
    n_unstable: int
    """Those without, which are not scored."""
    n_uncertain: int
    """Those that were marked `uncertain`."""
    accuracy: Accuracies
    """Over all scored crystals."""
    mae_reduction: float
    """Of the summed MAE of K and G, as a share of the raw one."""
    operators: dict[str, str]
    """The operator that each fold's fit chose."""
    rows: list[ValidationRow]
    """One for each scored crystal."""
    by_chemistry: dict[str, ChemistryAccuracy] | None = None
    """The accuracy for each class of compound."""
    own: ChemistryAccuracy | None = None
    """On the user's crystals, if they were added to the shipped set."""


class FailedCrystal(Record):
    name: str
    """The crystal's name in the reference set."""
    formula: str
    """The chemical formula."""
    reason: str
    """Why there is no result."""


class CalibrationFile(ResultFile):
    """A correction of K and G (GPa) with its cross-validation."""

    schema_version: Literal["lupine.calibration.v1"] = "lupine.calibration.v1"
    """The kind of file, and its format."""
    model: ModelIdentity
    """Which model."""
    n_reference: PositiveInt
    """The crystals in the reference set."""
    failed_crystals: list[FailedCrystal]
    """Those that the model could not compute."""
    validation: Validation
    """How well the correction does."""
    calibration: Annotated[AnyCalibration, Field(discriminator="format")]
    """The fit that `elastic` applies."""
