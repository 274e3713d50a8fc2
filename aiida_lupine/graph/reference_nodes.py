"""Reference moduli (GPa) in the user's own nodes, and the structures that they belong to."""

import numpy as np
from aiida import orm
from aiida.common import MultipleObjectsError, NotExistent

from aiida_lupine.errors import InputError
from aiida_lupine.graph.nodes import content_of
from aiida_lupine.graph.structures import to_atoms
from aiida_lupine.graph.walks import data_ancestors
from aiida_lupine.readers import text
from aiida_lupine.readers.reference import Reference, reference_moduli
from aiida_lupine.readers.structures import as_crystal

_STRUCTURE_KEY = "structure_uuid"


def _named_structure(values: orm.Data, uuid: object) -> orm.StructureData:
    try:
        return orm.QueryBuilder().append(orm.StructureData, filters={"uuid": {"like": str(uuid)}}).one()[0]
    except (NotExistent, MultipleObjectsError):
        raise InputError(f"node {values.uuid}: its `{_STRUCTURE_KEY}`, {uuid}, is no StructureData's UUID") from None


def structure_of(values: orm.Data) -> orm.StructureData:
    """The one that the node names; else the only one among its creator's inputs; else among all its ancestors."""
    if uuid := values.base.extras.get(_STRUCTURE_KEY, None) or values.base.attributes.get(_STRUCTURE_KEY, None):
        return _named_structure(values, uuid)
    found = []
    if values.is_stored and values.creator:
        found = values.creator.base.links.get_incoming(orm.StructureData).all_nodes()
        found = found or [node for node in data_ancestors([values]) if isinstance(node, orm.StructureData)]
    if (count := len(set(found))) != 1:
        raise InputError(
            f"node {values.uuid} was made from {count} structures, not one; name it in the extra `{_STRUCTURE_KEY}`"
        )
    return found[0]


def reference_of(structure: orm.StructureData, values: orm.Data) -> Reference:
    """`values` is a Dict or ArrayData with `k_vrh` and `g_vrh`, or with an `elastic_tensor`. Its UUID is the name."""
    where = f"node {values.uuid}"
    content = {
        key: value.squeeze().tolist() if isinstance(value, np.ndarray) else value
        for key, value in content_of(values).items()
    }
    entry = text.fields(content, where)
    text.check_gpa(entry, where)
    try:
        return Reference(values.uuid, as_crystal(to_atoms(structure)), *reference_moduli(entry))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
