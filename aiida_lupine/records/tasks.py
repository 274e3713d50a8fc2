"""What a case asks for."""

from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from aiida_lupine.records.base import Json, Settings

Strains = Annotated[list[Annotated[float, Field(gt=0, le=0.1)]], Field(min_length=1)]
Temperatures = Annotated[list[PositiveFloat], Field(min_length=2, max_length=2)]
Cutoffs = Annotated[list[PositiveFloat], Field(min_length=2, max_length=2)]
Lattice = Literal["bcc", "fcc"]


class _Task(Settings):
    revision: ClassVar[int] = 1
    """Raise it when the task's result changes or gains a field, so that stored cases are not reused."""

    def identity(self) -> Json:
        """Equal for tasks that give the same results, also after a release adds a setting with a default."""
        settings = self.model_dump(exclude_defaults=True)
        return settings | self.model_dump(include={"kind"}) | {"algorithm_version": self.revision}


class ElasticTask(_Task):
    """Relax a crystal, strain it and fit its elastic tensor."""

    revision: ClassVar[int] = 3
    moduli_unchanged_since: ClassVar[int] = 1
    """The earliest revision that gives today's moduli. A calibration made before it no longer holds."""

    kind: Literal["elastic"] = "elastic"
    """Which task this is."""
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
    """Also give the IEEE tensor, the space group as given and the network's features, and look for a saddle point."""
    features: bool = False
    """Also give the network's features."""
    supercell: Annotated[int, Field(ge=1, le=8)] = 1
    """Conventional cells along each edge."""
    symmetry: bool = True
    """Apply only the strains that the point group needs."""
    symprec: PositiveFloat = 1e-3
    """The tolerance for symmetry (A)."""
    max_steps: PositiveInt = 500
    """Of a relaxation."""
    seed: int | None = None
    """Start from a lattice constant up to 1% off, drawn with this seed."""
    backend: Literal["lupine", "matcalc"] = "lupine"
    """`matcalc` is the slow reference."""

    def atom_evaluations(self, atoms: int) -> float:
        """A rough measure of cost, for packing jobs."""
        evaluations = 20 + 8 * min(atoms, 30) if self.relax_ions else 12
        return atoms * self.supercell**3 * evaluations * (4 if self.backend == "matcalc" else 1)


class RelaxTask(_Task):
    """Relax the ions and the cell of one structure."""

    revision: ClassVar[int] = 2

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
    keep_cells: bool = False
    """Also give the relaxed cells."""

    def atom_evaluations(self, atoms: int) -> float:
        return atoms * (45 if self.fmax else 1)


class OrderingTask(_Task):
    """Canonical Monte Carlo of a decorated cell of `repeats`^3 cubes, with a cluster expansion."""

    revision: ClassVar[int] = 2

    kind: Literal["ordering"] = "ordering"
    elements: list[str]
    lattice: Lattice
    cutoffs: list[PositiveFloat]
    """In lattice constants."""
    parameters: list[float]
    """meV/atom"""
    repeats: PositiveInt
    temperatures: Temperatures
    """The lowest and the highest (K)."""
    sweeps: PositiveInt
    """At each temperature near the transition."""
    seed: int
    fmax: PositiveFloat | None = None
    """With it (eV/A), the transition is scaled to the ordering energy of relaxed cells."""

    def atom_evaluations(self, atoms: int) -> float:
        """The Monte Carlo counts for as long as a fused TensorNet would take."""
        return atoms * (0.1 * self.sweeps + 20 * bool(self.fmax))


class HessianTask(_Task):
    """The second derivatives of the energy, by the strain and by the ions' positions."""

    kind: Literal["hessian"] = "hessian"

    def atom_evaluations(self, atoms: int) -> float:
        return atoms * 2 * (6 + 3 * atoms)


class ScfTask(_Task):
    """One self-consistent DFT calculation of energy, forces and stress."""

    kind: Literal["scf"] = "scf"
    """Which task this is."""
    mesh: Annotated[list[PositiveInt], Field(min_length=3, max_length=3)]
    """Of k-points, with one at the origin."""
    cutoffs: Cutoffs
    """For the wave functions and for the density (Ry)."""
    smearing: NonNegativeFloat
    """The width of cold smearing (Ry); zero for an insulator."""
    spin: bool
    """Whether it is spin-polarised."""
    spins: list[Literal[-1, 0, 1]] | None = None
    """How each atom's spin starts: up, down or at none. Absent where all start parallel."""
    accuracy: PositiveFloat
    """The error of the energy at which the SCF ends (Ry per atom)."""


MlipTask = ElasticTask | RelaxTask | DecorationsTask | OrderingTask | HessianTask
Task = Annotated[MlipTask, Field(discriminator="kind")]
"""What the worker can do."""
REVISIONS = {task.model_fields["kind"].default: task.revision for task in get_args(MlipTask)}
