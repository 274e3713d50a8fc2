"""What each rung of the ladder finds, and how it ends for each candidate. Energies are meV/atom."""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field, NonNegativeFloat

from aiida_lupine.records.base import Json, Record, Tensor, Vector
from aiida_lupine.records.cases import Transition
from aiida_lupine.records.moduli import AlloyModuli


class Finding(Record):
    """Its fields are optional because a candidate has them only once it has reached the rung."""

    def reason_to_stop(self) -> str | None:
        return None


class RelaxationFinding(Finding):
    relaxed_drive: float | None = None
    """The drive with the relaxed cells' mean enthalpy in place of the expansion and the relaxation model (meV/atom)."""
    mixing_enthalpy: float | None = None
    """Against the relaxed elements on the parent lattice (meV/atom)."""
    relaxed_spread: float | None = None
    """The scatter of the cells' enthalpies (meV/atom)."""
    n_decorations: int | None = None
    """The cells that were relaxed."""
    n_left_lattice: int | None = None
    """The cells that left the lattice on relaxing."""

    def reason_to_stop(self) -> str | None:
        if self.n_left_lattice:
            return "it left the lattice on relaxing"
        return None if (self.relaxed_drive or 0) < 0 else "its relaxed drive is not negative"


class SecondFinding(Finding):
    second_model: str | None = None
    """The name of the model that gave a second opinion."""
    second_mixing_enthalpy: float | None = None
    """Its mixing enthalpy for the same cells (meV/atom)."""
    disagreement: float | None = None
    """The second model's mixing enthalpy minus the first's (meV/atom)."""


class OrderedHullFinding(Finding):
    ordered_drive: float | None = None
    """The relaxed drive against a hull that has the ordered phases too (meV/atom)."""
    ordered_phases: dict[str, float] | None = None
    """The share of the atoms in each phase of that hull."""
    overtaking_temperature: NonNegativeFloat | None = None
    """K. Above it, ideal entropy puts the solid solution below that hull."""


class OrderingFinding(Transition, Finding):
    ordering_energies: Literal["shared lattice", "relaxed"] | None = None
    """Which energies the result rests on."""


class ElasticFinding(AlloyModuli, Finding):
    elastic_tensor: Tensor | None = None
    """GPa: the model's own, averaged to cubic symmetry."""
    corrected_constants: Vector | None = None
    """C11, C12 and C44 (GPa), corrected to DFT at the elements. The moduli follow from them."""
    stable: bool | None = None
    """Born's conditions hold, before and after the correction."""
    elastic_spread: Vector | None = None
    """The standard deviation of C11, C12 and C44 over the cells (GPa)."""
    n_elastic_cells: int | None = None
    """The cells whose tensors were averaged."""
    elastic_reason: str | None = None
    """Why there is no tensor."""

    def reason_to_stop(self) -> str | None:
        return None if self.stable else self.elastic_reason or "it is mechanically unstable"


F = TypeVar("F", bound=Finding)


class _OfFinding(Record):
    # pydantic would search every loaded module for the source of each generic class, in every command.
    model_config = ConfigDict(use_attribute_docstrings=False)


class Passed(_OfFinding, Generic[F]):
    outcome: Literal["passed"] = "passed"
    finding: F


class Stopped(_OfFinding, Generic[F]):
    """The finding speaks against the candidate."""

    outcome: Literal["stopped"] = "stopped"
    finding: F
    reason: str


class Failed(_OfFinding, Generic[F]):
    """The calculation gave no answer."""

    outcome: Literal["failed"] = "failed"
    finding: F | None = None
    reason: str


def judge(finding: F) -> Passed[F] | Stopped[F]:
    reason = finding.reason_to_stop()
    return Stopped(finding=finding, reason=reason) if reason else Passed(finding=finding)


def _type_the_outcomes(name: str, kind: type[Finding], content: Json) -> Json:
    """Version 1 was a list of findings, in which a failure was a key and an empty one was not tried."""

    def outcome(entry: Json) -> Json:
        finding = kind.model_validate(entry)
        if reason := entry.get(f"{name}_failure"):
            return Failed(finding=finding, reason=reason).model_dump()
        return judge(finding).model_dump()

    return {"outcomes": [outcome(entry) if entry else None for entry in content["list"]]}


class RungOutcomes(_OfFinding, Generic[F]):
    outcomes: list[Annotated[Passed[F] | Stopped[F] | Failed[F], Field(discriminator="outcome")] | None]
    """One for each scored row; null where it was not sent to this rung."""


class RelaxationOutcomes(RungOutcomes[RelaxationFinding]):
    migrations = (lambda content: _type_the_outcomes("relaxation", RelaxationFinding, content),)


class SecondOutcomes(RungOutcomes[SecondFinding]):
    migrations = (lambda content: _type_the_outcomes("second", SecondFinding, content),)


class OrderedHullOutcomes(RungOutcomes[OrderedHullFinding]):
    migrations = (lambda content: _type_the_outcomes("ordered_hull", OrderedHullFinding, content),)


class OrderingOutcomes(RungOutcomes[OrderingFinding]):
    migrations = (lambda content: _type_the_outcomes("ordering", OrderingFinding, content),)


class ElasticOutcomes(RungOutcomes[ElasticFinding]):
    migrations = (lambda content: _type_the_outcomes("elastic", ElasticFinding, content),)


OUTCOMES: dict[str, type[RungOutcomes]] = {
    "relaxation": RelaxationOutcomes,
    "second": SecondOutcomes,
    "ordered_hull": OrderedHullOutcomes,
    "ordering": OrderingOutcomes,
    "elastic": ElasticOutcomes,
}


class ChosenCandidates(Record):
    """The labels of the candidates that go to each higher rung."""

    ordered_hull: list[str]
    ordering: list[str]
    elastic: list[str]


HIGHER_RUNGS = tuple(ChosenCandidates.model_fields)
