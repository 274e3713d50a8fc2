"""The files that pass between the submitting side and the worker."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from aiida_lupine.potentials.names import ModelSpec

ALGORITHM_VERSION = 1
"""Part of every case's key. Raise it when a change alters any result, so that stored cases are not reused."""

JOB_FILE = "job.json"
RESULT_FILES = "results-*.jsonl"
WEIGHTS_FOLDER = "weights"

Strains = Annotated[list[Annotated[float, Field(gt=0, le=0.1)]], Field(min_length=1)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Task(Strict):
    def identity(self) -> dict[str, Any]:
        """Equal for tasks that give the same results, also after a release adds a setting with a default."""
        settings = self.model_dump(exclude_defaults=True)
        return settings | self.model_dump(include={"kind"}) | {"algorithm_version": ALGORITHM_VERSION}


class ElasticTask(_Task):
    """Relax a crystal, strain it and fit its elastic tensor."""

    kind: Literal["elastic"] = "elastic"
    fmax: PositiveFloat
    """The largest force (eV/A) and virial per atom (eV) that a relaxation leaves."""
    normal_strains: Strains
    """Green-Lagrange strains, each applied with both signs."""
    shear_strains: Strains
    """Tensor shears, that is, half the engineering shear."""
    relax_ions: bool
    """Whether the ions relax under strain."""
    small_shear: PositiveFloat | None = None
    """Also fit the tensor with this shear alone."""
    any_crystal: bool = False
    """Also give the tensor in the IEEE frame, and the space group before relaxing; a cubic metal needs neither."""
    supercell: Annotated[int, Field(ge=1, le=8)] = 1
    symmetry: bool = True
    symprec: PositiveFloat = 1e-3
    max_steps: PositiveInt = 500
    seed: int | None = None
    """Start from a lattice constant up to 1% off, drawn with this seed."""
    backend: Literal["lupine", "matcalc"] = "lupine"

    def atom_evaluations(self, atoms: int) -> float:
        """A rough measure of cost, for packing jobs."""
        evaluations = 20 + 8 * min(atoms, 30) if self.relax_ions else 12
        return atoms * self.supercell**3 * evaluations * (4 if self.backend == "matcalc" else 1)


class RelaxTask(_Task):
    """Relax the ions and the cell of one structure."""

    kind: Literal["relax"] = "relax"
    fmax: PositiveFloat
    max_steps: PositiveInt = 500

    def atom_evaluations(self, atoms: int) -> float:
        return 15 * atoms


class DecorationsTask(_Task):
    """The energies of many decorations of one cell: as given and, with `fmax`, relaxed."""

    kind: Literal["decorations"] = "decorations"
    fmax: PositiveFloat | None = None
    max_steps: PositiveInt = 500

    def atom_evaluations(self, atoms: int) -> float:
        return atoms * (45 if self.fmax else 1)


class OrderingTask(_Task):
    """Canonical Monte Carlo of a decorated cell of `repeats`^3 cubes, with a cluster expansion."""

    kind: Literal["ordering"] = "ordering"
    elements: list[str]
    lattice: Literal["bcc", "fcc"]
    cutoffs: list[PositiveFloat]
    """In lattice constants."""
    parameters: list[float]
    """meV/atom"""
    repeats: PositiveInt
    temperatures: Annotated[list[PositiveFloat], Field(min_length=2, max_length=2)]
    """The lowest and the highest (K)."""
    sweeps: PositiveInt
    """At each temperature near the transition."""
    seed: int

    def atom_evaluations(self, atoms: int) -> float:
        return 10 * atoms * self.sweeps


Task = Annotated[ElasticTask | RelaxTask | DecorationsTask | OrderingTask, Field(discriminator="kind")]


class Structure(Strict):
    numbers: list[int]
    lattice: list[list[float]]
    fractional: list[list[float]]
    decorations: list[list[int]] = []
    """For a set of cells, the atomic numbers of each."""

    @classmethod
    def from_atoms(cls, atoms: Any) -> "Structure":
        fractional = atoms.get_scaled_positions(wrap=False)
        return cls(
            numbers=atoms.numbers.tolist(),
            lattice=atoms.cell.array.tolist(),
            fractional=fractional.tolist(),
            decorations=atoms.info["decorations"].tolist() if "decorations" in atoms.info else [],
        )


class Case(Strict):
    label: str
    task: str
    structure: Structure


class Job(Strict):
    algorithm_version: int
    model: ModelSpec
    device: str
    cores: PositiveInt
    tasks: dict[str, Task]
    cases: list[Case]


class Started(Strict):
    """A worker process has loaded its model."""

    record: Literal["started"] = "started"
    model_sha256: str | None
    evaluator: str
    evaluator_note: str | None
    versions: dict[str, str]
    processor: str
    startup_seconds: float


class Refused(Strict):
    """The worker can compute nothing."""

    record: Literal["refused"] = "refused"
    cause: Literal["model", "weights", "version"]
    reason: str


class Finished(Strict):
    """One case has ended, with `values` or with the `reason` why it failed."""

    record: Literal["finished"] = "finished"
    label: str
    reason: str | None = None
    values: dict[str, Any] = {}
    runtime_seconds: float
    cores: int
    n_evaluations: int
    elapsed_seconds: float
    """Since the worker started."""


Record = Annotated[Started | Refused | Finished, Field(discriminator="record")]
