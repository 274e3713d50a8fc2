"""Small steps through the graph."""

from collections.abc import Collection, Iterable
from datetime import UTC
from typing import Any

from aiida import orm
from aiida.common import LinkType, MultipleObjectsError, NotExistent
from aiida.tools.graph.graph_traversers import traverse_graph

from aiida_lupine.errors import InputError

_WORKFLOW_TYPE = "aiida.workflows:lupine."


def load(identifier: str | int | orm.Node) -> orm.Node:
    """The node with this PK, or whose UUID starts like this."""
    if isinstance(identifier, orm.Node):
        return identifier
    name = str(identifier).strip()
    try:
        return orm.load_node(pk=int(name)) if name.isdecimal() and len(name) < 16 else orm.load_node(uuid=name)
    except (NotExistent, MultipleObjectsError, ValueError):
        raise InputError(f"this profile has no single node with PK or UUID {name}") from None


def workflow_kind(node: orm.Node) -> str | None:
    """`benchmark` for a run of `lupine.benchmark`, and so on."""
    process_type = node.process_type or ""
    return process_type.removeprefix(_WORKFLOW_TYPE) if process_type.startswith(_WORKFLOW_TYPE) else None


def load_workflow(identifier: str | int | orm.Node, kinds: Collection[str]) -> orm.WorkChainNode:
    """A workflow of one of these kinds that has ended with results, even if some of its cases failed."""
    node = load(identifier)
    if workflow_kind(node) not in kinds:
        raise InputError(f"node {node.pk} is not a run of {' or '.join(f'lupine.{kind}' for kind in kinds)}")
    if not node.is_terminated:
        raise InputError(f"workflow {node.pk} has not ended; `aiida-lupine status {node.pk}` shows where it is")
    if node.exit_status not in (0, 401):
        cause = node.exit_message or f"it was {node.process_state.value}; see `verdi process report {node.pk}`"
        raise InputError(f"workflow {node.pk} has no results: {cause}")
    return node


def inputs_of(process: orm.ProcessNode) -> dict[str, Any]:
    """All inputs, nested by namespace, in one query."""
    return process.base.links.get_incoming(link_type=(LinkType.INPUT_CALC, LinkType.INPUT_WORK)).nested()


def outputs_of(process: orm.ProcessNode) -> dict[str, Any]:
    return process.base.links.get_outgoing(link_type=(LinkType.CREATE, LinkType.RETURN)).nested()


def data_ancestors(nodes: Iterable[orm.Node]) -> list[orm.Node]:
    """These nodes, and every calculation and datum that they were made from."""
    pks = traverse_graph([node.pk for node in nodes], links_backward=[LinkType.INPUT_CALC, LinkType.CREATE])["nodes"]
    return (
        orm.QueryBuilder().append(orm.Node, filters={"id": {"in": list(pks)}}).order_by({orm.Node: "id"}).all(flat=True)
    )


def model_of(node: orm.Data) -> dict[str, Any]:
    return node.spec.model_dump(include={"name", "sha256"})


def provenance_of(workflow: orm.WorkChainNode) -> dict[str, Any]:
    """What every result file says of its origin."""
    return {
        "workflow_uuid": workflow.uuid,
        "run_at": workflow.ctime.astimezone(UTC).isoformat(),
        "generated_by": f"aiida-lupine {workflow.base.attributes.get('version')['plugin']}",
    }
