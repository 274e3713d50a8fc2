"""The steps of one crystal's DFT. Each gives the cells to compute next, or the `outcome`."""

from typing import Any

from aiida import orm

from aiida_lupine.dft.cells import primitive, refusal
from aiida_lupine.dft.guiding import Request, advance
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.dft_tensors import TENSOR_LABEL
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_atoms, to_node
from aiida_lupine.records.cases import Failure, HessianValues
from aiida_lupine.records.crystals import CrystalResult
from aiida_lupine.records.dft import DftSettings, DftTensor, ScfValues

_WIDEST_INTERVAL = 0.4  # As a share of the modulus, from end to end.


def _is_uncertain(result: CrystalResult) -> bool:
    found = result.calibrated
    if found is None or result.uncertain or result.flags:
        return True
    intervals = ((found.k_vrh, found.k_interval90), (found.g_vrh, found.g_interval90))
    return any(high - low > _WIDEST_INTERVAL * value for value, (low, high) in intervals)


@calcfunction(revision=1)
def choose_dft_crystals(settings: orm.Dict, **namespaces: Any) -> orm.List:
    """The labels of those `results` that get DFT."""
    takes_all = as_record(DftSettings, settings).which == "all"
    results = as_records(CrystalResult, namespaces.get("results", {}))
    return orm.List([label for label, result in results.items() if takes_all or _is_uncertain(result)])


@calcfunction(revision=1)
def begin_dft(crystal: orm.StructureData, settings: orm.Dict) -> dict[str, orm.Data]:
    """The primitive `cell`, or the `outcome` if DFT cannot take it."""
    cell = primitive(Frame.from_atoms(to_atoms(crystal))).cell
    if reason := refusal(cell, as_record(DftSettings, settings)):
        return {"outcome": as_node(Failure(reason=reason))}
    return {"cell": to_node(cell.to_atoms())}


@calcfunction(revision=2)
def advance_dft(crystal: orm.StructureData, guide: orm.ArrayData, settings: orm.Dict, **done: Any) -> dict[str, Any]:
    """The next `cells.scf_<number>` with their `task`, or the `outcome`. `done` are the results of all earlier ones."""
    chosen = as_record(DftSettings, settings)
    step = advance(
        Frame.from_atoms(to_atoms(crystal)),
        as_record(HessianValues, guide).hessian,
        chosen,
        list(as_records(ScfValues, done).values()),
    )
    if not isinstance(step, Request):
        teaches = isinstance(step, DftTensor) and chosen.goal == "tensor" and chosen.is_reference_quality
        return {"outcome": as_node(step, TENSOR_LABEL if teaches else "", crystal.label)}
    cells = {
        f"scf_{number:04d}": to_node(cell.to_atoms(), spins=step.task.spins)
        for number, cell in enumerate(step.cells, len(done))
    }
    return {"cells": cells, "task": as_node(step.task)}


@calcfunction(revision=1)
def give_up_dft(crystal: orm.StructureData, reason: orm.Str) -> orm.Dict:
    """The outcome of a crystal for which a calculation failed."""
    return as_node(Failure(reason=reason.value), description=crystal.label)
