"""Phase stability: the DFT reference, a system's free energies, and the verdict on an alloy. In meV/atom and K."""

from collections.abc import Collection
from itertools import combinations
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationInfo, field_validator, model_validator

from aiida_lupine.records.base import Array, Cell, Composition, Interval, Record
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.provenance import ResultFile

Solution = Literal["bcc", "fcc", "hcp"]
SOLUTIONS: tuple[Solution, ...] = ("bcc", "fcc", "hcp")


class Compound(Record):
    formula: dict[str, PositiveFloat]
    formation: float
    """From the elements' ground states."""
    prototype: str | None = None

    @property
    def composition(self) -> Composition:
        return {element: count / sum(self.formula.values()) for element, count in self.formula.items()}

    @property
    def name(self) -> str:
        return "".join(
            f"{element}{count:g}" if count != 1 else element for element, count in sorted(self.formula.items())
        )


def pair_name(first: str, second: str) -> str:
    return "-".join(sorted((first, second)))


class DftValue(Record):
    """One element on a lattice is its gap, two in equal parts their mixing enthalpy, and a compound its formation."""

    formula: dict[str, PositiveFloat]
    """Amounts, by element."""
    phase: Solution | Literal["compound"]
    """A lattice, or a compound."""
    energy: Annotated[float, Field(gt=-5000, lt=5000)]
    """meV/atom"""
    prototype: str | None = None
    """Of a compound. With one, the value says nothing of other structures at its composition."""
    earlier: float | None = None
    """The value that it took the place of."""

    @model_validator(mode="after")
    def _check_kind(self) -> "DftValue":
        counts = list(self.formula.values())
        if self.phase == "compound" and len(counts) < 2:
            raise ValueError("a compound has at least two elements")
        if self.phase != "compound" and (len(counts) not in (1, 2) or counts[0] != counts[-1]):
            raise ValueError("a value on a lattice is for one element, or for two in equal parts")
        if len(counts) == 1 and self.energy < 0:
            raise ValueError("a gap is measured from the element's ground state, so it cannot be negative")
        return self


class DftValues(Record):
    values: list[DftValue]


class Scope(Record):
    """What a set of alloys needs."""

    elements: list[str]
    pairs: list[list[str]]
    """Those that occur in one alloy, each in alphabetical order."""


class DftReference(Record):
    source: str
    lattice_gaps: dict[Solution, dict[str, float]]
    """Each element on the lattice, above its ground state."""
    equiatomic_mixing: dict[Solution, dict[str, float]]
    """By `pair_name`, against the two elements on the same lattice."""
    compounds: list[Compound]
    """The lowest at each composition."""
    replaced: list[DftValue] = []
    """The user's own values among all these."""


class ModelEnergies(Record):
    """What the MLIP adds to the reference, measured from its own elements."""

    lattice_gaps: dict[Solution, dict[str, float]]
    mixing: dict[Solution, dict[str, list[float]]]
    """By `pair_name`: with a quarter, half and three quarters of the first element."""
    compounds: list[Compound]


class Thermodynamics(Record):
    """G(x, T) of each of `SOLUTIONS`, and the compounds. Arrays are by solution and then by element."""

    elements: list[str]
    """The chemical symbols."""
    gaps: Array
    """At 0 K. `stability.elements.gaps_at` gives them at other temperatures."""
    mixing: Array
    """The equiatomic enthalpy of each pair."""
    asymmetry: Array
    """The enthalpy of a pair is x_i x_j (4 mixing_ij + asymmetry_ij (x_i - x_j))."""
    compound_names: list[str]
    """One for each compound."""
    compound_fractions: Array
    """A row of atomic fractions for each."""
    compound_energies: Array
    """Their formation energies (meV/atom)."""
    gap_sigmas: Array
    """The standard errors of `gaps` (meV/atom)."""
    mixing_sigmas: Array
    """Those of `mixing` (meV/atom)."""
    compound_sigmas: Array
    """Those of `compound_energies` (meV/atom)."""
    missing_sigmas: Array
    """By pair: how far the hull may be too high at its middle, for want of compounds that nobody computed."""
    vibration_share: float = 0.0
    """The share of a positive mixing enthalpy that the entropy of vibration takes back at the melting point."""
    compound_entropy_sigma: float = 0.0
    """How much less entropy of vibration a compound may have than a solution (k per atom)."""
    from_model: list[str]
    """The pairs that rest on the MLIP alone."""
    unknown: list[str]
    """Elements and pairs that neither the reference nor the MLIP gave."""

    @field_validator("compound_fractions")
    @classmethod
    def _keep_columns(cls, fractions: np.ndarray, info: ValidationInfo) -> np.ndarray:
        """JSON keeps no shape for a table with no rows."""
        return fractions.reshape(-1, len(info.data["elements"]))

    def gap_in(self, elements: Collection[str]) -> str | None:
        """Why an alloy of these elements cannot be judged, if it cannot."""
        needed = {*elements, *(pair_name(*pair) for pair in combinations(elements, 2))}
        lacking = sorted(needed.intersection(self.unknown))
        return f"the DFT reference lacks {lacking[0]}, and the model could not compute it" if lacking else None


