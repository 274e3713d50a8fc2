"""The five-arm benchmark of cubic metals. Constants and errors are in GPa; rows are by arm, then by element."""

from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from aiida_lupine.arrays import Floats
from aiida_lupine.records.base import Array, Interval, Record, Vector
from aiida_lupine.records.cases import JobSummary
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.provenance import Provenance, ResultFile
from aiida_lupine.records.tasks import ElasticTask, Lattice

CONSTANTS = ("c11", "c12", "c44")


class Target(Record):
    element: str
    pbe: Vector
    """C11, C12 and C44."""
    r2scan: Vector
    lattice: Lattice
    source: str


class CubicCell(Record):
    lattice_constant: float
    """A"""
    species: list[str]
    fractional: list[Vector]


class ReferenceCompound(CubicCell):
    material_id: str
    pbe: Vector
    """C11, C12 and C44."""


class CompoundTargets(Record):
    """The reference values of compounds that one element's fit may see."""

    pbe_by_compound: dict[str, Vector]


class Cost(Record):
    runtime_seconds: NonNegativeFloat
    """With the model loaded."""
    cores: int | float = 1
    n_atoms: PositiveInt


class Prediction(Cost):
    c11: float
    c12: float
    c44: float
    lattice_constant: float | None = None
    """A"""
    c44_small_strain: float | None = None
    """From a shear of 1%."""
    shift_vector: Vector | None = None
    """The element's r2SCAN target minus its PBE target."""
    bias_vector: Vector | None = None
    alpha: float | None = None
    operator: str | None = None
    sigma: Vector | None = None
    """In the deployable arm, of C11, C12 and C44."""
    leverage: float | None = None

    @property
    def constants(self) -> Floats:
        return np.array([self.c11, self.c12, self.c44])

    @classmethod
    def with_constants(cls, constants: Floats, *parts: Record, **fields: object) -> Self:
        return cls.of(*parts, **dict(zip(CONSTANTS, constants.tolist(), strict=True)), **fields)

    def error(self, target: list[float]) -> float:
        """The mean absolute error of the three constants."""
        return float(np.abs(self.constants - target).mean())


class FailedCase(Record):
    element: str
    model: str
    case: str
    reason: str


class Member(ModelIdentity):
    rows: dict[str, Prediction]


class ArmRows(Record):
    rows: dict[str, dict[str, Prediction]]


class Predictions(ArmRows):
    """The single model's two arms, and each model's conventional cells."""

    model: str
    members: list[Member]
    failures: list[FailedCase]
    failed_models: dict[str, str] = {}
    """Why each model that gave nothing is not among the members."""


class Alias(Record):
    name: str
    same_as: str


class Ensemble(Record):
    models: list[str]
    aliases: list[Alias]
    rows: dict[str, Prediction]


class DeployedCorrection(Record):
    operator: str
    constants: Vector
    sigma: Vector
    leverage: float


class OperatorFit(Record):
    held_out: str
    fitted_on: list[str]
    bias_vector: Vector
    alpha: float
    alpha_supercell: float
    deployable: DeployedCorrection


class _WithError(Prediction):
    mae: NonNegativeFloat
    """Of the three constants, against PBE (GPa)."""


class ScoredPrediction(_WithError):
    mae_r2scan: NonNegativeFloat
    stable: bool


class _PbeErrors(Record):
    n_cases: PositiveInt
    mae_cij_mean: NonNegativeFloat
    """Mean over elements of the MAE against PBE (GPa)."""
    mae_cij_median: NonNegativeFloat


class ArmErrors(_PbeErrors):
    mae_cij_mean_r2scan: NonNegativeFloat
    mae_cij_median_r2scan: NonNegativeFloat
    conformal_radius_gpa: float | None = None
    """In arm B, the 90% conformal quantile of the largest error per element."""
    within_one_sigma: float | None = None
    within_two_sigma: float | None = None


class ArmScores(Record):
    rows: dict[str, dict[str, ScoredPrediction]]
    arms: dict[str, ArmErrors]


class ArmIntervals(Record):
    mae_cij_ci95: Interval
    mae_cij_ci95_r2scan: Interval


