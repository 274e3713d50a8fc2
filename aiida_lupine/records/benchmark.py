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
    """The chemical symbol."""
    pbe: Vector
    """C11, C12 and C44."""
    r2scan: Vector
    """The same with the r2SCAN functional (GPa)."""
    lattice: Lattice
    """The metal's structure."""
    source: str
    """Where the values came from."""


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
    """The cores that it is charged for."""
    n_atoms: PositiveInt
    """In the cell."""


class Prediction(Cost):
    c11: float
    """GPa"""
    c12: float
    """GPa"""
    c44: float
    """GPa"""
    lattice_constant: float | None = None
    """A"""
    c44_small_strain: float | None = None
    """From a shear of 1%."""
    shift_vector: Vector | None = None
    """The element's r2SCAN target minus its PBE target."""
    bias_vector: Vector | None = None
    """What arm B subtracts from C11, C12 and C44 (GPa)."""
    alpha: float | None = None
    """The factor on the shift in arm E."""
    operator: str | None = None
    """The kind of correction."""
    sigma: Vector | None = None
    """In the deployable arm, of C11, C12 and C44."""
    leverage: float | None = None
    """How far it is from the data of the fit."""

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
    """The chemical symbol."""
    model: str
    """The model's name."""
    case: str
    """Which calculation it was."""
    reason: str
    """Why there is no result."""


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
    """The name that was given."""
    same_as: str
    """The model that has the same weights."""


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
    """The same against r2SCAN (GPa)."""
    stable: bool
    """The constants meet Born's conditions."""


class _PbeErrors(Record):
    n_cases: PositiveInt
    """The elements that were scored."""
    mae_cij_mean: NonNegativeFloat
    """Mean over elements of the MAE against PBE (GPa)."""
    mae_cij_median: NonNegativeFloat
    """The median of the same (GPa)."""


class ArmErrors(_PbeErrors):
    mae_cij_mean_r2scan: NonNegativeFloat
    """Mean over elements of the MAE against r2SCAN (GPa)."""
    mae_cij_median_r2scan: NonNegativeFloat
    """The median of the same (GPa)."""
    conformal_radius_gpa: float | None = None
    """In arm B, the 90% conformal quantile of the largest error per element."""
    within_one_sigma: float | None = None
    """The share of constants whose error is within their sigma."""
    within_two_sigma: float | None = None
    """The same for twice their sigma."""


class ArmScores(Record):
    rows: dict[str, dict[str, ScoredPrediction]]
    arms: dict[str, ArmErrors]


class ArmIntervals(Record):
    mae_cij_ci95: Interval
    """The 95% bootstrap interval of the mean MAE against PBE (GPa)."""
    mae_cij_ci95_r2scan: Interval
    """The same against r2SCAN."""


class Equivalence(Record):
    """Arm A's MAE minus arm C's, paired by element."""

    mae_difference: float
    """The mean over elements (GPa)."""
    mae_difference_ci95: Interval
    """Its 95% interval."""
    largest_cij_difference: float
    """Of any one constant (GPa)."""
    margin_gpa: float
    """The difference that counts as none."""
    equivalent: bool
    """The whole interval is inside the margin."""


class ArmCost(Record):
    runtime_seconds: NonNegativeFloat
    """Summed over the cases, with the model loaded."""
    core_hours: NonNegativeFloat
    """That time, times the cores."""


class CompoundsCost(ArmCost):
    """What the deployable arm's training took. It is paid once for a model, and is in no arm's cost."""

    n_computed: int
    """The compounds that the model computed."""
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
    """How many jobs these times are summed over."""
    startup_seconds: float
    """The time until the model was loaded."""
    job_seconds: float
    """The worker's whole time."""


class Ledger(Record):
    arms: dict[str, ArmCost]
    cost_ratios: dict[str, float]
    jobs: JobTimes