class Verdict(Record):
    """A key is absent in results from before it was computed."""

    single_phase: bool | None = None
    """Some disordered solid solution is the only phase over a range below melting. Null where that cannot be told."""
    borderline: bool | None = None
    """The opposite verdict lies within the 90% interval."""
    single_phase_from: float | None = None
    """The low end of that range (K), in steps of 10."""
    single_phase_interval90: Interval | None = None
    """Its 90% interval (K)."""
    single_phase_ranges: list[Interval] | None = None
    """All such ranges (K); between two of them, two lattices coexist."""
    lattice: Solution | None = None
    """At `single_phase_from`; with no such range, the lowest solution at melting."""
    decomposes_to: dict[str, float] | None = None
    """Each phase's share of the atoms just below that, or at melting."""
    melting_estimate: float | None = None
    """The top of the last range; with none, where liquid first appears (K). It is rough."""
    density: float | None = None
    """g/cm^3"""
    vec: float | None = None
    """Valence electrons per atom."""
    misfit: float | None = None
    """The spread of the atomic radii, in %."""
    drive_dft: float | None = None
    """The lowest solution above the compounds and elements at the run's temperature, estimated for DFT (meV/atom)."""
    sigma_dft: NonNegativeFloat | None = None
    """The standard error of `drive_dft` against DFT (meV/atom)."""
    unjudged: str | None = None
    """Why there is no verdict."""

    @property
    def has_verdict(self) -> bool:
        """It was set against the DFT reference, if only to find that this lacks something."""
        return self.lattice is not None or self.unjudged is not None

    def cells(self) -> dict[str, Cell]:
        if not self.has_verdict:
            return super().cells()
        low, high = self.single_phase_interval90 or (None, None)
        phases = "; ".join(f"{share:.2f} {name}" for name, share in (self.decomposes_to or {}).items())
        return super().cells() | {"interval90_low": low, "interval90_high": high, "decomposes_to": phases}


class Verdicts(Record):
    temperature: NonNegativeFloat
    rows: list[Verdict]


class Doubt(Record):
    """An energy that only the model has given: a compound's formation, or an element's gap on a lattice."""

    formula: dict[str, PositiveFloat]
    """Amounts, by element."""
    phase: Solution | Literal["compound"]
    """A lattice, or a compound."""
    prototype: str | None = None
    """A compound's structure."""
    estimate: float
    """The model's value (meV/atom)."""
    sigma: NonNegativeFloat
    """Its standard error (meV/atom)."""


class DftPlan(Record):
    """The cells that DFT is to relax for a verdict, by label."""

    doubts: dict[str, Doubt]
    anchors: dict[str, float]
    """The cells of elements, with their gaps in the reference, from which formation energies are measured."""


class ResolvedDoubt(Doubt):
    energy: float | None = None
    """DFT's value."""
    interval_held: bool | None = None
    """It lies within the estimate's 90% interval."""
    n_scf: int | None = None
    """The self-consistent calculations behind it."""
    magnetic_state: str | None = None
    """The lowest that DFT found."""
    reason: str | None = None
    """Why there is no value."""

    @property
    def name(self) -> str:
        return f"{Compound(formula=self.formula, formation=0).name} ({self.prototype or self.phase})"


class ResolvedDoubts(Record):
    rows: list[ResolvedDoubt]


class Named(Record):
    formula: str
    """The chemical formula."""
    composition: Composition
    """Atomic fractions, by element."""


class JudgedAlloy(Verdict, Named):
    uuid: str | None = None
    """The node with its verdict."""
    before_dft: Verdict | None = None
    """In a run with DFT, the verdict without it."""


class PhasesFile(ResultFile):
    """Whether alloys are single-phase, in meV/atom and K."""

    schema_version: Literal["lupine.phases.v1"] = "lupine.phases.v1"
    """The kind of file, and its format."""
    model: ModelIdentity
    """Which model."""
    temperature: NonNegativeFloat
    """Of `drive_dft` (K)."""
    reference: str
    """Where the DFT values came from."""
    own_values: list[DftValue]
    """The user's DFT energies that took the place of the reference's."""
    alloys: list[JudgedAlloy]
    """A verdict for each composition."""
    thermodynamics: Thermodynamics
    """The free energies behind the verdicts."""
    dft: list[ResolvedDoubt] | None = None
    """What this run computed by DFT, if it was asked to."""
