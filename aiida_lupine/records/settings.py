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
    """Of the random numbers."""
    sets: list[Literal["labels", "calibration", "relaxations", "checks"]]
    """The sets of cells that the model computes."""
    relaxed_labels: bool
    """The user's labels are of relaxed cells."""
    interior: bool
    """Train only on concentrated alloys."""
    bounds: Bounds
    """By element, its lowest and highest atomic fraction."""
    labels: Count | None
    """The number of training cells."""
    labels_per_parameter: Annotated[float, Field(gt=1, le=50)]
    """Sets that number, where it is null."""
    calibration: Count
    """The held-out cells that sigma is fitted to. Result files have this key; it is no calibration of moduli."""
    relaxations: Count | None
    """The cells for the fit of the relaxation energy."""
    checks: Count
    """The cells that judge the finished screen."""
    pin_corners: bool
    """Constrain the mixing energy to zero at each pure element."""
    relaxation_terms: Literal["misfit", "pairs", "triples"]
    """The richest fit of the relaxation energy that is tried."""


class RelaxationSettings(Settings):
    fmax: PositiveFloat
    """The largest force that is left in an alloy cell (eV/A)."""
    phase_fmax: PositiveFloat
    """The same for elements and competing phases."""


class GeneratorSettings(Settings):
    seed: NonNegativeInt
    """Of the random numbers."""
    count: Annotated[int, Field(ge=1, le=2000)]
    """The candidates that are proposed."""
    reward: Literal["conservative", "drive"]
    """`conservative` adds sigma to the drive."""
    bounds: Bounds
    """By element, its lowest and highest atomic fraction."""
    min_elements: PositiveInt
    """The fewest in a candidate."""
    max_elements: PositiveInt | None
    """The most in a candidate."""


class LadderSettings(Settings):
    seed: NonNegativeInt
    """Of the random numbers."""
    candidates: NonNegativeInt
    """How many of the best survivors are relaxed."""
    decorations: Annotated[int, Field(ge=1, le=64)]
    """The cells for each."""
    gated: bool
    """Only those that pass the first rung go higher."""
    ordered_hull: NonNegativeInt
    """How many are set against ordered phases."""
    ordering: NonNegativeInt
    """How many get an ordering temperature."""
    elastic: NonNegativeInt
    """How many get an elastic tensor."""
    temperatures: Temperatures
    """The range of the Monte Carlo (K)."""
    sweeps: Annotated[int, Field(ge=20)]
    """Sets the length of the Monte Carlo."""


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
    """Which cells are computed."""
    relaxation: RelaxationSettings
    """How tightly they relax."""
    generator: GeneratorSettings
    """The search for candidates."""
    ladder: LadderSettings
    """The costlier checks."""
