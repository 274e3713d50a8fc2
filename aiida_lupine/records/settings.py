"""What each section of a workflow's settings may hold. protocols.yaml has the values and their meaning."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from aiida_lupine.records.base import Interval, Settings
from aiida_lupine.records.tasks import Lattice, Temperatures

Bounds = dict[str, Interval]
Count = Annotated[int, Field(ge=10, le=50_000)]


class SystemSettings(Settings):
    elements: list[str]
    lattice: Lattice | None
    lattice_constant: Annotated[float, Field(gt=2, lt=8)] | None
    repeats: Annotated[int, Field(ge=2, le=6)]
    cutoffs: Annotated[list[Annotated[float, Field(gt=0, le=10)]], Field(min_length=1, max_length=2)] | None


class StabilitySettings(Settings):
    dft_reference: bool


class DesignSettings(Settings):
    seed: NonNegativeInt
    sets: list[Literal["labels", "calibration", "relaxations", "checks"]]
    relaxed_labels: bool
    interior: bool
    bounds: Bounds
    labels: Count | None
    labels_per_parameter: Annotated[float, Field(gt=1, le=50)]
    calibration: Count
    """The held-out cells that sigma is fitted to. Result files have this key; it is no calibration of moduli."""
    relaxations: Count | None
    checks: Count
    pin_corners: bool
    relaxation_terms: Literal["misfit", "pairs", "triples"]


class RelaxationSettings(Settings):
    fmax: PositiveFloat
    phase_fmax: PositiveFloat


class GeneratorSettings(Settings):
    seed: NonNegativeInt
    count: Annotated[int, Field(ge=1, le=2000)]
    reward: Literal["conservative", "drive"]
    bounds: Bounds
    min_elements: PositiveInt
    max_elements: PositiveInt | None


class LadderSettings(Settings):
    seed: NonNegativeInt
    candidates: NonNegativeInt
    decorations: Annotated[int, Field(ge=1, le=64)]
    gated: bool
    ordered_hull: NonNegativeInt
    ordering: NonNegativeInt
    elastic: NonNegativeInt
    temperatures: Temperatures
    sweeps: Annotated[int, Field(ge=20)]


class LearningSettings(Settings):
    seed: NonNegativeInt
    temperature: NonNegativeFloat
    rounds: Annotated[int, Field(ge=1, le=50)]
    batch: Annotated[int, Field(ge=1, le=1000)]
    target_sigma: PositiveFloat | None


class AnalysisSettings(Settings):
    bootstrap_seed: NonNegativeInt
    equivalence_margin_gpa: PositiveFloat


class CompoundSettings(Settings):
    most_atoms: NonNegativeInt


class RepeatSettings(Settings):
    elements: list[str]
    seeds: Annotated[list[NonNegativeInt], Field(min_length=2)]


class ScreenSettings(Settings):
    """The sections that a screen and its refinements share."""

    design: DesignSettings
    relaxation: RelaxationSettings
    generator: GeneratorSettings
    ladder: LadderSettings
