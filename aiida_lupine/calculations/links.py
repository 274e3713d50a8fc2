"""Link a new process to its inputs in linear time.

For each input, AiiDA runs a recursive query for cycles and compares the node with all earlier inputs, reloading them
from the database: 12 ms a link at first, and more with every link. A process node that is not stored yet has no
descendants, and its labels are a dictionary's keys, so neither check can fail. The stored graph is the same.
"""

from collections.abc import Callable
from typing import Any

from aiida import engine, orm
from aiida.common import LinkType, validate_link_label
from aiida.common.lang import type_check
from aiida.orm.utils.links import LinkTriple


def _link_inputs(process: Any) -> None:
    link_type = LinkType.INPUT_CALC if isinstance(process.node, orm.CalculationNode) else LinkType.INPUT_WORK
    for label, source in process._flat_inputs().items():
        if source is not None:
            validate_link_label(label)
            type_check(source, orm.Data)
            process.node.base.links.incoming_cache.append(LinkTriple(source, link_type, label))


class QuickLinks(engine.Process):
    """List it after AiiDA's class among the bases, so that it replaces only the linking in `Process`."""

    _setup_inputs = _link_inputs


def calcfunction(function: Callable[..., Any]) -> Any:
    """AiiDA's decorator, with the quick linking."""
    decorated = engine.calcfunction(function)
    decorated.process_class._setup_inputs = _link_inputs
    return decorated
