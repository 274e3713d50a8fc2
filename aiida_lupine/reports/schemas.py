"""What the result files hold. `python -m aiida_lupine.reports.schemas` rewrites the JSON Schemas in the package."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt

from aiida_lupine.correction.calibration import Calibration

SCHEMA_FOLDER = Path(__file__).parents[1] / "data" / "schemas"
Interval = Annotated[list[float], Field(min_length=2, max_length=2)]
Constants = Annotated[list[float], Field(min_length=3, max_length=3)]
Tensor = Annotated[list[Annotated[list[float], Field(min_length=6, max_length=6)]], Field(min_length=6, max_length=6)]


class Open(BaseModel):
    """Later releases may add keys."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, strict=True, use_attribute_docstrings=True)


class BenchmarkProvenance(Open):
    run_at: str
    generated_by: str
    workflow_uuid: str | None = None
    imported: bool = False


class ArmSummary(Open):
    mae_cij_mean: NonNegativeFloat
    """Mean over elements of the MAE of C11, C12 and C44 against PBE."""
    mae_cij_median: NonNegativeFloat
    runtime_seconds: NonNegativeFloat
    core_hours: NonNegativeFloat
    n_cases: PositiveInt
    supercell: PositiveInt
    mae_cij_ci95: Interval | None = None
    mae_cij_mean_r2scan: NonNegativeFloat | None = None
    uses_held_out_reference: bool | None = None
    """The prediction uses the scored element's own targets, so the arm cannot be deployed."""


class BenchmarkRow(Open):
    element: str
    arm: str
    c11: float
    c12: float
    c44: float
    mae: NonNegativeFloat
    runtime_seconds: NonNegativeFloat
    n_atoms: PositiveInt
    supercell: PositiveInt
    cores: float = 1
    mae_r2scan: NonNegativeFloat | None = None
    c44_small_strain: float | None = None
    stable: bool | None = None
    uuid: str | None = None
    """The node that first holds these constants."""
    sigma: Constants | None = None
    """In the deployable arm, of C11, C12 and C44."""
    fit_uuid: str | None = None
    """The leave-one-out fit behind a corrected row."""


class Target(Open):
    pbe: Constants
    r2scan: Constants
    source: str


class FailedCase(Open):
    element: str
    model: str
    reason: str


class Benchmark(Open):
    """The five-arm elastic benchmark, in GPa. Keys that the preprint's own file lacks are optional."""

    schema_version: Literal["lupine.mlip_elastic_benchmark.v1"]
    provenance: BenchmarkProvenance
    arms: dict[str, ArmSummary]
    cost_ratios: dict[str, float]
    claims: dict[str, bool]
    per_element: list[BenchmarkRow]
    caveats: list[str]
    caveat_flags: list[str] = []
    targets: dict[str, Target] = {}
    failed_cases: list[FailedCase] = []


class Provenance(Open):
    workflow_uuid: str
    run_at: str
    generated_by: str


class Model(Open):
    name: str
    sha256: str | None


class Terms(Open):
    """drive = expansion - relaxation - entropy - hull"""

    expansion: float
    """The random alloy on the shared lattice, above the elements' ground states."""
    relaxation: float
    entropy: float
    """T times the ideal entropy."""
    hull: float
    hull_phases: dict[str, float]
    """The share of the atoms in each competing phase."""
    sigma_expansion: NonNegativeFloat
    sigma_relaxation: NonNegativeFloat


class Candidate(Open):
    formula: str
    composition: dict[str, float]
    drive: float
    sigma: NonNegativeFloat
    conservative: float
    leverage: NonNegativeFloat
    uncertain: bool
    survives: bool
    terms: Terms
    relaxed_drive: float | None = None
    mixing_enthalpy: float | None = None
    """Against the relaxed elements on the parent lattice."""
    n_left_lattice: int | None = None
    disagreement: float | None = None
    """The second model's mixing enthalpy minus the first's."""
    ordered_drive: float | None = None
    overtaking_temperature: NonNegativeFloat | None = None
    """Above it, ideal entropy puts the solid solution below the hull with the ordered phases."""
    ordering_temperature: NonNegativeFloat | None = None
    """Null, with `ordering_reason`, where there is none."""
    ordering_uncertainty: NonNegativeFloat | None = None
    ordering_kind: Literal["ordering", "phase separation"] | None = None
    ordering_energies: Literal["shared lattice", "relaxed"] | None = None
    elastic_tensor: Tensor | None = None
    """GPa, averaged to cubic symmetry."""
    pugh_ratio: float | None = None
    """G / K"""
    rungs: list[str] = []
    stopped_because: str | None = None


class Checks(Open):
    """The screen against relaxed cells that no fit has seen."""

    n_checks: int
    rmse: NonNegativeFloat
    within_one_sigma: NonNegativeFloat
    within_two_sigma: NonNegativeFloat
    rows: list[dict[str, Any]]


class Scores(Open):
    provenance: Provenance
    model: Model
    temperature: NonNegativeFloat
    candidates: list[Candidate]


class Ladder(Scores):
    """Compositions that were sent up the ladder, in meV/atom and K."""

    schema_version: Literal["lupine.alloy_ladder.v1"]


class Screen(Scores):
    """An alloy screen, in meV/atom, A and K."""

    schema_version: Literal["lupine.alloy_screen.v1"]
    labels: Literal["model", "user"]
    system: dict[str, Any]
    expansion: dict[str, Any]
    relaxation: dict[str, Any]
    sigma: dict[str, float]
    corners: list[Candidate]
    checks: Checks
    n_survivors: int
    caveats: list[str]
    caveat_flags: list[str]


class Calibrated(Open):
    k_vrh: float
    g_vrh: float
    k_interval90: Interval
    g_interval90: Interval


class Crystal(Open):
    source: str
    formula: str | None
    status: Literal["ok", "failed"]
    uuid: str
    reason: str | None = None
    elastic_tensor: Tensor | None = None
    """Voigt order xx yy zz yz xz xy, in the input's frame."""
    elastic_tensor_ieee: Tensor | None = None
    k_vrh: float | None = None
    g_vrh: float | None = None
    youngs_modulus: float | None = None
    poisson_ratio: float | None = None
    stable: bool | None = None
    flags: list[str] = []
    calibrated: Calibrated | None = None
    """Null for an unstable tensor."""
    leverage: NonNegativeFloat | None = None
    uncertain: bool | None = None


class Elastic(Open):
    """Elastic tensors and moduli, in GPa."""

    schema_version: Literal["lupine.elastic.v1"]
    provenance: Provenance
    model: Model
    protocol: dict[str, Any]
    structures: list[Crystal]


class CalibrationFile(Open):
    """A correction of K and G (GPa) with its cross-validation."""

    schema_version: Literal["lupine.calibration.v1"]
    provenance: Provenance
    model: Model
    n_reference: PositiveInt
    failed_crystals: list[dict[str, str]]
    validation: dict[str, Any]
    calibration: Calibration


MODELS: dict[str, type[Open]] = {
    "benchmark": Benchmark,
    "elastic": Elastic,
    "calibration": CalibrationFile,
    "screen": Screen,
    "ladder": Ladder,
}


def json_schema(name: str) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **MODELS[name].model_json_schema()}


if __name__ == "__main__":
    for name in MODELS:
        (SCHEMA_FOLDER / f"{name}.schema.json").write_text(json.dumps(json_schema(name), indent=1) + "\n")
