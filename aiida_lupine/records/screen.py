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
    """The node with the relaxation."""
    relaxation_failure: str | None = None
    """Why that rung gave no answer."""
    second_uuid: str | None = None
    """The node with the second opinion."""
    second_failure: str | None = None
    """Why that rung gave no answer."""
    ordered_hull_uuid: str | None = None
    """The node with the ordered competitors."""
    ordered_hull_failure: str | None = None
    """Why that rung gave no answer."""
    ordering_uuid: str | None = None
    """The node with the ordering."""
    ordering_failure: str | None = None
    """Why that rung gave no answer."""
    elastic_uuid: str | None = None
    """The node with the elastic tensor."""
    elastic_failure: str | None = None
    """Why that rung gave no answer."""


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
    """Why it went no higher on the ladder."""
    verdict_changed_because: str | None = None
    """What a rung found against the verdict."""
    rank: int | None = None
    """Its place in the screen's ranking."""
    meets_constraints: bool | None = None
    """It is within every limit of `--where`."""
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
    """Which model."""
    temperature: NonNegativeFloat
    """Of the drives (K)."""
    any_temperature: bool | None = None
    """None was given: the drives are at 0 K, and a survivor is single-phase somewhere below melting."""
    candidates: list[Candidate]
    """The compositions, with their scores and findings."""
    thermodynamics: Thermodynamics | None = None
    """The free energies behind the verdicts."""
    relaxed_cells: dict[str, list[Geometry]] = {}
    """Of the candidates that reached the first rung, by formula."""


class LadderFile(CandidatesFile):
    """Compositions that were sent up the ladder, in meV/atom and K."""

    schema_version: Literal["lupine.alloy_ladder.v1"] = "lupine.alloy_ladder.v1"
    """The kind of file, and its format."""


class ExpansionSummary(Record):
    n_parameters: int
    """Of the cluster expansion."""
    rank: int
    """How many of them the training cells fix."""
    n_labels: int
    """The cells that the expansion was fitted to."""
    corners: Corners
    """Whether the pure elements' mixing energies are constrained to zero, fitted, or unknown."""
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
    """Which terms were chosen."""
    held_out_rmse: float
    """By leave-one-out (meV/atom)."""
    n_relaxations: int
    """The cells that it was fitted to."""
    anchors: dict[str, float]
    """By element, what relaxing gains (meV/atom)."""
    k: float | None
    """In -k delta^2, where that is the only term."""


class HullPhase(Record):
    name: str
    """The phase's formula and structure."""
    formation_energy: float
    """From the elements' ground states (meV/atom)."""


class CitedRound(Round):
    uuid: str
    """Its node in the graph."""


class Refinement(Record):
    seed: int
    """Of the random numbers."""
    temperature: NonNegativeFloat
    """K"""
    batch: int
    """The compositions of each round."""
    target_sigma: float | None
    """It stops once 95% of the search region is below this (meV/atom)."""
    rounds: list[CitedRound]
    """Before the first round, and after each."""
    previous_fit: str
    """The node of the expansion that it started from."""


class ScreenFile(CandidatesFile):
    """An alloy screen, in meV/atom, A and K."""

    schema_version: Literal["lupine.alloy_screen.v1"] = "lupine.alloy_screen.v1"
    """The kind of file, and its format."""
    labels: Literal["model", "user"]
    """Whose energies the expansion was fitted to."""
    label_checks: LabelChecks | None = None
    """The screen's error against the user's own held-out labels."""
    model_used_for: list[str] | None = None
    """With a user's labels, the only keys that rest on `model`."""
    system: System
    """The elements and their lattice."""
    settings: ScreenSettings
    """As the protocol and any overrides gave them."""
    objectives: Objectives | None = None
    """The user's limits and goals."""
    expansion: ExpansionSummary
    """The cluster expansion's size and error."""
    relaxation: RelaxationSummary
    """The fit of the relaxation energy."""
    sigma: SigmaScale
    """What sets the size of `sigma`."""
    hull_phases: list[HullPhase]
    """The competing phases."""
    failed_phases: dict[str, str]
    """Those that the model could not relax, with the reason."""
    reference: str | None = None
    """Where the DFT values came from."""
    own_values: list[DftValue] | None = None
    """The user's DFT energies that took the place of the reference's."""
    corners: list[Corner]
    """The check of each pure element."""
    checks: Checks
    """The screen's error against the model."""
    n_survivors: int
    """The candidates that survive."""
    refinement: Refinement | None = None
    """Its rounds, if `refine` made this screen."""
    caveat_flags: list[str]
    """A short name for each caveat."""
    caveats: list[str]
    """What to keep in mind when reading this result."""

    @property
    def source(self) -> str:
        """Whose screen this is, for a reader."""
        return "your labels" if self.labels == "user" else self.model.name
