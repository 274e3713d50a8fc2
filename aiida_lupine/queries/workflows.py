"""Any workflow's result file and audit, from its PK or UUID alone."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from aiida import orm
from aiida.common import LinkType

from aiida_lupine.engine.links import cheap_commits
from aiida_lupine.errors import InputError
from aiida_lupine.graph.walks import data_ancestors
from aiida_lupine.queries import audit, benchmark_audit, calibration, comparison, crystals, screen_audit
from aiida_lupine.queries.benchmark import benchmark_results
from aiida_lupine.queries.graph import load, load_workflow, workflow_kind
from aiida_lupine.queries.ladder import ladder_results
from aiida_lupine.queries.phases import phases_results
from aiida_lupine.queries.screen import screen_results
from aiida_lupine.queries.superseded import superseded_notes
from aiida_lupine.records.base import Json
from aiida_lupine.records.benchmark import BenchmarkFile
from aiida_lupine.records.provenance import ResultFile

Identifier: TypeAlias = str | int | orm.Node


class _Kind(NamedTuple):
    results: Callable[[orm.WorkChainNode], ResultFile]
    checks: Mapping[str, Callable[[orm.WorkChainNode, Any], Iterator[str]]]


_KINDS = {
    "benchmark": _Kind(benchmark_results, benchmark_audit.CHECKS),
    "elastic": _Kind(crystals.elastic_campaign_results, crystals.CHECKS),
    "calibration": _Kind(calibration.calibration_results, calibration.CHECKS),
    "comparison": _Kind(comparison.comparison_results, comparison.CHECKS),
    "phases": _Kind(phases_results, {}),
    "screen": _Kind(screen_results, screen_audit.CHECKS),
    "refine": _Kind(screen_results, screen_audit.CHECKS),
    "ladder": _Kind(ladder_results, screen_audit.LADDER_CHECKS),
}


@cheap_commits()
def workflow_record(identifier: Identifier) -> ResultFile:
    """The workflow's results, as the record of its kind.

    Args:
        identifier: The workflow's node, PK or UUID, or its JSON result file.
    """
    workflow = load_workflow(identifier, _KINDS)
    try:
        return _KINDS[str(workflow_kind(workflow))].results(workflow)
    except (KeyError, AttributeError) as error:
        raise InputError(f"the graph of workflow {workflow.pk} is incomplete: {error!r}") from None


def workflow_results(identifier: Identifier) -> Json:
    """The content of the workflow's JSON result file.

    Args:
        identifier: The workflow's node, PK or UUID, or its JSON result file.
    """
    return workflow_record(identifier).to_dict()


class Audit(NamedTuple):
    faults: dict[str, list[str]]
    """What each check found."""
    notes: list[str]
    """What could not be checked, and what has been superseded."""


@cheap_commits()
def audit_workflow(identifier: Identifier, file_content: Any = None) -> Audit:
    """Run every check. The result has each check's `faults`, and `notes` on what could not be checked.

    Args:
        identifier: The workflow's node, PK or UUID, or its JSON result file.
        file_content: A parsed result file, which is then compared with the graph too.
    """
    workflow = load_workflow(identifier, _KINDS)
    result = workflow_record(workflow)
    outputs = workflow.base.links.get_outgoing(link_type=LinkType.RETURN).all_nodes()
    history = data_ancestors(outputs)
    faults = {name: check(workflow, result) for name, check in _KINDS[str(workflow_kind(workflow))].checks.items()}
    faults |= {
        "every calculation finished": audit.check_origins(history),
        "the weights' checksums agree": audit.check_checksums(history),
        "every calcfunction recomputes to its stored values": audit.check_recomputation(history),
    }
    if "dft" in workflow.inputs:
        faults["every DFT result came from a finished job"] = audit.check_dft(history)
    if file_content is not None:
        faults["the result file equals the graph"] = audit.check_file(file_content, result)
    return Audit(
        {name: list(found) for name, found in faults.items()},
        audit.not_recomputed(history) + superseded_notes(workflow),
    )


def node_of_number(identifier: Identifier, number: str) -> orm.Node:
    """The node behind a benchmark's `arm/element`, or the node with this UUID."""
    if "/" not in number:
        return load(number)
    result = workflow_record(identifier)
    for row in result.per_element if isinstance(result, BenchmarkFile) else ():
        if f"{row.arm}/{row.element}".lower() == number.lower():
            return load(row.uuid)
    raise InputError(f"this workflow has no number {number}; name one such as raw-1x1x1/Cu")


def draw_provenance(node: orm.Node, path: Path) -> None:
    """Draw what a node was made from. `.gv` needs nothing; `.svg`, `.png` and `.pdf` need Graphviz."""
    import graphviz
    from aiida.tools.visualization import Graph

    if path.suffix not in (".gv", ".svg", ".png", ".pdf"):
        raise InputError(f"cannot draw to {path}: the name must end in .svg, .png, .pdf or .gv")
    graph = Graph(node_id_type="uuid", graph_attr={"rankdir": "LR"})
    graph.recurse_ancestors(node, link_types=("create", "input_calc"))
    try:
        path.write_bytes(
            graph.graphviz.source.encode() if path.suffix == ".gv" else graph.graphviz.pipe(path.suffix[1:])
        )
    except graphviz.ExecutableNotFound:
        raise InputError("drawing needs Graphviz's `dot`; install it, or give a name that ends in .gv") from None
