"""Link new processes and their new outputs quickly.

For each link, AiiDA runs a recursive query for cycles and compares the node with all earlier ones, reloading them from
the database: 12 ms a link at first, and more with every link. A node that is not stored yet has no descendants, and a
process's labels are a dictionary's keys, so neither check can fail. The stored graph is the same.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from aiida import engine, orm
from aiida.common import LinkType, ModificationNotAllowed, validate_link_label
from aiida.common.lang import type_check
from aiida.manage import get_manager
from aiida.orm.utils.links import LinkTriple

from aiida_lupine.engine import overrides
from aiida_lupine.engine.bulk import Link, store_links, store_together
from aiida_lupine.engine.hashes import process_hash
from aiida_lupine.engine.turns import take_turns

_OPEN_BLOCKS = "aiida_lupine.cheap_commits"

take_turns()  # On import, since that is all of ours that a daemon worker does before it loads a process.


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
    sources = {label: source for label, source in process._flat_inputs().items() if source is not None}
    for label, source in sources.items():
        validate_link_label(label)
        type_check(source, orm.Data)
        process.node.base.links.incoming_cache.append(LinkTriple(source, link_type, label))
    if process.metadata.store_provenance:
        store_together(source for source in sources.values() if not source.base.links.incoming_cache)
        process.node.backend_entity.store = functools.partial(_store_process_node, process.node)


def _store_process_node(node: orm.ProcessNode, links: list[LinkTriple], clean: bool = True) -> None:
    """In place of the backend's `store`, once. That takes a savepoint for each link."""
    del node.backend_entity.store
    with node.backend.transaction():
        node.backend_entity.store(clean=clean)
        store_links([Link(source, node, kind, label) for source, kind, label in links])
    node.base.caching.rehash = functools.partial(_hash_process_node, node, links)


def _hash_process_node(node: orm.ProcessNode, links: list[LinkTriple]) -> None:
    """In place of `rehash`, once. That loads every input and hashes it again."""
    del node.base.caching.rehash
    node.base.extras.set(node.base.caching._HASH_EXTRA_KEY, process_hash(node, links))


@cheap_commits()
def _link_outputs(process: Any) -> None:
    if not (process.outputs and process.metadata.store_provenance):
        return
    node, outputs = process.node, process._flat_outputs()
    # A step adds to the outputs of earlier ones, and a daemon worker that died may have stored some already.
    query = orm.QueryBuilder().append(orm.Node, filters={"id": node.pk}, tag="process")
    query.append(orm.Data, with_incoming="process", edge_project="label")
    new = {label: outputs[label] for label in outputs.keys() - set(query.all(flat=True))}
    creates = isinstance(node, orm.CalculationNode)
    is_distinct = len(set(map(id, new.values()))) == len(new)
    if not all(isinstance(each, orm.Data) and each.is_stored != creates for each in new.values()) or (
        creates and not is_distinct
    ):
        engine.Process.update_outputs(process)  # It knows what to say.
        return
    if new and node.is_sealed:
        raise ModificationNotAllowed("Cannot add a link from a sealed node")
    for label in new:
        validate_link_label(label)
    kind = LinkType.CREATE if creates else LinkType.RETURN
    labels = [label for label in outputs if label in new]
    store_together((new[label] for label in labels), [Link(node, new[label], kind, label) for label in labels])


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
