"""The DFT reference and the user's own values as nodes."""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeAlias

from aiida import orm

from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.readers.dft_values import SHIPPED_TABLE, read_dft_values
from aiida_lupine.records.stability import DftValues

OwnValues: TypeAlias = Sequence[str | Path | orm.Dict]
LEARNT_LABEL = "lupine.dft_values"


def shipped_table() -> orm.SinglefileData:
    """One node for each version of the package's table."""
    label = f"DFT reference of Chen et al. 2023 ({hashlib.sha256(SHIPPED_TABLE.read_bytes()).hexdigest()[:16]})"
    stored = orm.QueryBuilder().append(orm.SinglefileData, filters={"label": label}).first(flat=True)
    return stored or orm.SinglefileData(SHIPPED_TABLE, label=label)


def own_value_nodes(given: OwnValues) -> dict[str, orm.Dict]:
    """By labels that keep their order. A node is used as it is, so that its history stays linked."""
    nodes = [
        each if isinstance(each, orm.Dict) else as_node(read_dft_values(Path(each)), Path(each).name) for each in given
    ]
    for node in nodes:
        as_record(DftValues, node)
    return {f"values_{index:04d}": node for index, node in enumerate(nodes)}


def learnt_value_nodes(elements: Collection[str]) -> dict[str, orm.Dict]:
    """What this profile's earlier runs computed by DFT for these elements. The labels come before the user's own."""
    query = orm.QueryBuilder().append(orm.Dict, filters={"label": LEARNT_LABEL}, tag="values")
    distinct = {}
    for node in query.order_by({"values": "ctime"}).all(flat=True):
        found = as_record(DftValues, node)
        if any(set(value.formula) <= set(elements) for value in found.values):
            distinct[found.model_dump_json()] = node
    return {f"learnt_{index:04d}": node for index, node in enumerate(distinct.values())}
