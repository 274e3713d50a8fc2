"""What DFT is asked for, and what it gives."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from aiida_lupine.records.base import Json, Record, Settings, Tensor, Vector
from aiida_lupine.records.cases import Failure, Moduli, RelaxedCrystal
from aiida_lupine.records.plans import PlannedCase
from aiida_lupine.records.tasks import Cutoffs, ScfTask

MagneticState = Literal["non-magnetic", "ferromagnetic", "ferrimagnetic", "antiferromagnetic"]
Goal = Literal["tensor", "clamped tensor", "energy"]


class DftSettings(Settings):
    goal: Goal
    which: Literal["all", "uncertain"]
    """The crystals of a campaign that get DFT."""
    budget: Annotated[int, Field(ge=1, le=1000)]
    """The most compounds and elements that are computed for a verdict."""
    metal_spacing: Annotated[float, Field(ge=0.02, le=1)]
    insulator_spacing: Annotated[float, Field(ge=0.02, le=1)]
    """The largest distance between k-points (1/A, with the factor of 2 pi)."""
    smearing: PositiveFloat
    """Ry"""
    strain: Annotated[float, Field(gt=0, le=0.05)]
    most_steps: PositiveInt
    """Of a relaxation."""
    most_atoms: PositiveInt
    """In a primitive cell."""
    spin_orders: Annotated[int, Field(ge=0, le=50)] = 0
    """The most orders of antiparallel spins that are tried."""
    cutoffs: dict[str, Cutoffs]
    """For each element that has a pseudopotential."""
    parameters: dict[str, Json]
    """Further input of the DFT code; for pw.x, by namelist."""

    @property
    def is_reference_quality(self) -> bool:
        """Its results may teach later runs. Those of coarse meshes, or with a user's further input, do not."""
        return self.metal_spacing <= 0.2 and self.insulator_spacing <= 0.3 and not self.parameters


class ScfValues(Record):
    energy: float
    """eV"""
    forces: list[Vector]
    """eV/A"""
    stress: list[Vector]
    """GPa, positive in tension."""
    gap: float
    """On the mesh of k-points (eV). It is zero for a metal, and where no empty band was computed."""
    moment: float
    absolute_moment: float
    """Bohr magnetons per atom."""
    core_seconds: float


class ScfResult(ScfValues):
    """All that the node of a DFT case holds."""

    key: str
    method: Literal["dft"] = "dft"
    functional: str


class DftLanePlan(Record):
    """Calculations that run one after another. Nodes are named by UUID."""

    cases: list[PlannedCase]
    code: str
    pseudos: dict[str, str]
    parameters: dict[str, Json]
    options: Json


class DftEnergy(RelaxedCrystal):
    """A primitive cell, or that of its order of spins, which DFT has relaxed."""

    status: Literal["ok"] = "ok"
    """Whether there is a result."""
    method: Literal["dft"] = "dft"
    """Whether a model or DFT gave it."""
    n_scf: int
    """The self-consistent calculations behind it."""
    core_seconds: float
    """Its cost, as time times cores."""
    settings: ScfTask
    """Of those calculations."""
    magnetic_state: MagneticState
    """The lowest that DFT found."""
    moment: float
    """Bohr magnetons per atom."""
    absolute_moment: float | None = None
    """The same, without opposite spins cancelling."""


class DftTensor(Moduli, DftEnergy):
    elastic_tensor: Tensor
    """GPa, in Voigt order (xx yy zz yz xz xy) and the input's frame."""
    elastic_tensor_ieee: Tensor
    """The same in the axes of IEEE standard 176."""


class DftCheck(DftTensor):
    """DFT's tensor beside the MLIP's error bars."""

    uuid: str
    """Its node in the graph."""
    k_interval_held: bool | None = None
    """DFT's bulk modulus lies within the calibrated 90% interval."""
    g_interval_held: bool | None = None
    """The same for the shear modulus. Both are absent where there is no interval."""


def outcome_from(content: Mapping[str, Any]) -> DftEnergy | Failure:
    """From the node in which a crystal's DFT ended."""
    if content["status"] == "failed":
        return Failure.from_dict(content)
    return (DftTensor if "elastic_tensor" in content else DftEnergy).from_dict(content)
