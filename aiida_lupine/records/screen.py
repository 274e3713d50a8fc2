"""The result files of a screen and of a ladder, in meV/atom, A and K."""

from typing import Literal

from pydantic import NonNegativeFloat

from aiida_lupine.records import rungs
from aiida_lupine.records.alloys import Checks, Corner, Corners, LabelChecks, Round, Score, SigmaScale, System
from aiida_lupine.records.base import Cell, Record
from aiida_lupine.records.cases import Geometry
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.provenance import ResultFile
from aiida_lupine.records.settings import ScreenSettings
from aiida_lupine.records.stability import DftValue, Thermodynamics


class _RungTrace(Record):
    """For each rung that a candidate reached, the node with its finding, and why it failed if it did."""

    relaxation_uuid: str | None = None
    relaxation_failure: str | None = None
    second_uuid: str | None = None
    second_failure: str | None = None
    ordered_hull_uuid: str | None = None
    ordered_hull_failure: str | None = None
    ordering_uuid: str | None = None
    ordering_failure: str | None = None
    elastic_uuid: str | None = None
    elastic_failure: str | None = None


class Candidate(
    _RungTrace,
    rungs.ElasticFinding,
    rungs.OrderingFinding,
    rungs.OrderedHullFinding,
    rungs.SecondFinding,
    rungs.RelaxationFinding,
    Score,
):
    uuid: str
    """The node with its score."""
    rungs: list[str]
    """Those that it reached."""
    stopped_because: str
    verdict_changed_because: str | None = None
    """What a rung found against the verdict."""
    rank: int | None = None
    meets_constraints: bool | None = None
    pareto: bool | None = None
    """It survives within the constraints, and no other that does is as good in every objective and better in one."""

    @property
    def failures(self) -> list[str]:
        """Why rungs gave no answer."""
        reasons = (
            self.relaxation_failure,
            self.second_failure,
            self.ordered_hull_failure,
            self.ordering_failure,
            self.elastic_failure,
        )
        return [reason for reason in reasons if reason]

    def cells(self) -> dict[str, Cell]:
        return super().cells() | self.terms.cells()


class CandidatesFile(ResultFile):
    model: ModelIdentity
    temperature: NonNegativeFloat
    any_temperature: bool | None = None
    """None was given: the drives are at 0 K, and a survivor is single-phase somewhere below melting."""
    candidates: list[Candidate]
    thermodynamics: Thermodynamics | None = None
    """The free energies behind the verdicts."""
    relaxed_cells: dict[str, list[Geometry]] = {}
    """Of the candidates that reached the first rung, by formula."""


class LadderFile(CandidatesFile):
    """Compositions that were sent up the ladder, in meV/atom and K."""

    schema_version: Literal["lupine.alloy_ladder.v1"] = "lupine.alloy_ladder.v1"


class ExpansionSummary(Record):
    n_parameters: int
    rank: int
    n_labels: int
    corners: Corners
    held_out_rmse: float
    """By leave-one-out."""
    orbits_asked: list[int] | None = None
    """With a user's labels: how many orbits of pairs, and of triplets, are within the cutoffs."""
    orbits_fitted: list[int] | None = None
    """How many of those, from the smallest, the labels could fix. The others are zero."""
    unlabelled_ternaries: list[str] | None = None
    """Sets of three elements that no training cell holds together."""


class RelaxationSummary(Record):
    family: str
    held_out_rmse: float
    n_relaxations: int
    anchors: dict[str, float]
    k: float | None
    """In -k delta^2, where that is the only term."""


class HullPhase(Record):
    name: str
    formation_energy: float


class CitedRound(Round):
    uuid: str


class Refinement(Record):
    seed: int
    temperature: NonNegativeFloat
    batch: int
    target_sigma: float | None
    rounds: list[CitedRound]
    """Before the first round, and after each."""
    previous_fit: str


class ScreenFile(CandidatesFile):
    """An alloy screen, in meV/atom, A and K."""

    schema_version: Literal["lupine.alloy_screen.v1"] = "lupine.alloy_screen.v1"
    labels: Literal["model", "user"]
    """Whose energies the expansion was fitted to."""
    label_checks: LabelChecks | None = None
    """The screen's error against the user's own held-out labels."""
    model_used_for: list[str] | None = None
    """With a user's labels, the only keys that rest on `model`."""
    system: System
    settings: ScreenSettings
    objectives: Objectives | None = None
    expansion: ExpansionSummary
    relaxation: RelaxationSummary
    sigma: SigmaScale
    hull_phases: list[HullPhase]
    failed_phases: dict[str, str]
    reference: str | None = None
    """Where the DFT values came from."""
    own_values: list[DftValue] | None = None
    corners: list[Corner]
    checks: Checks
    n_survivors: int
    refinement: Refinement | None = None
    caveat_flags: list[str]
    caveats: list[str]

    @property
    def source(self) -> str:
        """Whose screen this is, for a reader."""
        return "your labels" if self.labels == "user" else self.model.name
