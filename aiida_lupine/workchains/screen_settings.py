"""What each section of the screen's settings may hold. protocols.yaml has the values and their meaning."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from aiida_lupine.worker.protocol import Strict

Bounds = dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]]
Count = Annotated[int, Field(ge=10, le=50_000)]


class System(Strict):
    elements: list[str]
    lattice: Literal["bcc", "fcc"] | None
    lattice_constant: Annotated[float, Field(gt=2, lt=8)] | None
    repeats: Annotated[int, Field(ge=2, le=6)]
    cutoffs: Annotated[list[Annotated[float, Field(gt=0, le=10)]], Field(min_length=1, max_length=2)] | None


class Design(Strict):
    seed: NonNegativeInt
    sets: list[Literal["labels", "calibration", "relaxations", "checks"]]
    relaxed_labels: bool
    interior: bool
    bounds: Bounds
    labels: Count | None
    labels_per_parameter: Annotated[float, Field(gt=1, le=50)]
    calibration: Count
    relaxations: Count | None
    checks: Count
    pin_corners: bool
    relaxation_terms: Literal["misfit", "pairs", "triples"]


class Relaxation(Strict):
    fmax: PositiveFloat
    phase_fmax: PositiveFloat


class Generator(Strict):
    seed: NonNegativeInt
    count: Annotated[int, Field(ge=1, le=2000)]
    reward: Literal["conservative", "drive"]
    bounds: Bounds
    min_elements: PositiveInt
    max_elements: PositiveInt | None


class Ladder(Strict):
    seed: NonNegativeInt
    candidates: NonNegativeInt
    decorations: Annotated[int, Field(ge=1, le=64)]
    gated: bool
    ordered_hull: NonNegativeInt
    ordering: NonNegativeInt
    elastic: NonNegativeInt
    temperatures: Annotated[list[PositiveFloat], Field(min_length=2, max_length=2)]
    sweeps: Annotated[int, Field(ge=20)]


class Learning(Strict):
    seed: NonNegativeInt
    temperature: NonNegativeFloat
    rounds: Annotated[int, Field(ge=1, le=50)]
    batch: Annotated[int, Field(ge=1, le=1000)]
    target_sigma: PositiveFloat | None


SECTIONS: dict[str, type[Strict]] = {
    "system": System,
    "design": Design,
    "relaxation": Relaxation,
    "generator": Generator,
    "ladder": Ladder,
}
