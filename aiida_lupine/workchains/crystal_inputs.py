"""From files, nodes and groups to a campaign's structures. One that cannot be used fails alone."""

import keyword
import logging
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from aiida import orm
from aiida.common import NotExistent
from ase import Atoms

from aiida_lupine.errors import InputError
from aiida_lupine.graph.structures import to_atoms, to_node
from aiida_lupine.queries.graph import load
from aiida_lupine.readers.files import printable
from aiida_lupine.readers.formats.entries import NOTES, attempt
from aiida_lupine.readers.structures import as_crystal, read_entries
from aiida_lupine.records.crystals import Source

if TYPE_CHECKING:
    from pymatgen.core import Structure

LOGGER = logging.getLogger("aiida_lupine")
MOST_CRYSTALS = 20_000

Crystal: TypeAlias = "str | PathLike[str] | Atoms | Structure | orm.StructureData | orm.Group"
Crystals: TypeAlias = "Crystal | Iterable[Crystal] | Mapping[str, Crystal]"


class _Given(NamedTuple):
    source: str
    content: Atoms | orm.StructureData | InputError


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


def _is_pymatgen(given: object) -> bool:
    """Told by its method, so that other input need not wait for pymatgen's import."""
    return hasattr(given, "to_ase_atoms")


def _expand(given: Any, place: str) -> list[_Given]:
    """The structures in one thing that the caller gave. `place` names those that have no name of their own."""
    if isinstance(given, orm.Group):
        query = orm.QueryBuilder().append(orm.Group, filters={"id": given.pk}, tag="group")
        nodes = query.append(orm.StructureData, with_group="group").order_by({orm.StructureData: "id"}).all(flat=True)
        if not nodes:
            raise InputError(f"group {given.label} holds no StructureData")
        return [_Given(node.uuid, node) for node in nodes]
    if isinstance(given, orm.StructureData):
        return [_Given(given.uuid, given)]
    if isinstance(given, Atoms):
        return [_Given(place, given)]
    if _is_pymatgen(given):
        disordered = InputError("partial occupancy; give an ordered structure")
        return [_Given(place, attempt(given.to_ase_atoms) if given.is_ordered else disordered)]
    if not isinstance(given, str | PathLike):
        raise InputError(f"{place} is a {type(given).__name__}, not a file, Atoms, Structure, StructureData or group")
    return [_Given(*item) for item in read_entries(Path(given)).items()]


def _check_size(count: int) -> None:
    if count > MOST_CRYSTALS:
        raise InputError(f"a campaign takes 1 to {MOST_CRYSTALS} structures, not {count} or more")


def _link_label(name: str) -> str:
    """AiiDA allows letters, digits and single underscores, with a letter first."""
    label = "_".join(re.findall(r"[A-Za-z0-9]+", name[:200]))
    return label if label[:1].isalpha() and not keyword.iskeyword(label) else f"crystal_{label}".rstrip("_")


def _labelled(crystals: Any) -> dict[str, tuple[str | None, _Given]]:
    """Each structure by the label of its outputs, with the caller's own label if there is one."""
    if not isinstance(crystals, Mapping):
        is_single = isinstance(crystals, str | PathLike | Atoms | orm.Node | orm.Group) or _is_pymatgen(crystals)
        listed = [crystals] if is_single else crystals
        given: list[_Given] = []
        for place, each in enumerate(listed, 1):
            given += _expand(each, f"structure {place}")
            _check_size(len(given))
        return {f"crystal_{index:05d}": (None, item) for index, item in enumerate(given)}
    labelled: dict[str, tuple[str | None, _Given]] = {}
    for key, each in crystals.items():
        items = _expand(each, str(key))
        _check_size(len(labelled) + len(items))
        for index, item in enumerate(items):
            name = printable(f"{key}_{index}" if len(items) > 1 else str(key))
            label = _link_label(name)
            if label in labelled:
                raise InputError(
                    f"the labels {labelled[label][0]!r} and {name!r} are both {label} to AiiDA; rename one"
                )
            labelled[label] = name, item
    return labelled


def crystal_inputs(crystals: Crystals) -> dict[str, Any]:
    """The inputs `structures` and `sources`. A user's own nodes are used as they are, so their history stays linked."""
    labelled = _labelled(crystals)
    if not labelled:
        raise InputError(f"a campaign takes 1 to {MOST_CRYSTALS} structures, not 0")
    structures, sources = {}, []
    for label, (name, (origin, content)) in labelled.items():
        source = Source(label=label, source=printable(origin), formula=None)
        if name := name or (content.label if isinstance(content, orm.StructureData) else None):
            source = source.of(source, name=name)
        try:
            if isinstance(content, InputError):
                raise content
            atoms = content if isinstance(content, Atoms) else to_atoms(content)
            crystal = as_crystal(atoms)
        except InputError as error:
            sources.append(source.of(source, refused=printable(str(error))))
            continue
        structures[label] = to_node(crystal, (name or "")[:255]) if isinstance(content, Atoms) else content
        notes = ["Its constraints were ignored: this is the free crystal's tensor."] if atoms.constraints else []
        notes += atoms.info.get(NOTES, ())
        for note in notes:
            LOGGER.warning(f"{source.source}: {note}")
        sources.append(source.of(source, formula=crystal.get_chemical_formula("metal"), notes=notes))
    if not structures:
        first, reason = sources[0].source, str(sources[0].refused)
        raise InputError(reason if first in reason else f"{first}: {reason}")
    return {"structures": structures, "sources": orm.List([source.to_dict() for source in sources])}
