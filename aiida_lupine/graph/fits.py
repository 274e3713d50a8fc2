"""A fitted screen in the graph. Each part is a node of its own, so that the graph shows what each fit saw."""

from collections.abc import Mapping

from aiida import orm

from aiida_lupine.alloys.surrogate import Surrogate
from aiida_lupine.graph.nodes import as_record

FIT_PARTS = tuple(Surrogate.model_fields)


def fit_nodes(nodes: Mapping[str, orm.Data]) -> dict[str, orm.Data]:
    """Those among a screen's outputs that make up its fit."""
    return {part: nodes[part] for part in FIT_PARTS}


def present(nodes: Mapping[str, orm.Data], *names: str) -> dict[str, orm.Data]:
    """Those of the named nodes that a screen has. Its `temperature` and its `thermodynamics` are optional."""
    return {name: nodes[name] for name in names if name in nodes}


def surrogate_of(nodes: Mapping[str, orm.Data]) -> Surrogate:
    kinds: dict = {part: field.annotation for part, field in Surrogate.model_fields.items()}
    return Surrogate.of(**{part: as_record(kinds[part], node) for part, node in fit_nodes(nodes).items()})
