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
    """Whether there is a result."""
    reason: str | None = None
    """Why there is no result."""
    k_vrh: float | None = None
    """The bulk modulus (GPa)."""
    g_vrh: float | None = None
    """The shear modulus (GPa)."""
    flags: list[Flag] = []
    """Warnings about the tensor."""
    calibrated: Calibrated | None = None
    """The corrected moduli, with their intervals."""
    uncertain: bool | None = None
    """The intervals are not expected to hold."""
    core_seconds: float | None = None
    """Its cost, as time times cores."""

    @property
    def raw(self) -> BulkAndShear | None:
        """Null without a stable tensor."""
        return BulkAndShear.of(self) if self.status == "ok" else None

    @property
    def best(self) -> BulkAndShear | None:
        return self.calibrated or self.raw


class Consensus(BulkAndShear):
    k_interval90: Interval | None
    """The 90% interval of the bulk modulus (GPa)."""
    g_interval90: Interval | None
    """That of the shear modulus. Both are null with fewer than two reference crystals."""
    k_weights: dict[str, float]
    """For the bulk modulus, by model."""
    g_weights: dict[str, float]
    """The same for the shear modulus."""


class ComparedCrystal(Origin):
    models: dict[str, ModelResult]
    """Each model's result, by its name."""
    consensus: Consensus | None = None
    """Null if no model gave a stable tensor."""
    disagreement: BulkAndShear | None = None
    """The highest minus the lowest of the models' raw values. It takes two stable tensors."""
    has_reference: bool
    """The same structure is among the reference crystals."""


class JudgedCrystal(Record):
    """A reference crystal, as predicted by corrections and weights that were fitted without its fold."""

    name: str
    """The crystal's name in the reference set."""
    formula: str
    """The chemical formula."""
    fold: str
    """The part of the reference set that it was left out with."""
    reference: BulkAndShear
    """DFT's moduli."""
    models: dict[str, ModelResult]
    """Each model's result, by its name."""
    consensus: Consensus | None = None
    """The models' weighted mean."""

    @classmethod
    def from_reference(cls, crystal: ReferenceCrystal, fold: str, models: dict[str, ModelResult]) -> "JudgedCrystal":
        return cls.of(crystal, fold=fold, reference=BulkAndShear.of(crystal), models=models)


class Errors(Record):
    """Mean absolute errors, with 95% bootstrap intervals. Null where there are too few crystals for them."""

    k_mae: float | None = None
    """Of the bulk modulus, corrected (GPa)."""
    g_mae: float | None = None
    """Of the shear modulus (GPa). Both are corrected where the model has a correction."""
    k_mae_interval95: Interval | None = None
    """Of `k_mae` (GPa)."""
    g_mae_interval95: Interval | None = None
    """Of `g_mae` (GPa)."""
    k_mae_raw: float | None = None
    """Of the bulk modulus, uncorrected (GPa)."""
    g_mae_raw: float | None = None
    """Of the shear modulus, uncorrected (GPa)."""
    k_mae_raw_interval95: Interval | None = None
    """Of `k_mae_raw` (GPa)."""
    g_mae_raw_interval95: Interval | None = None
    """Of `g_mae_raw` (GPa)."""


class CorrectedModel(ModelIdentity):
    correction: Literal["calibration", "reference crystals", "none"]
    """The model's shipped or stored calibration, or a fit to this comparison's reference crystals."""
    n_training: int
    """The crystals that the correction was fitted to."""


class ModelScore(Errors, CorrectedModel):
    n_failed: int
    """The reference crystals that it could not compute."""
    n_unstable: int
    """Those that it found unstable. The errors include a charge for both kinds."""
    n_unanswered: int
    """The user's crystals for which it gave no stable tensor."""
    core_seconds_per_crystal: float | None
    """The mean over the crystals that all working models computed."""


class PairedTest(Record):
    first: str
    """One model's name."""
    second: str
    """The other's."""
    difference: float
    """The first's error minus the second's, as the mean of K and G."""
    difference_interval95: Interval
    """Its 95% interval (GPa)."""
    p_value: float
    """By a t-test over chemical systems, with Holm's adjustment for the number of pairs."""


class ChemistryScore(Record):
    chemistry: str
    """The class of compound."""
    n_crystals: int
    """How many crystals it rests on."""
    models: dict[str, Errors]
    """The errors, by model."""


class ConsensusScore(Record):
    n_crystals: int
    """How many crystals it rests on."""
    k_mae: float
    """The mean absolute error of the bulk modulus (GPa)."""
    g_mae: float
    """That of the shear modulus (GPa)."""
    k_coverage90: float | None
    """The share of reference bulk moduli inside their 90% interval."""
    g_coverage90: float | None
    """The same for the shear modulus."""


class Suggestion(Record):
    source: str
    """The file, node or label that the structure came from."""
    formula: str | None
    """The chemical formula."""
    reason: str
    """Why it is worth DFT."""


class Comparison(Record):
    recommended: str
    """The best guess, also where there is no clear winner."""
    verdict: Literal["clear", "no clear winner", "cannot tell"]
    """How sure that is."""
    recommendation: str
    """The advice, as a sentence."""
    basis: Basis
    """Whether the reference crystals were given, or are shipped ones like the user's."""
    n_scored: int
    """The reference crystals for which some model gave a stable tensor. Every model is scored on all of them."""
    models: list[ModelScore]
    """Each model's errors and cost."""
    paired_tests: list[PairedTest]
    """One for each pair of models."""
    by_chemistry: list[ChemistryScore]
    """The errors for each class of compound."""
    consensus: ConsensusScore | None
    """The consensus's own error and coverage."""
    worth_dft: list[Suggestion]
    """Up to ten of the user's crystals, the most doubtful first."""
    structures: list[ComparedCrystal]
    """The user's crystals."""
    references: list[JudgedCrystal]
    """The reference crystals, with their held-out predictions."""


class ComparisonFile(Comparison, ResultFile):
    """Which model to trust for some crystals, and how far (GPa)."""

    schema_version: Literal["lupine.comparison.v1"] = "lupine.comparison.v1"
    """The kind of file, and its format."""
    protocol: ElasticTask
    """The settings of the elastic calculation."""
