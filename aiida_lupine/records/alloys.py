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
    lattice: Lattice
    lattice_constant: float
    """Of the shared lattice (A)."""
    repeats: int
    """Conventional cells along each edge of a decorated cell."""
    cutoffs: list[float]
    """For pairs and triplets, in lattice constants."""
    element_lattice_constants: list[float]
    ground_states: list[str]
    ground_energies: list[float]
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


class Terms(Record):
    """drive = expansion - relaxation - entropy - hull"""

    expansion: float
    """The random alloy on the shared lattice, above the elements' ground states."""
    expansion_mixing: float
    """The part of that which the cluster expansion gives."""
    relaxation: float
    entropy: float
    """T times the ideal entropy."""
    hull: float
    sigma_expansion: NonNegativeFloat
    sigma_relaxation: NonNegativeFloat
    hull_phases: dict[str, float]
    """The share of the atoms in each competing phase."""


class Score(AlloyModuli, Verdict, Named):
    """It has a verdict where the screen has the DFT reference. `drive` and `sigma` are against the model."""

    drive: float
    """The solid solution above the competing phases (meV/atom). Negative is favourable."""
    sigma: NonNegativeFloat
    conservative: float
    """drive + sigma (meV/atom)."""
    leverage: NonNegativeFloat
    uncertain: bool
    """The drive is within sigma of zero, and the leverage is above the ordinary."""
    survives: bool
    """Single-phase with every error one sigma against it. With no verdict: `conservative` is negative."""
    survives_as: Solution | None = None
    on_screened_lattice: bool | None = None
    """It survives on the lattice of the expansion, which is that of the ladder's cells."""
    reward: float | None = None
    """drive_dft + sigma_dft (meV/atom) at the run's temperature; with none, at 0.6 of the alloy's melting point."""
    terms: Terms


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
    error: float
    expansion_error: float
    holds: bool
    false_positive: bool


class CornerChecks(Record):
    rows: list[Corner]


class CheckedCell(Record):
    formula: str
    drive: float
    sigma: NonNegativeFloat
    leverage: NonNegativeFloat
    relaxed_drive: float
    left_lattice: bool


class Checks(Record):
    """The screen at 0 K against relaxed cells that no fit has seen.

    The model relaxes them. So for a screen of a user's labels this is its distance from the model, not its error.
    """

    n_checks: int
    rmse: NonNegativeFloat
    bias: float
    within_one_sigma: NonNegativeFloat
    within_two_sigma: NonNegativeFloat
    n_left_lattice: int
    rows: list[CheckedCell]


class CheckedLabel(Record):
    """A held-out cell's mixing energy, from the pure elements' energies in the fit."""

    formula: str
    label: float
    fitted: float


class LabelChecks(Record):
    """The expansion against those of the user's cells that it has not seen. They also set the scale of sigma."""

    n_held_out: int
    rmse: NonNegativeFloat
    bias: float
    largest_error: NonNegativeFloat
    cells_left_out: list[int]
    """Those of the file, counted from 1, that relaxed off the lattice and are in no fit."""
    rows: list[CheckedLabel]


class Round(Record):
    """Sigma over a fixed sample of the search region, after a round of refinement."""

    n_labels: int
    median_sigma: float
    sigma95: float
    uncertain_share: float