class Equivalence(Record):
    """Arm A's MAE minus arm C's, paired by element."""

    mae_difference: float
    mae_difference_ci95: Interval
    largest_cij_difference: float
    margin_gpa: float
    equivalent: bool
    """The whole interval is inside the margin."""


class ArmCost(Record):
    runtime_seconds: NonNegativeFloat
    core_hours: NonNegativeFloat


class CompoundsCost(ArmCost):
    """What the deployable arm's training took. It is paid once for a model, and is in no arm's cost."""

    n_computed: int
    left_out: list[str]
    """The compounds that the model could not compute."""


class DescribedCrystals(Record):
    """How the single model sees cubic crystals. Each array has a row for each of `names`."""

    names: list[str]
    """Formulas."""
    species: list[list[str]]
    constants: Array
    descriptors: Array
    """Of the volume, and of how far from linear the stress is."""
    features: Array
    """The network's, with no columns if it shows none."""


class CompoundPredictions(CompoundsCost, DescribedCrystals):
    """The compounds, and the elements that are to be compared with them."""


class JobTimes(Record):
    n_jobs: int
    startup_seconds: float
    job_seconds: float


class Ledger(Record):
    arms: dict[str, ArmCost]
    cost_ratios: dict[str, float]
    jobs: JobTimes


class ClassErrors(Record):
    elements: list[str]
    mae_cij_mean: dict[str, float]


class Spread(Record):
    mae: list[float]
    """With each seed."""
    mae_std: float


class _ArmOrigin(Record):
    supercell: PositiveInt
    model: str | None = None
    models: list[str] | None = None


class PublishedArm(_ArmOrigin, ArmCost, _PbeErrors):
    pass


class PublishedRow(_ArmOrigin, _WithError):
    element: str
    arm: str


class PublishedBenchmark(Record):
    """What the preprint's own file holds."""

    schema_version: Literal["lupine.mlip_elastic_benchmark.v1"]
    arms: dict[str, PublishedArm]
    cost_ratios: dict[str, float]
    claims: dict[str, bool]
    per_element: list[PublishedRow]
    caveats: list[str]


class ArmSummary(PublishedArm, ArmIntervals, ArmErrors):
    uses_held_out_reference: bool
    """The prediction uses the scored element's own targets, so the arm cannot be deployed."""
    bias_method: str | None = None
    n_folds: int | None = None
    n_models: int | None = None


class BenchmarkRow(PublishedRow, ScoredPrediction):
    uuid: str
    """The node that first holds these constants."""
    fit_uuid: str | None = None
    """The leave-one-out fit behind a corrected row."""
    runtime_s: NonNegativeFloat
    """`runtime_seconds`, under the name that the preprint's file has too."""
    source_files: list[str]


class CitedJob(JobSummary):
    uuid: str


class CitedTarget(Target):
    uuid: str


class BenchmarkProvenance(Provenance):
    """With every key of the preprint's file."""

    benchmark_name: str
    imported: bool
    git_sha: None
    lupine_git_sha: None
    matpes_release: str | None
    python: str | None
    aggregation_runtime_seconds: float
    cache_warm: bool
    cache_warm_max_1x1_runtime_seconds: float
    n_cores_per_case: int | float
    jobs: list[CitedJob]


class BenchmarkFile(ResultFile):
    """The five-arm elastic benchmark, in GPa."""

    schema_version: Literal["lupine.mlip_elastic_benchmark.v1"] = "lupine.mlip_elastic_benchmark.v1"
    provenance: BenchmarkProvenance
    arms: dict[str, ArmSummary]
    cost_ratios: dict[str, float]
    jobs: JobTimes
    equivalence: Equivalence
    bonding_classes: dict[str, ClassErrors]
    repeatability: dict[str, Spread] | None
    models: list[ModelIdentity]
    aliases: list[Alias]
    protocol: ElasticTask | None
    targets: dict[str, CitedTarget]
    failed_cases: list[FailedCase]
    failed_models: dict[str, str] = {}
    """Why each model that gave nothing is not in the ensemble."""
    compounds: CompoundsCost | None = None
    """Absent where the deployable arm learnt from the other elements alone."""
    per_element: list[BenchmarkRow]
    claims: dict[str, bool]
    caveat_flags: list[str]
    caveats: list[str]
