"""What a case gives. The worker returns the values, and the graph stores them with their origin."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from aiida_lupine.records.base import Array, Record, Tensor, Vector


class Geometry(Record):
    """Atoms in a periodic cell."""

    numbers: list[int]
    """Atomic numbers."""
    lattice: list[Vector]
    """The cell vectors as rows (A)."""
    fractional: list[Vector]
    """The atoms' positions, in units of the cell vectors."""

    @property
    def volume_per_atom(self) -> float:
        """A^3"""
        return abs(float(np.linalg.det(self.lattice))) / len(self.numbers)


class RelaxedCrystal(Record):
    n_atoms: int
    """In the cell."""
    energy: float
    """Of the relaxed cell (eV)."""
    relaxed: Geometry
    """The relaxed structure."""


class Moduli(Record):
    """What follows from an elastic tensor (GPa). They mean little unless it is `stable`."""

    k_voigt: float
    """Voigt's upper bound on the bulk modulus (GPa)."""
    k_reuss: float
    """Reuss's lower bound on it (GPa)."""
    k_vrh: float
    """The bulk modulus (GPa): the mean of Voigt's upper and Reuss's lower bound, which is Hill's average."""
    g_voigt: float
    """Voigt's upper bound on the shear modulus (GPa)."""
    g_reuss: float
    """Reuss's lower bound on it (GPa)."""
    g_vrh: float
    """The shear modulus (GPa), in the same way."""
    youngs_modulus: float
    """From the Hill averages (GPa)."""
    poisson_ratio: float
    """From the Hill averages."""
    universal_anisotropy: float
    """5 G_V / G_R + K_V / K_R - 6, which is zero for an isotropic crystal."""
    lowest_eigenvalue: float
    """Of the tensor (GPa)."""
    stable: bool
    """The tensor is positive definite."""


class StressSample(Record):
    direction: int
    """The place of the strain in Voigt order, from 0."""
    strain: float
    stress: list[Vector]
    """GPa, positive in tension."""


class ElasticProperties(Moduli):
    elastic_tensor: Tensor
    """GPa, in Voigt order (xx yy zz yz xz xy) and the input's frame."""
    elastic_tensor_ieee: Tensor | None = None
    """The same in the axes of IEEE standard 176."""
    nonlinearity: float | None = None
    """The tensor at the largest strains minus that at the smallest, relative to the tensor."""
    space_group: int | None = None
    """Its number, after relaxing."""
    space_group_as_given: int | None = None
    """Before relaxing."""


class ElasticValues(ElasticProperties, RelaxedCrystal):
    task: Literal["elastic"] = "elastic"
    samples: list[StressSample] = []
    small_strain_tensor: Tensor | None = None
    """Fitted with the task's `small_shear`."""
    saddle: bool | None = None
    """Some move of the ions in the fixed cell lowers the energy. Absent where the task does not look."""
    features: list[float] | None = None
    """How the network sees the relaxed crystal: the mean over its atoms of the readout's input."""


class RelaxValues(RelaxedCrystal):
    task: Literal["relax"] = "relax"


class DecorationsValues(Record):
    """Each array has an entry for each decoration."""

    task: Literal["decorations"] = "decorations"
    n_atoms: int
    n_cells: int
    numbers: Array
    energy: Array
    """As given (eV)."""


class RelaxedDecorationsValues(DecorationsValues):
    relaxed_energy: Array
    """eV"""
    converged: Array
    volume: Array
    """A^3"""
    displacement: Array
    """The atoms' RMS move, in units of their spacing."""
    distortion: Array
    """The cell's largest stretch over its smallest, minus 1."""
    lattice: Array | None = None
    fractional: Array | None = None
    """The relaxed cells, if the task keeps them."""

    def relaxed_cells(self) -> list[Geometry]:
        """Those that converged and were kept."""
        if self.lattice is None or self.fractional is None:
            return []
        return [
            Geometry(
                numbers=self.numbers[n].tolist(),
                lattice=self.lattice[n].tolist(),
                fractional=self.fractional[n].tolist(),
            )
            for n in np.flatnonzero(self.converged)
        ]


class ShortRangeOrder(Record):
    temperature: list[float]
    """K"""
    energy: list[float]
    """meV/atom"""
    order: list[float]
    """The amplitude of the strongest concentration wave."""
    warren_cowley: dict[str, list[float]]
    """Of the first shell, by pair of elements. Below zero, the two attract."""


class Transition(Record):
    ordering_temperature: float | None = None
    """K. Null, with `ordering_reason`, where there is none."""
    ordering_uncertainty: float | None = None
    """K. It leaves out the error of the expansion and of the model."""
    ordering_kind: Literal["ordering", "phase separation"] | None = None
    """What happens at that temperature."""
    ordering_wave: Vector | None = None
    """In units of 2 pi / a."""
    ordering_reason: str | None = None
    """Why there is no temperature."""
    relaxation_factor: float | None = None
    """The share of the ordering energy that is left once the atoms relax. The temperature has been scaled by it."""
    short_range_order: ShortRangeOrder | None = None
    """How order changes with temperature."""


class OrderingValues(Transition):
    task: Literal["ordering"] = "ordering"
    n_atoms: int


class HessianValues(Record):
    task: Literal["hessian"] = "hessian"
    n_atoms: int
    hessian: Array
    """eV/A^2, in the coordinates of `dft.coordinates`."""


Values = Annotated[
    ElasticValues | RelaxValues | RelaxedDecorationsValues | DecorationsValues | OrderingValues | HessianValues,
    Field(union_mode="left_to_right"),
]


class Failure(Record):
    status: Literal["failed"] = "failed"
    """Whether there is a result."""
    reason: str
    """Why there is no result."""


class CaseOrigin(Record):
    """What every case's node says, also that of a failed one."""

    key: str
    task: Any
    """The task's kind."""
    status: Literal["ok", "failed"]
    reason: str | None
    formula: str | None
    """Reduced, with metals first; null for a set of decorations."""
    elements: list[str]
    supercell: int
    method: Literal["mlip"] = "mlip"
    model: str
    model_sha256: str | None
    evaluator: str
    algorithm_version: int
    """The task's revision."""
    runtime_seconds: float
    cores: int
    n_evaluations: int


class ElasticResult(ElasticValues, CaseOrigin):
    """All that an elastic case's node holds."""


class JobSummary(Record):
    model_sha256: str | None
    """The checksum of the weights."""
    evaluator: str
    """The implementation that ran the model."""
    evaluator_note: str | None
    """Why a faster evaluator was not used."""
    versions: dict[str, str]
    """Of Python and of the packages that ran."""
    processor: str
    """Its name."""
    startup_seconds: float
    """The time until the model was loaded."""
    job_seconds: float
    """The worker's whole time."""
