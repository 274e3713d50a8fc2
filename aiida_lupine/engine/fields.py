"""Read a data node's attributes with no query. They cannot change once stored, but AiiDA reloads them at each read."""

from typing import Any

from aiida import orm

from aiida_lupine.engine import overrides


def attributes_of(node: orm.Data) -> dict[str, Any]:
    """A copy, which the caller may change."""
    return _copied(node.backend_entity.bare_model.attributes) if overrides.ENABLED else node.base.attributes.all


def _copied(value: Any) -> Any:
    """JSON has no cycles, which `copy.deepcopy` spends most of its time on."""
    if isinstance(value, dict):
        return {key: _copied(each) for key, each in value.items()}
    return [_copied(each) for each in value] if isinstance(value, list) else value
