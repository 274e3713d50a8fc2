"""Calcfunctions that store which revision of their code ran."""

from collections.abc import Callable
from typing import Any

from aiida import orm

from aiida_lupine.engine import links

_ATTRIBUTE = "lupine_revision"


def calcfunction(revision: int) -> Callable[[Callable[..., Any]], Any]:
    """AiiDA's decorator. Raise the `revision` when the function's inputs or the values of its outputs change."""

    def new_node() -> orm.CalcFunctionNode:
        node = orm.CalcFunctionNode()
        node.base.attributes.set(_ATTRIBUTE, revision)
        return node

    def decorate(function: Callable[..., Any]) -> Any:
        decorated = links.calcfunction(function)
        decorated.revision = revision
        decorated.process_class.get_or_create_db_record = staticmethod(new_node)
        return decorated

    return decorate


def revision_of(node: orm.CalcFunctionNode) -> int:
    """A node that states none is of the first."""
    return node.base.attributes.get(_ATTRIBUTE, 1)
