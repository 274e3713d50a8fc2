"""An alloy system, the tables that its screen learns from, and its scores. Energies are meV/atom."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat

from aiida_lupine.arrays import Floats
from aiida_lupine.records.base import Array, Composition, Record
from aiida_lupine.records.moduli import AlloyModuli
from aiida_lupine.records.stability import Named, Solution, Verdict
from aiida_lupine.records.tasks import Lattice

Corners = Literal["pinned", "free", "extrapolated"]
"""`pinned`: the mixing energy is zero at each pure element, by constraint. `free`: it is fitted there like anywhere
else. `extrapolated`: no pure element's energy is known, so mixing is measured from the fit's own corners."""


class Phase(Record):
    composition: Composition
    energy: float
    volume: float
    """A^3 per atom."""


class Phases(Record):
    """Relaxed by the model, by name."""

    phases: dict[str, Phase]
    failures: dict[str, str]


class System(Record):
    """The elements and their parent lattice. Lists follow the order of `elements`."""

    elements: list[str]
    """The chemical symbols."""
    lattice: Lattice
    """The one that is screened."""
    lattice_constant: float
    """Of the shared lattice (A)."""
    repeats: int
    """Conventional cells along each edge of a decorated cell."""
    cutoffs: list[float]
    """For pairs and triplets, in lattice constants."""
    element_lattice_constants: list[float]
    """Of each element, relaxed on that lattice (A)."""
    ground_states: list[str]
    """Each element's lowest phase, by the model."""
    ground_energies: list[float]
    """Their energies (meV/atom)."""
    lattice_gaps: list[float]
    """Each element relaxed on the parent lattice, above its ground state."""

    @property
    def parent_energies(self) -> Floats:
        """Of each element relaxed on the parent lattice."""
        return np.add(self.ground_energies, self.lattice_gaps)


class Anchors(Record):
    shared_energies: list[float]
    """Of each element on the shared lattice."""
    gains: list[float]
    """A_i: how far that is above its relaxed energy."""


class CellTable(Record):
    compositions: Array


class LabelTable(CellTable):
    """One row per cell on the shared lattice."""

    vectors: Array
    """icet's cluster vectors."""
    energies: Array
    is_mixing: bool
    """The energies are measured from the pure elements; otherwise they are totals."""
    cells_left_out: list[int] | None = None
    """Those of a user's file, counted from 1, that relaxed off the lattice."""


class RelaxationTable(CellTable):
    """One row per cell that converged."""

    gains: Array
    """The energy on the shared lattice minus relaxed."""
    enthalpies: Array
    """Relaxed, against the relaxed elements on the parent lattice."""
    left_lattice: Array
    n_unconverged: int


class SigmaScale(Record):
    spread: float
    """s: the expansion's error on held-out cells of ordinary leverage."""
    ordinary_leverage: float
    """h0: their median leverage."""
    n_held_out: int
    """The cells that no fit saw."""


class Terms(Record):
    """drive = expansion - relaxation - entropy - hull"""

    expansion: float
    """The random alloy on the shared lattice, above the elements' ground states."""
    expansion_mixing: float
    """The part of that which the cluster expansion gives."""
    relaxation: float
    """What relaxing from the shared lattice gains (meV/atom)."""
    entropy: float
    """T times the ideal entropy."""
    hull: float
    """The lowest mixture of competing phases (meV/atom)."""
    sigma_expansion: NonNegativeFloat
    """The expansion's part of sigma (meV/atom)."""
    sigma_relaxation: NonNegativeFloat
    """The relaxation energy's part of sigma (meV/atom)."""
    hull_phases: dict[str, float]
    """The share of the atoms in each competing phase."""


