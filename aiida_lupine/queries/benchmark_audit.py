"""Checks of a benchmark's graph. Each yields the faults that it finds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.calcfunctions.operators import apply_operators
from aiida_lupine.calcfunctions.predictions import constants_of, prediction_row
from aiida_lupine.queries.benchmark import row_sources
from aiida_lupine.queries.graph import data_ancestors, inputs_of, outputs_of


def check_rows(workflow: orm.WorkChainNode, result: dict[str, Any]) -> Iterator[str]:
    """Each row's constants are in the node that it cites, and a calculation made that node."""
    sources = row_sources(outputs_of(workflow))
    for row in result["per_element"]:
        arm, element = row["arm"], row["element"]
        node = sources[arm, element]
        content = node.get_dict()
        stored = content["rows"].get(arm, content["rows"])[element] if "rows" in content else prediction_row(content)
        if node.creator is None or not np.allclose(constants_of(stored), constants_of(row)):
            yield f"{arm} of {element} does not trace to {node.uuid}"


def check_complete(workflow: orm.WorkChainNode, result: dict[str, Any]) -> Iterator[str]:
    """Every element that was asked for is in every arm."""
    present = {(row["arm"], row["element"]) for row in result["per_element"]}
    for element in sorted(inputs_of(workflow)["targets"]):
        if lacking := [arm for arm in result["arms"] if (arm, element) not in present]:
            where = "every arm" if len(lacking) == len(result["arms"]) else ", ".join(lacking)
            yield f"{element} is missing from {where}"


def check_no_leak(workflow: orm.WorkChainNode, result: dict[str, Any]) -> Iterator[str]:
    """No fit descends from the target of the element that it corrects, nor from a copy of it."""
    for element, fit in sorted(inputs_of(workflow.outputs.corrected.creator)["fits"].items()):
        for node in data_ancestors([fit]):
            attributes = node.base.attributes
            if isinstance(node, orm.Dict) and attributes.get("element", None) == element and "pbe" in attributes.keys():  # noqa: SIM118
                yield f"the fit for {element} ({fit.uuid}) descends from its own target ({node.uuid})"


def check_marked(workflow: orm.WorkChainNode, result: dict[str, Any]) -> Iterator[str]:
    """An arm is marked if its prediction moves when the scored element's target does."""
    corrected = workflow.outputs.corrected
    inputs = inputs_of(corrected.creator)
    moved = {e: {"pbe": node["pbe"], "r2scan": np.add(node["r2scan"], 1)} for e, node in inputs["targets"].items()}
    for arm, rows in apply_operators.__wrapped__(**inputs | {"targets": moved})["rows"].items():
        depends = any(
            not np.allclose(constants_of(row), constants_of(corrected["rows"][arm][e])) for e, row in rows.items()
        )
        if depends and not result["arms"][arm]["uses_held_out_reference"]:
            yield f"{arm} uses the held-out reference and is not marked"


CHECKS = {
    "every row traces to a job or calcfunction": check_rows,
    "every requested case is present": check_complete,
    "no fit descends from its held-out target": check_no_leak,
    "arms that use the held-out reference are marked": check_marked,
}
