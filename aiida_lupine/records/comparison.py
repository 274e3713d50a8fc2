"""Several models on the same crystals, judged by reference values. Moduli and their errors are GPa."""

from typing import Literal

from aiida_lupine.records.base import Interval, Record
from aiida_lupine.records.calibration import BulkAndShear, Calibrated, PredictedCrystal, Predictor, ReferenceCrystal
from aiida_lupine.records.crystals import Flag, Origin
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.provenance import ResultFile
from aiida_lupine.records.tasks import ElasticTask

Basis = Literal["given", "alike"]
"""The user's reference values, or the shipped ones that are most like the user's crystals."""

FINAL = "final"
"""Beside the folds' names, that of the correction which is applied to the user's crystals."""


class ModelCase(PredictedCrystal):
    key: str
    flags: list[Flag]
    core_seconds: float


class Answers(Record):
    """By the crystal's label."""

    cases: dict[str, ModelCase]
    failures: dict[str, str]


class ModelRun(Record):
    """All that one model gave. No reference value went into it."""

    model: ModelIdentity
    predictor: Predictor | None
    """Null if every case failed."""
    crystals: Answers
    references: Answers


class ModelResult(Record):
    """One model on one crystal. `k_vrh` and `g_vrh` are raw."""

    status: Literal["ok", "unstable", "failed"]
    reason: str | None = None
    k_vrh: float | None = None
    g_vrh: float | None = None
    flags: list[Flag] = []
    calibrated: Calibrated | None = None
    uncertain: bool | None = None
    core_seconds: float | None = None

    @property
    def raw(self) -> BulkAndShear | None:
        """Null without a stable tensor."""
        return BulkAndShear.of(self) if self.status == "ok" else None

    @property
    def best(self) -> BulkAndShear | None:
        return self.calibrated or self.raw


class Consensus(BulkAndShear):
    k_interval90: Interval | None
    g_interval90: Interval | None
    """That of the shear modulus. Both are null with fewer than two reference crystals."""
    k_weights: dict[str, float]
    g_weights: dict[str, float]
    """The same for the shear modulus."""


class ComparedCrystal(Origin):
    models: dict[str, ModelResult]
    consensus: Consensus | None = None
    """Null if no model gave a stable tensor."""
    disagreement: BulkAndShear | None = None
    """The highest minus the lowest of the models' raw values. It takes two stable tensors."""
    has_reference: bool
    """The same structure is among the reference crystals."""


class JudgedCrystal(Record):
    """A reference crystal, as predicted by corrections and weights that were fitted without its fold."""

    name: str
    formula: str
    fold: str
    reference: BulkAndShear
    models: dict[str, ModelResult]
    consensus: Consensus | None = None

    @classmethod
    def from_reference(cls, crystal: ReferenceCrystal, fold: str, models: dict[str, ModelResult]) -> "JudgedCrystal":
        return cls.of(crystal, fold=fold, reference=BulkAndShear.of(crystal), models=models)


class Errors(Record):
    """Mean absolute errors, with 95% bootstrap intervals. Null where there are too few crystals for them."""

    k_mae: float | None = None
    g_mae: float | None = None
    """Of the shear modulus (GPa). Both are corrected where the model has a correction."""
    k_mae_interval95: Interval | None = None
    g_mae_interval95: Interval | None = None
    k_mae_raw: float | None = None
    g_mae_raw: float | None = None
    k_mae_raw_interval95: Interval | None = None
    g_mae_raw_interval95: Interval | None = None


class CorrectedModel(ModelIdentity):
    correction: Literal["calibration", "reference crystals", "none"]
    """The model's shipped or stored calibration, or a fit to this comparison's reference crystals."""
    n_training: int


class ModelScore(Errors, CorrectedModel):
    n_failed: int
    n_unstable: int
    """Those that it found unstable. The errors include a charge for both kinds."""
    n_unanswered: int
    """The user's crystals for which it gave no stable tensor."""
    core_seconds_per_crystal: float | None
    """The mean over the crystals that all working models computed."""


class PairedTest(Record):
    first: str
    second: str
    difference: float
    """The first's error minus the second's, as the mean of K and G."""
    difference_interval95: Interval
    p_value: float
    """By a t-test over chemical systems, with Holm's adjustment for the number of pairs."""


class ChemistryScore(Record):
    chemistry: str
    n_crystals: int
    models: dict[str, Errors]


class ConsensusScore(Record):
    n_crystals: int
    k_mae: float
    g_mae: float
    k_coverage90: float | None
    g_coverage90: float | None


class Suggestion(Record):
    source: str
    formula: str | None
    reason: str


class Comparison(Record):
    recommended: str
    """The best guess, also where there is no clear winner."""
    verdict: Literal["clear", "no clear winner", "cannot tell"]
    recommendation: str
    basis: Basis
    n_scored: int
    """The reference crystals for which some model gave a stable tensor. Every model is scored on all of them."""
    models: list[ModelScore]
    paired_tests: list[PairedTest]
    by_chemistry: list[ChemistryScore]
    consensus: ConsensusScore | None
    worth_dft: list[Suggestion]
    structures: list[ComparedCrystal]
    references: list[JudgedCrystal]


class ComparisonFile(Comparison, ResultFile):
    """Which model to trust for some crystals, and how far (GPa)."""

    schema_version: Literal["lupine.comparison.v1"] = "lupine.comparison.v1"
    protocol: ElasticTask
