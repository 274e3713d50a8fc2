"""Questions across runs."""

from typing import Any

import numpy as np
from aiida import orm
from ase.symbols import Symbols

from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.graph.cases import FAILURE_LABEL, RESULT_LABEL, element_tags
from aiida_lupine.graph.dft_tensors import learnt_tensors
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.queries.graph import load_workflow, workflows
from aiida_lupine.queries.screen import SCREEN_KINDS, screen_results
from aiida_lupine.queries.superseded import by_dft_values, by_refinement
from aiida_lupine.readers import text
from aiida_lupine.records.base import Json
from aiida_lupine.records.benchmark import ArmScores, Predictions
from aiida_lupine.records.dft import DftTensor
from aiida_lupine.records.listings import AlloyRow, ArmRow, CaseRow, DftRow

_COLUMNS = ("formula", "model", "supercell", "n_atoms", "k_vrh", "g_vrh")
_CUBIC_GROUPS = range(195, 231)


def case_query(
    element: str | None = None,
    model: str | None = None,
    formula: str | None = None,
    supercell: int | None = None,
    task: str = "elastic",
    failed: bool = False,
) -> orm.QueryBuilder:
    """A query for the result nodes of cases, oldest first, tagged `result`, to project or extend.

    Args:
        element: Only those that contain this element.
        model: Only this model, by name or by the SHA-256 of its weights.
        formula: Only this reduced formula, with metals first, such as `MgO`.
        supercell: Only cells that were repeated this often along each edge.
        task: The kind of calculation, such as `elastic` or `relax`.
        failed: Give the failed cases in place of the finished ones.
    """
    prefix = FAILURE_LABEL if failed else RESULT_LABEL
    filters: dict[str, Any] = {"label": {"like": f"{prefix}%"}}
    if element is not None:
        filters["description"] = {"like": f"%{element_tags([text.element(element)])}%"}
    filters["attributes.task"] = task
    if model is not None:
        filters["or"] = [{"attributes.model": model}, {"attributes.model_sha256": model}]
    if formula is not None:
        filters["attributes.formula"] = formula
    if supercell is not None:
        filters["attributes.supercell"] = float(supercell)
    return orm.QueryBuilder().append(orm.Data, filters=filters, tag="result").order_by({"result": ["ctime", "uuid"]})


def elastic_results(**filters: Any) -> list[Json]:
    """One row per stored elastic case (GPa).

    Args:
        **filters: Those of `case_query`.
    """
    query = case_query(**filters)
    names = (*_COLUMNS, "space_group", "elastic_tensor", "elastic_tensor_ieee")
    query.add_projection("result", [*(f"attributes.{name}" for name in names), "uuid"])
    rows = []
    for *values, group, tensor, ieee, uuid in query.iterall():
        # The benchmark's cells have no IEEE tensor, since they are in that frame already.
        is_cubic = ieee is None or group in _CUBIC_GROUPS
        constants = cubic_constants(np.array(ieee or tensor)).tolist() if is_cubic else [None] * 3
        row = dict(zip((*_COLUMNS, "c11", "c12", "c44"), (*values, *constants), strict=True))
        rows.append(CaseRow(**row, uuid=str(uuid)).to_dict())
    return rows


def dft_results(element: str | None = None) -> list[Json]:
    """One row for each DFT tensor that later runs learn from (GPa), oldest first.

    Args:
        element: Only crystals that contain it.
    """
    rows = []
    for node in reversed(learnt_tensors()):
        tensor = as_record(DftTensor, node)
        symbols = Symbols(tensor.relaxed.numbers)
        if element is None or text.element(element) in symbols:
            formula = symbols.get_chemical_formula("metal", empirical=True)
            rows.append(DftRow.of(tensor, formula=formula, uuid=node.uuid).to_dict())
    return rows


def arm_results(arm: str | None = None, element: str | None = None, model: str | None = None) -> list[Json]:
    """One row per benchmark, arm and element, with the constants and their MAE (GPa).

    Args:
        arm: Only this one, such as `raw-1x1x1`.
        element: Only this metal.
        model: Only benchmarks whose single model has this name.
    """
    wanted = None if element is None else text.element(element)
    rows = []
    for workflow in workflows("benchmark"):
        outputs = load_workflow(workflow, ["benchmark"]).outputs
        single = as_record(Predictions, outputs.predictions).model
        for name, by_element in sorted(as_record(ArmScores, outputs.scores).rows.items()):
            for symbol, row in sorted(by_element.items()):
                if arm in (None, name) and wanted in (None, symbol) and model in (None, single):
                    rows.append(
                        ArmRow.of(row, element=symbol, arm=name, model=single, workflow=workflow.uuid).to_dict()
                    )
    return rows


def alloy_results(element: str | None = None, model: str | None = None) -> list[Json]:
    """One row per screen and candidate (meV/atom).

    Args:
        element: Only those that contain this element.
        model: Only this model, by name or by the SHA-256 of its weights.
    """
    wanted = None if element is None else text.element(element)
    rows = []
    for workflow in (each for kind in SCREEN_KINDS for each in workflows(kind)):
        spec = workflow.inputs.model.spec
        if model not in (None, spec.name, spec.sha256):
            continue
        result = screen_results(workflow)
        origin = {"temperature": result.temperature, "model": spec.name, "workflow": workflow.uuid}
        for row in result.candidates:
            if wanted is None or wanted in row.composition:
                verdict = {"single_phase_from": row.single_phase_from, "lattice": row.lattice}
                rows.append(AlloyRow.of(row, relaxed_drive=row.relaxed_drive, **verdict, **origin).to_dict())
    return rows


def superseded() -> list[Json]:
    """Each run and set of scores that rests on an expansion, or on a DFT value, that a later run has replaced."""
    return [row.to_dict() for row in (*by_refinement(), *by_dft_values())]
