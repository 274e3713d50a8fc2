"""The results of an elastic campaign."""

from typing import Annotated, Literal

from pydantic import Field

from aiida_lupine.records.base import Cell, Record
from aiida_lupine.records.calibration import Accuracies, Assessment, ChemistryAccuracy
from aiida_lupine.records.cases import ElasticProperties, Failure, Geometry
from aiida_lupine.records.dft import DftCheck
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.provenance import ResultFile
from aiida_lupine.records.tasks import ElasticTask

Flag = Literal["unstable", "nonlinear", "symmetry_changed", "saddle"]


class Origin(Record):
    source: str
    """The file, node or label that the structure came from."""
    formula: str | None
    """The chemical formula."""
    name: str | None = None
    """The caller's label for it, or its node's."""
    notes: list[str] = []
    """What the reader assumed or ignored."""


class Source(Origin):
    label: str
    """Of its links in the graph, and of the workflow's outputs."""
    refused: str | None = None
    """Why it was not computed."""


class Success(Assessment):
    status: Literal["ok"] = "ok"
    """Whether there is a result."""
    flags: list[Flag]
    """Warnings about the tensor."""


class CampaignSummary(Record):
    rows: dict[str, Annotated[Success | Failure, Field(discriminator="status")]]


class CrystalResult(ElasticProperties, Success):
    """One crystal's tensor and moduli (GPa), with its flags and any error bars."""

    method: Literal["mlip"] = "mlip"
    """Whether a model or DFT gave it."""
    n_atoms: int
    """In the cell."""
    relaxed: Geometry
    """The relaxed structure."""
    runtime_seconds: float
    """The time of the calculation, with the model loaded."""


class ComputedCrystal(CrystalResult, Origin):
    uuid: str
    """The node that first holds these numbers."""
    dft: Annotated[DftCheck | Failure, Field(discriminator="status")] | None = None
    """Absent where DFT was not asked for."""

    def cells(self) -> dict[str, Cell]:
        row = {"source": None, "formula": None, "status": None, "reason": None, **super().cells()}
        row.pop("calibrated", None)
        row["flags"] = " ".join(self.flags)
        for name, value in self.calibrated.items() if self.calibrated else ():
            if isinstance(value, list):
                row[f"calibrated_{name}_low"], row[f"calibrated_{name}_high"] = value
            else:
                row[f"calibrated_{name}"] = value
        for i, line in enumerate(self.elastic_tensor_ieee or ()):
            row |= {f"ieee_c{i + 1}{j + 1}": line[j] for j in range(i, 6)}
        if self.dft:
            row |= {f"dft_{name}": value for name, value in self.dft.cells().items() if name != "method"}
        return row


class UncomputedCrystal(Failure, Origin):
    uuid: str
    """Its node in the graph."""


class CalibrationUsed(Record):
    uuid: str
    """Its node in the graph."""
    operator: str
    """The kind of correction."""
    n_crystals: int
    """How many crystals it rests on."""
    measured_on_own: ChemistryAccuracy | None = None
    """Its accuracy on the user's crystals, if they were added to the shipped set."""
    measured: Accuracies | None = None
    """By its nested cross-validation."""
    label: str | None = None
    """Where it came from."""


class ElasticFile(ResultFile):
    """Elastic tensors and moduli, in GPa."""

    schema_version: Literal["lupine.elastic.v1"] = "lupine.elastic.v1"
    """The kind of file, and its format."""
    model: ModelIdentity
    """Which model."""
    protocol: ElasticTask
    """The settings of the elastic calculation."""
    calibration: CalibrationUsed | None = None
    """The one that gave the error bars."""
    structures: list[Annotated[ComputedCrystal | UncomputedCrystal, Field(discriminator="status")]]
    """One for each crystal that was given."""

    @property
    def computed(self) -> list[ComputedCrystal]:
        return [entry for entry in self.structures if isinstance(entry, ComputedCrystal)]

    @property
    def failed(self) -> list[UncomputedCrystal]:
        return [entry for entry in self.structures if isinstance(entry, UncomputedCrystal)]
