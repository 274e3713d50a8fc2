"""Store many data nodes, or many links, in one transaction. AiiDA takes two commits for a node, and one for a link."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aiida import orm
from aiida.common import LinkType
from aiida.manage import get_manager
from aiida.orm.entities import EntityTypes

from aiida_lupine.engine.hashes import cleaned, hash_of


class Link(NamedTuple):
    source: orm.Node
    target: orm.Node
    kind: LinkType
    label: str


def store_links(links: Sequence[Link]) -> None:
    """Between stored nodes, unchecked."""
    rows = [
        {"input_id": link.source.pk, "output_id": link.target.pk, "type": link.kind.value, "label": link.label}
        for link in links
    ]
    get_manager().get_profile_storage().bulk_insert(EntityTypes.LINK, rows)


def store_together(nodes: Iterable[orm.Data], links: Sequence[Link] = ()) -> None:
    """The steps of `Node.store` for data that have no links yet, and then the `links`: all of it, or none."""
    storage = get_manager().get_profile_storage()
    new = list({id(node): node for node in nodes if not node.is_stored}.values())
    for node in new:
        node._validate_storability()
        node._validate()
        row = node.backend_entity.bare_model
        row.attributes, row.extras = cleaned(row.attributes), cleaned(row.extras)
        # Before the node has a row, reading and writing its fields needs no query.
        row.extras[node.base.caching._HASH_EXTRA_KEY] = hash_of(node.base.caching.get_objects_to_hash())
        node.base.repository._store()
    with storage.transaction() as session:
        session.add_all(node.backend_entity.bare_model for node in new)
        session.flush()
        store_links(links)
    if grouped := [node for node in new if storage.autogroup.is_to_be_grouped(node)]:
        storage.autogroup.get_or_create_group().add_nodes(grouped)