class ClassErrors(Record):
    elements: list[str]
    """The chemical symbols."""
    mae_cij_mean: dict[str, float]
    """By arm, the mean MAE against PBE (GPa)."""


class Spread(Record):
    mae: list[float]
    """With each seed."""
    mae_std: float
    """Their standard deviation (GPa)."""


class _ArmOrigin(Record):
    supercell: PositiveInt
    """Conventional cells along each edge."""
    model: str | None = None
    """The single model's name."""
    models: list[str] | None = None
    """The names of the ensemble's models."""


class PublishedArm(_ArmOrigin, ArmCost, _PbeErrors):
    pass


class PublishedRow(_ArmOrigin, _WithError):
    element: str
    """The chemical symbol."""
    arm: str
    """The way of predicting."""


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
    """How its correction was fitted."""
    n_folds: int | None = None
    """The fits, each without one element."""
    n_models: int | None = None
    """In the ensemble."""


class BenchmarkRow(PublishedRow, ScoredPrediction):
    uuid: str
    """The node that first holds these constants."""
    fit_uuid: str | None = None
    """The leave-one-out fit behind a corrected row."""
    runtime_s: NonNegativeFloat
    """`runtime_seconds`, under the name that the preprint's file has too."""
    source_files: list[str]
    """Kept for the layout of the preprint's file."""


class CitedJob(JobSummary):
    uuid: str
    """Its node in the graph."""


class CitedTarget(Target):
    uuid: str
    """Its node in the graph."""


class BenchmarkProvenance(Provenance):
    """With every key of the preprint's file."""

    benchmark_name: str
    """A title."""
    imported: bool
    """The predictions came from a file."""
    git_sha: None
    """Always null."""
    lupine_git_sha: None
    """Always null."""
    matpes_release: str | None
    """Of the model, where its name has one."""
    python: str | None
    """The worker's version."""
    aggregation_runtime_seconds: float
    """The time of the analysis."""
    cache_warm: bool
    """The costs leave out loading the model."""
    cache_warm_max_1x1_runtime_seconds: float
    """The longest case in a conventional cell."""
    n_cores_per_case: int | float
    """The cores that a case is charged for."""
    jobs: list[CitedJob]
    """Those that computed the cases."""


class BenchmarkFile(ResultFile):
    """The five-arm elastic benchmark, in GPa."""

    schema_version: Literal["lupine.mlip_elastic_benchmark.v1"] = "lupine.mlip_elastic_benchmark.v1"
    """The kind of file, and its format."""
    provenance: BenchmarkProvenance
    """Which run made this file."""
    arms: dict[str, ArmSummary]
    """Each arm's errors and cost."""
    cost_ratios: dict[str, float]
    """For pairs of arms, the core-hours of the supercell or the ensemble over those of the cheaper one."""
    jobs: JobTimes
    """The jobs' times, start-up included."""
    equivalence: Equivalence
    """Whether the small cell equals the supercell."""
    bonding_classes: dict[str, ClassErrors]
    """The errors by class of metal."""
    repeatability: dict[str, Spread] | None
    """By element, how the error varies with the starting lattice."""
    models: list[ModelIdentity]
    """The first is the single model."""
    aliases: list[Alias]
    """Names that stand for the same weights as another."""
    protocol: ElasticTask | None
    """The settings of the elastic calculation."""
    targets: dict[str, CitedTarget]
    """DFT's constants, by element."""
    failed_cases: list[FailedCase]
    """The calculations that gave nothing."""
    failed_models: dict[str, str] = {}
    """Why each model that gave nothing is not in the ensemble."""
    compounds: CompoundsCost | None = None
    """Absent where the deployable arm learnt from the other elements alone."""
    per_element: list[BenchmarkRow]
    """A row for each arm and element."""
    claims: dict[str, bool]
    """Whether each of the preprint's claims, and some further ones, holds in this run."""
    caveat_flags: list[str]
    """A short name for each caveat."""
    caveats: list[str]
    """What to keep in mind when reading this result."""
