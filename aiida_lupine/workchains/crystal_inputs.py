"""From files, nodes and groups to a campaign's structures. One that cannot be used fails alone."""

import logging
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from aiida import orm
from aiida.common import NotExistent
from ase import Atoms

from aiida_lupine.calculations.structures import to_atoms, to_node
from aiida_lupine.errors import InputError
from aiida_lupine.queries.graph import load
from aiida_lupine.readers.structures import as_crystal, read_named

LOGGER = logging.getLogger("aiida_lupine")
MOST_CRYSTALS = 20_000

Source: TypeAlias = str | PathLike[str] | Atoms | orm.StructureData | orm.Group


def load_group(label: str) -> orm.Group:
    try:
        return orm.load_group(label=label)
    except NotExistent:
        raise InputError(f"there is no group {label}") from None


def load_structure(identifier: str) -> orm.StructureData:
    node = load(identifier)
    if not isinstance(node, orm.StructureData):
        raise InputError(f"node {node.pk} is not a StructureData")
    return node


def _expand(source: Source, position: int) -> Iterator[tuple[str, Atoms | orm.StructureData | InputError]]:
    if isinstance(source, orm.Group):
        query = orm.QueryBuilder().append(orm.Group, filters={"id": source.pk}, tag="group")
        nodes = query.append(orm.StructureData, with_group="group").order_by({orm.StructureData: "id"}).all(flat=True)
        if not nodes:
            raise InputError(f"group {source.label} holds no StructureData")
        yield from ((node.uuid, node) for node in nodes)
    elif isinstance(source, orm.StructureData):
        yield source.uuid, source
    elif isinstance(source, Atoms):
        yield f"structure {position}", source
    else:
        try:
            yield from read_named(Path(source)).items()
        except InputError as error:
            yield str(source), error


def crystal_inputs(sources: Source | Iterable[Source]) -> dict[str, Any]:
    """The inputs `structures` and `sources`. A user's own nodes are used as they are, so their history stays linked."""
    if isinstance(sources, str | PathLike | Atoms | orm.StructureData | orm.Group):
        sources = [sources]
    given = [item for position, source in enumerate(sources, 1) for item in _expand(source, position)]
    if not 0 < len(given) <= MOST_CRYSTALS:
        raise InputError(f"a campaign takes 1 to {MOST_CRYSTALS} structures, not {len(given)}")
    structures, entries = {}, []
    for index, (name, item) in enumerate(given):
        entry: dict[str, Any] = {"label": f"crystal_{index:05d}", "source": name, "formula": None, "notes": []}
        entries.append(entry)
        try:
            if isinstance(item, InputError):
                raise item
            atoms = item if isinstance(item, Atoms) else to_atoms(item)
            crystal = as_crystal(atoms)
        except InputError as error:
            entry["refused"] = str(error)
            continue
        entry["formula"] = crystal.get_chemical_formula("metal")
        structures[entry["label"]] = to_node(crystal) if isinstance(item, Atoms) else item
        if atoms.constraints:
            entry["notes"].append("Its constraints were ignored: this is the free crystal's tensor.")
            LOGGER.warning(f"{name}: {entry['notes'][-1]}")
    if not structures:
        first = entries[0]
        raise InputError(
            first["refused"] if first["source"] in first["refused"] else f"{first['source']}: {first['refused']}"
        )
    return {"structures": structures, "sources": orm.List(entries)}
