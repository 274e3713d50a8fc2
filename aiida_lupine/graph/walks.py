"""Small steps through the graph."""

from collections.abc import Iterable
from typing import Any

from aiida import orm
from aiida.common import LinkType
from aiida.tools.graph.graph_traversers import traverse_graph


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


def creating_jobs(nodes: Iterable[orm.Node]) -> dict[int, orm.CalcJobNode]:
    """By the PK of each node that a job made, that job. It takes one query, where `creator` takes one for each."""
    if not (pks := [node.pk for node in nodes]):
        return {}
    query = orm.QueryBuilder().append(orm.Node, filters={"id": {"in": pks}}, project="id", tag="made")
    query.append(orm.CalcJobNode, with_outgoing="made", edge_filters={"type": LinkType.CREATE.value}, project="*")
    return dict(query.all())
