"""Between records and nodes, which hold only numbers and text."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from aiida import orm

from aiida_lupine.engine.fields import attributes_of
from aiida_lupine.records.base import Json, Record

R = TypeVar("R", bound=Record)


def as_node(record: Record, label: str = "", description: str = "") -> orm.Dict | orm.ArrayData:
    """Arrays go to the repository, and the rest into attributes, where queries can see them."""
    content = record.to_dict()
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    node = orm.ArrayData(arrays) if arrays else orm.Dict()
    node.label, node.description = label, description
    node.base.attributes.set_many({name: value for name, value in content.items() if name not in arrays})
    return node


def as_table_node(records: Mapping[str, Record]) -> orm.Dict:
    """Records of one kind, by name, in one node."""
    return orm.Dict({name: record.to_dict() for name, record in records.items()})


def content_of(node: orm.Data) -> Json:
    """A node's attributes and arrays."""
    names = node.get_arraynames() if isinstance(node, orm.ArrayData) else ()
    return {**attributes_of(node), **{name: node.get_array(name) for name in names}}


def as_record(kind: type[R], node: orm.Data) -> R:
    """The record in a node from this or any earlier release."""
    return kind.from_dict(content_of(node))


def as_records(kind: type[R], nodes: Mapping[str, Any]) -> dict[str, R]:
    """In the order of their labels, since databases do not keep the order of links."""
    return {label: as_record(kind, nodes[label]) for label in sorted(nodes)}


def as_table(kind: type[R], node: orm.Dict) -> dict[str, R]:
    """What `as_table_node` stored."""
    return {name: kind.from_dict(content) for name, content in node.items()}