class Score(AlloyModuli, Verdict, Named):
    """It has a verdict where the screen has the DFT reference. `drive` and `sigma` are against the model."""

    drive: float
    """The solid solution above the competing phases (meV/atom). Negative is favourable."""
    sigma: NonNegativeFloat
    """The standard error of `drive` against the model (meV/atom)."""
    conservative: float
    """drive + sigma (meV/atom)."""
    leverage: NonNegativeFloat
    """How far it is from the data of the fit."""
    uncertain: bool
    """The drive is within sigma of zero, and the leverage is above the ordinary."""
    survives: bool
    """Single-phase with every error one sigma against it. With no verdict: `conservative` is negative."""
    survives_as: Solution | None = None
    """The lattice of that solution."""
    on_screened_lattice: bool | None = None
    """It survives on the lattice of the expansion, which is that of the ladder's cells."""
    reward: float | None = None
    """drive_dft + sigma_dft (meV/atom) at the run's temperature; with none, at 0.6 of the alloy's melting point."""
    terms: Terms
    """The parts of `drive` and of `sigma`."""


class Scores(Record):
    temperature: NonNegativeFloat
    """K"""
    any_temperature: bool | None = None
    """None was given: the drives are at 0 K, and a survivor is single-phase somewhere below melting."""
    rows: list[Score]

    @property
    def by_label(self) -> dict[str, Score]:
        """Each row under the label that its cases have."""
        return {f"candidate_{index:04d}": row for index, row in enumerate(self.rows)}


class Corner(Score):
    """A pure element. It must screen at its gap to its ground state, plus the expansion's error there."""

    expected: float
    """Its energy on this lattice above its ground state (meV/atom)."""
    error: float
    """The drive minus that."""
    expansion_error: float
    """The expansion's own error at this element (meV/atom)."""
    holds: bool
    """The two errors are equal, as they must be."""
    false_positive: bool
    """Its drive is negative, as if it were a stable alloy."""


class CornerChecks(Record):
    rows: list[Corner]


class CheckedCell(Record):
    formula: str
    """The chemical formula."""
    drive: float
    """By the screen (meV/atom)."""
    sigma: NonNegativeFloat
    """Its standard error (meV/atom)."""
    leverage: NonNegativeFloat
    """How far it is from the data of the fit."""
    relaxed_drive: float
    """By relaxing the cell (meV/atom)."""
    left_lattice: bool
    """It left the lattice on relaxing."""


class Checks(Record):
    """The screen at 0 K against relaxed cells that no fit has seen.

    The model relaxes them. So for a screen of a user's labels this is its distance from the model, not its error.
    """

    n_checks: int
    """The number of cells."""
    rmse: NonNegativeFloat
    """The root-mean-square error (meV/atom)."""
    bias: float
    """The mean error (meV/atom)."""
    within_one_sigma: NonNegativeFloat
    """The share of errors within their sigma."""
    within_two_sigma: NonNegativeFloat
    """The same for twice their sigma."""
    n_left_lattice: int
    """The cells that left the lattice on relaxing."""
    rows: list[CheckedCell]
    """One for each cell."""


class CheckedLabel(Record):
    """A held-out cell's mixing energy, from the pure elements' energies in the fit."""

    formula: str
    """The chemical formula."""
    label: float
    """The user's value (meV/atom)."""
    fitted: float
    """The expansion's (meV/atom)."""


class LabelChecks(Record):
    """The expansion against those of the user's cells that it has not seen. They also set the scale of sigma."""

    n_held_out: int
    """The cells that no fit saw."""
    rmse: NonNegativeFloat
    """The root-mean-square error (meV/atom)."""
    bias: float
    """The mean error (meV/atom)."""
    largest_error: NonNegativeFloat
    """Of any one cell (meV/atom)."""
    cells_left_out: list[int]
    """Those of the file, counted from 1, that relaxed off the lattice and are in no fit."""
    rows: list[CheckedLabel]
    """One for each cell."""


class Round(Record):
    """Sigma over a fixed sample of the search region, after a round of refinement."""

    n_labels: int
    """The cells that the expansion was fitted to."""
    median_sigma: float
    """meV/atom"""
    sigma95: float
    """95% of the sample is below it (meV/atom)."""
    uncertain_share: float
    """The share of the sample that is `uncertain`."""
