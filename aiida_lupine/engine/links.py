"""Link new processes and their new outputs quickly.

For each link, AiiDA runs a recursive query for cycles and compares the node with all earlier ones, reloading them from
the database: 12 ms a link at first, and more with every link. A node that is not stored yet has no descendants, and a
process's labels are a dictionary's keys, so neither check can fail. The stored graph is the same.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from aiida import engine, orm
from aiida.common import LinkType, validate_link_label
from aiida.common.lang import type_check
from aiida.manage import get_manager
from aiida.orm.utils.links import LinkTriple

from aiida_lupine.engine import overrides

_OPEN_BLOCKS = "aiida_lupine.cheap_commits"


@contextmanager
def cheap_commits() -> Iterator[None]:
    """By default each commit expires every loaded node, so storing n nodes takes n^2 steps.

    AiiDA reloads a node's mutable fields whenever they are read, and turns this off itself for large groups. Blocks may
    nest, and may end in any order, as the steps of two workchains on one loop do: the last to end restores the setting.
    """
    if not overrides.ENABLED:
        yield
        return
    session = get_manager().get_profile_storage().get_session()
    # One stack for all blocks, so that whichever ends last takes what the first one found.
    settings = session.info.setdefault(_OPEN_BLOCKS, [])
    settings.append(session.expire_on_commit)
    session.expire_on_commit = False
    try:
        yield
    finally:
        session.expire_on_commit = settings.pop()


@cheap_commits()
def _create_record(process: Any) -> Any:
    return engine.Process._create_and_setup_db_record(process)


def _link_inputs(process: Any) -> None:
    link_type = LinkType.INPUT_CALC if isinstance(process.node, orm.CalculationNode) else LinkType.INPUT_WORK
    for label, source in process._flat_inputs().items():
        if source is not None:
            validate_link_label(label)
            type_check(source, orm.Data)
            process.node.base.links.incoming_cache.append(LinkTriple(source, link_type, label))


@cheap_commits()
def _link_outputs(process: Any) -> None:
    new = {label: node for label, node in process._flat_outputs().items() if not node.is_stored}
    if new and process.metadata.store_provenance and isinstance(process.node, orm.CalculationNode):
        # A daemon worker that died may have stored some of them already.
        linked = set(process.node.base.links.get_outgoing(link_type=LinkType.CREATE).all_link_labels())
        for label, output in new.items():
            if label not in linked and not output.is_stored:
                validate_link_label(label)
                output.base.links.incoming_cache.append(LinkTriple(process.node, LinkType.CREATE, label))
                output.store()
    if process.outputs:
        engine.Process.update_outputs(process)


class QuickLinks(engine.Process):
    """List it after AiiDA's class among the bases, so that it replaces only the methods of `Process`.

    Read `structures` from the node's links: a process that the daemon loaded does not have them in `inputs`.
    """

    if overrides.ENABLED:
        _create_and_setup_db_record = _create_record
        _setup_inputs = _link_inputs
        update_outputs = _link_outputs

        def encode_input_args(self, inputs: Mapping[str, Any]) -> str:
            """A checkpoint is written at each step, and loading one takes four queries for each node in it."""
            kept = {name: each for name, each in inputs.items() if name != "structures"}
            return super().encode_input_args(kept)


def calcfunction(function: Callable[..., Any]) -> Any:
    """AiiDA's decorator, with the quick linking."""
    decorated = engine.calcfunction(function)
    if overrides.ENABLED:
        decorated.process_class._create_and_setup_db_record = _create_record
        decorated.process_class._setup_inputs = _link_inputs
        decorated.process_class.update_outputs = _link_outputs
    return decorated
