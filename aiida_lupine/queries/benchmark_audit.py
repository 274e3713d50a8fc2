"""Checks of a benchmark's graph. Each yields the faults that it finds."""

from collections.abc import Iterator

import numpy as np
from aiida import orm

from aiida_lupine.correction import arms
from aiida_lupine.correction.deployable import crystals_of
from aiida_lupine.correction.operators import corrected_arms
from aiida_lupine.elasticity.metals import cubic_prediction
from aiida_lupine.graph.nodes import as_record, as_records
from aiida_lupine.graph.walks import data_ancestors, inputs_of, outputs_of
from aiida_lupine.queries.benchmark import row_sources
from aiida_lupine.records.benchmark import (
    ArmRows,
    BenchmarkFile,
    CompoundPredictions,
    CompoundTargets,
    Ensemble,
    OperatorFit,
    Target,
)
from aiida_lupine.records.cases import ElasticResult


def check_rows(workflow: orm.WorkChainNode, result: BenchmarkFile) -> Iterator[str]:
    """Each row's constants are in the node that it cites, and a calculation made that node."""
    sources = row_sources(outputs_of(workflow))
    for row in result.per_element:
        node = sources[row.arm, row.element]
        if isinstance(node.creator, orm.CalcJobNode):
            stored = cubic_prediction(as_record(ElasticResult, node))
        elif row.arm == arms.ENSEMBLE:
            stored = as_record(Ensemble, node).rows[row.element]
        else:
            stored = as_record(ArmRows, node).rows[row.arm][row.element]
        if node.creator is None or not np.allclose(stored.constants, row.constants):
            yield f"{row.arm} of {row.element} does not trace to {node.uuid}"


def check_complete(workflow: orm.WorkChainNode, result: BenchmarkFile) -> Iterator[str]:
    """Every element that was asked for is in every arm."""
    yield from (f"{name} gave no result: {reason}" for name, reason in result.failed_models.items())
    present = {(row.arm, row.element) for row in result.per_element}
    for element in sorted(inputs_of(workflow)["targets"]):
        if lacking := [arm for arm in result.arms if (arm, element) not in present]:
            where = "every arm" if len(lacking) == len(result.arms) else ", ".join(lacking)
            yield f"{element} is missing from {where}"


def check_no_leak(workflow: orm.WorkChainNode, result: BenchmarkFile) -> Iterator[str]:
    """No fit descends from the target of the element that it corrects, nor from a copy of it.

    Nor does it descend from the reference value of a compound in whose computed cell that element is.
    """
    outputs = outputs_of(workflow)
    compounds = crystals_of(as_record(CompoundPredictions, outputs["compounds"])) if "compounds" in outputs else {}
    for element, fit in sorted(inputs_of(workflow.outputs.corrected.creator)["fits"].items()):
        for node in data_ancestors([fit]):
            if isinstance(node, orm.Dict) and node.get("element") == element and "pbe" in node:
                yield f"the fit for {element} ({fit.uuid}) descends from its own target ({node.uuid})"
            if isinstance(node, orm.Dict) and "pbe_by_compound" in node:
                seen = as_record(CompoundTargets, node).pbe_by_compound.keys() & compounds.keys()
                if own := sorted(formula for formula in seen if element in compounds[formula].species):
                    yield f"the fit for {element} ({fit.uuid}) descends from the target of {own[0]} ({node.uuid})"


def check_marked(workflow: orm.WorkChainNode, result: BenchmarkFile) -> Iterator[str]:
    """An arm is marked if its prediction moves when the scored element's target does."""
    corrected = workflow.outputs.corrected
    inputs, stored = inputs_of(corrected.creator), as_record(ArmRows, corrected).rows
    targets = as_records(Target, inputs["targets"])
    moved = {element: Target.of(each, r2scan=np.add(each.r2scan, 1).tolist()) for element, each in targets.items()}
    again = corrected_arms(as_record(ArmRows, inputs["predictions"]), as_records(OperatorFit, inputs["fits"]), moved)
    for arm, rows in again.rows.items():
        depends = any(not np.allclose(row.constants, stored[arm][element].constants) for element, row in rows.items())
        if depends and not result.arms[arm].uses_held_out_reference:
            yield f"{arm} uses the held-out reference and is not marked"


CHECKS = {
    "every row traces to a job or calcfunction": check_rows,
    "every requested case is present": check_complete,
    "no fit descends from its held-out target": check_no_leak,
    "arms that use the held-out reference are marked": check_marked,
}
