"""Checks that hold for every workflow's graph. Each yields the faults that it finds."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from aiida import orm
from aiida.common import MissingEntryPointError
from aiida.plugins import CalculationFactory
from pydantic import ValidationError

from aiida_lupine.calculations.job import WorkerJob
from aiida_lupine.graph.cases import RESULT_LABEL
from aiida_lupine.graph.nodes import as_record, content_of
from aiida_lupine.graph.revisions import revision_of
from aiida_lupine.graph.walks import creating_jobs, inputs_of, outputs_of
from aiida_lupine.records.base import Record, first_fault
from aiida_lupine.records.cases import JobSummary
from aiida_lupine.records.files import load_file

_RENAMED = {"calibrate_sigma": "fit_sigma", "select_climbers": "choose_for_rungs", "climbers": "chosen"}
"""Calcfunctions and their inputs, by the names that they have in the graphs of release 0.1.0."""


def differences(stored: Any, expected: Any, path: str = "") -> Iterator[str]:
    """Where a stored JSON-like value differs by more than rounding. `expected` may have keys that were added since."""
    if isinstance(stored, dict) and isinstance(expected, dict):
        for key in sorted(stored):
            place = f"{path}.{key}".lstrip(".")
            if key in expected:
                yield from differences(stored[key], expected[key], place)
            else:
                yield f"{place} should not be there"
    elif isinstance(stored, list | tuple) and isinstance(expected, list | tuple):
        if len(stored) != len(expected):
            yield f"{path} has {len(stored)} entries, not {len(expected)}"
        else:
            for index, pair in enumerate(zip(stored, expected, strict=True)):
                yield from differences(*pair, f"{path}[{index}]")
    elif isinstance(stored, np.ndarray):
        if stored.shape != np.shape(expected) or not np.allclose(stored, expected, rtol=1e-6, atol=1e-6):
            yield f"{path} differs"
    elif isinstance(stored, float | int) and isinstance(expected, float | int):
        if not math.isclose(stored, expected, rel_tol=1e-7, abs_tol=1e-7):
            yield f"{path} is {stored}, not {expected}"
    elif stored != expected:
        yield f"{path} is {stored!r}, not {expected!r}"


def _results_of_no_job(history: list[orm.Node]) -> set[int]:
    among = {"id": {"in": [node.pk for node in history]}, "label": {"like": f"{RESULT_LABEL}%"}}
    labelled = orm.QueryBuilder().append(orm.Node, filters=among, project=["id", "label", "attributes.key"])
    results = {pk for pk, label, key in labelled.all() if label == RESULT_LABEL + str(key or "")}
    return results - creating_jobs(node for node in history if node.pk in results).keys()


def check_origins(history: list[orm.Node]) -> Iterator[str]:
    """Every calculation behind the results ended, and every case's result came from the worker."""
    orphans = _results_of_no_job(history)
    for node in history:
        if isinstance(node, orm.CalcFunctionNode) and not node.is_finished_ok:
            yield f"calcfunction {node.uuid} did not finish"
        elif isinstance(node, orm.CalcJobNode) and not (node.is_finished or node.is_killed):
            yield f"job {node.uuid} did not finish"
        elif node.pk in orphans:
            yield f"result {node.uuid} was not made by a job"


def _is_from_a_dft_job(result: orm.Node) -> bool:
    """It was read from one finished job."""
    if result.creator is None or result.creator.process_label != "read_espresso":
        return False
    jobs = {result.creator.inputs[name].creator for name in ("summary", "trajectory", "bands")}
    return len(jobs) == 1 and all(isinstance(job, orm.CalcJobNode) and job.is_finished_ok for job in jobs)


def check_dft(history: list[orm.Node]) -> Iterator[str]:
    """Every DFT result came from a finished job."""
    for step in (node for node in history if node.process_type == "aiida.calculations:lupine.advance_dft"):
        given = inputs_of(step)
        for label, result in sorted(given.items()):
            if label not in ("crystal", "guide", "settings") and not _is_from_a_dft_job(result):
                yield f"DFT result {result.uuid} was not read from a finished job"


def check_checksums(history: list[orm.Node]) -> Iterator[str]:
    """The weights that each job loaded are those that were submitted, and one model had one set of them."""
    seen: dict[str, str | None] = {}
    for job in history:
        if not isinstance(job, orm.CalcJobNode) or job.process_type != WorkerJob.build_process_type():
            continue
        model, loaded = job.inputs.model, as_record(JobSummary, job.outputs.summary).model_sha256
        stored = next(iter(model.checksums.values()), None)
        for expected in (model.spec.sha256, stored, seen.setdefault(model.spec.fingerprint, loaded)):
            if expected not in (None, loaded):
                yield f"job {job.uuid} ran {model.spec.name} with weights {loaded}, not {expected}"


def check_file(content: Any, result: Record) -> Iterator[str]:
    """A result file says what the graph says. One from an earlier release lacks only fields that have their default."""
    if faults := list(differences(content, result.to_dict())):
        yield from faults
        return
    try:
        completed = load_file(content).to_dict()
    except ValidationError as error:
        yield first_fault(error)
        return
    yield from (f"it lacks what the graph has: {fault}" for fault in differences(result.to_dict(), completed))


def _content(value: Any) -> Any:
    return {key: _content(each) for key, each in value.items()} if isinstance(value, dict) else content_of(value)


def _our_calcfunctions(history: list[orm.Node]) -> Iterator[tuple[orm.CalcFunctionNode, Any]]:
    """Each with the installed function, or None where that is of another revision or is gone."""
    for node in history:
        if (
            isinstance(node, orm.CalcFunctionNode)
            and node.process_type == f"aiida.calculations:lupine.{node.process_label}"
        ):
            try:
                function = CalculationFactory(f"lupine.{_RENAMED.get(node.process_label, node.process_label)}")
            except MissingEntryPointError:
                function = None
            yield node, function if function and function.revision == revision_of(node) else None


def not_recomputed(history: list[orm.Node]) -> list[str]:
    """A line for each calcfunction whose nodes were made by a revision that is not installed."""
    counts = Counter(
        (node.process_label, revision_of(node)) for node, function in _our_calcfunctions(history) if not function
    )
    return [
        f"{name} x{count} was made by an earlier revision ({revision}), so it was not recomputed"
        for (name, revision), count in counts.items()
    ]


def check_recomputation(history: list[orm.Node]) -> Iterator[str]:
    """Each calcfunction gives its stored outputs again. The installed code runs, never the source in the graph."""
    for node, function in _our_calcfunctions(history):
        if function is None:
            continue
        try:
            again = function.__wrapped__(**{_RENAMED.get(name, name): each for name, each in inputs_of(node).items()})
        except Exception as error:
            yield f"{node.process_label} {node.uuid} cannot be recomputed: {error!r}"
            continue
        expected = again if isinstance(again, dict) else {"result": again}
        for difference in differences(_content(outputs_of(node)), _content(expected)):
            yield f"{node.process_label} {node.uuid}: {difference}"
