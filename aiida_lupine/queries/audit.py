"""Checks that hold for every workflow's graph. Each yields the faults that it finds."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from aiida import orm
from aiida.plugins import CalculationFactory

from aiida_lupine.calculations.cases import RESULT_LABEL
from aiida_lupine.queries.graph import inputs_of, outputs_of

_FUNCTION_TYPE = "aiida.calculations:lupine."


def differences(stored: Any, expected: Any, path: str = "") -> Iterator[str]:
    """Where two JSON-like values differ by more than rounding."""
    if isinstance(stored, dict) and isinstance(expected, dict):
        for key in sorted(stored.keys() | expected.keys()):
            if key in stored and key in expected:
                yield from differences(stored[key], expected[key], f"{path}.{key}".lstrip("."))
            else:
                yield f"{path}.{key} is {'missing' if key in expected else 'not in the graph'}".lstrip(".")
    elif isinstance(stored, list | tuple) and isinstance(expected, list | tuple):
        if len(stored) != len(expected):
            yield f"{path} has {len(stored)} entries, not {len(expected)}"
        else:
            for index, pair in enumerate(zip(stored, expected, strict=True)):
                yield from differences(*pair, f"{path}[{index}]")
    elif isinstance(stored, np.ndarray):
        if stored.shape != expected.shape or not np.allclose(stored, expected, rtol=1e-6, atol=1e-6):
            yield f"{path} differs"
    elif isinstance(stored, float | int) and isinstance(expected, float | int):
        if not math.isclose(stored, expected, rel_tol=1e-7, abs_tol=1e-7):
            yield f"{path} is {stored}, not {expected}"
    elif stored != expected:
        yield f"{path} is {stored!r}, not {expected!r}"


def check_origins(history: list[orm.Node]) -> Iterator[str]:
    """Every calculation behind the results ended, and every case's result came from the worker."""
    for node in history:
        if isinstance(node, orm.CalcFunctionNode) and not node.is_finished_ok:
            yield f"calcfunction {node.uuid} did not finish"
        elif isinstance(node, orm.CalcJobNode) and not (node.is_finished or node.is_killed):
            yield f"job {node.uuid} did not finish"
        elif node.label.startswith(RESULT_LABEL) and not isinstance(node.creator, orm.CalcJobNode):
            yield f"result {node.uuid} was not made by a job"


def check_checksums(history: list[orm.Node]) -> Iterator[str]:
    """The weights that each job loaded are those that were submitted, and one model had one set of them."""
    seen: dict[str, str] = {}
    for job in history:
        if job.process_type != "aiida.calculations:lupine.worker":
            continue
        model, loaded = job.inputs.model, job.outputs.summary["model_sha256"]
        # The repository names each file by its SHA-256.
        stored = model.base.repository.get_object("state.pt").key if model.spec.provider == "matgl" else None
        for expected in (model.spec.sha256, stored, seen.setdefault(model.spec.fingerprint, loaded)):
            if expected not in (None, loaded):
                yield f"job {job.uuid} ran {model.spec.name} with weights {loaded}, not {expected}"


def _content(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _content(each) for key, each in value.items()}
    arrays = (
        {name: value.get_array(name) for name in value.get_arraynames()} if isinstance(value, orm.ArrayData) else {}
    )
    return {**value.base.attributes.all, **arrays}


def check_recomputation(history: list[orm.Node]) -> Iterator[str]:
    """Each calcfunction gives its stored outputs again. The installed code runs, never the source in the graph."""
    for node in history:
        if not isinstance(node, orm.CalcFunctionNode) or not (node.process_type or "").startswith(_FUNCTION_TYPE):
            continue
        function = CalculationFactory(node.process_type.removeprefix("aiida.calculations:")).__wrapped__
        try:
            again = function(**inputs_of(node))
        except Exception as error:
            yield f"{node.process_label} {node.uuid} cannot be recomputed: {error!r}"
            continue
        expected = again if isinstance(again, dict) else {"result": again}
        for difference in differences(_content(outputs_of(node)), _content(expected)):
            yield f"{node.process_label} {node.uuid}: {difference}"
