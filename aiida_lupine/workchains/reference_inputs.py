"""From files, nodes and the shipped set to a calibration's crystals and folds."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from aiida import orm
from ase import Atoms

from aiida_lupine.correction.calibration import LEAST_IN_A_FIT, training_crystals
from aiida_lupine.correction.chemistry import system_of
from aiida_lupine.errors import InputError
from aiida_lupine.graph.dft_tensors import learnt_tensors
from aiida_lupine.graph.nodes import as_node
from aiida_lupine.graph.reference_nodes import reference_of, structure_of
from aiida_lupine.graph.structures import to_node
from aiida_lupine.readers.reference import Reference, read_reference, reference_crystal
from aiida_lupine.records.calibration import Calibration, CalibrationFile, CrystalPredictions, Fold, Predictor
from aiida_lupine.reports.words import counted
from aiida_lupine.workchains.crystal_inputs import load_group

LOGGER = logging.getLogger("aiida_lupine")
_MOST_FOLDS = 10

ReferenceNodes: TypeAlias = str | orm.Group | Iterable[orm.Data | tuple[orm.StructureData, orm.Data]]


class Entry(NamedTuple):
    """A reference crystal, with the user's nodes if it came from them."""

    reference: Reference
    own: bool
    structure: orm.StructureData | None = None
    values: orm.Data | None = None


def _node_entry(given: Any) -> Entry:
    structure, values = given if isinstance(given, tuple | list) and len(given) == 2 else (None, given)
    if not isinstance(values, orm.Dict | orm.ArrayData) or not isinstance(structure, orm.StructureData | None):
        raise InputError(f"a reference node is a Dict or ArrayData, alone or as (StructureData, node), not {given!r}")
    structure = structure or structure_of(values)
    return Entry(reference_of(structure, values), True, structure, values)


def _node_entries(nodes: ReferenceNodes) -> list[Entry]:
    given: Any = load_group(nodes) if isinstance(nodes, str) else nodes
    if isinstance(given, orm.Group):
        members = sorted(given.nodes, key=lambda node: node.pk)
        if not (held := [node for node in members if type(node) in (orm.Dict, orm.ArrayData)]):
            raise InputError(f"group {given.label} holds no Dict or ArrayData")
        given = held
    entries = list(map(_node_entry, [given] if isinstance(given, orm.Node) else given))
    for uuid, count in Counter(entry.reference.name for entry in entries).items():
        if count > 1:
            raise InputError(f"node {uuid} is given {count} times")
    return entries


def own_entries(path: str | Path | None, nodes: ReferenceNodes | None) -> list[Entry]:
    from_file = [Entry(each, True) for each in read_reference(path)] if path else []
    return from_file + ([] if nodes is None else _node_entries(nodes))


def _is_same_crystal(first: Atoms, second: Atoms) -> bool:
    """In any cell and at any volume. The tolerances are half of pymatgen's, which merge some polymorphs."""
    from pymatgen.analysis.structure_matcher import StructureMatcher
    from pymatgen.core import Structure

    matcher = StructureMatcher(ltol=0.1, stol=0.15, angle_tol=2.5)
    return bool(matcher.fit(Structure.from_ase_atoms(first), Structure.from_ase_atoms(second)))


class _Crystals:
    """Entries among which to look for a crystal."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._by_formula: dict[str, list[Reference]] = defaultdict(list)
        for entry in entries:
            self.add(entry.reference)

    def _alike(self, reference: Reference) -> list[Reference]:
        return self._by_formula[reference.atoms.get_chemical_formula(empirical=True)]

    def add(self, reference: Reference) -> None:
        self._alike(reference).append(reference)

    def find(self, reference: Reference) -> Reference | None:
        return next((each for each in self._alike(reference) if _is_same_crystal(each.atoms, reference.atoms)), None)


def learnt_entries(own: Sequence[Entry] = ()) -> list[Entry]:
    """The stable crystals that this profile has a DFT tensor of, each once, without those among the user's `own`."""
    known, entries = _Crystals(own), []
    for node in (each for each in learnt_tensors() if each["stable"]):
        crystal = node.creator.inputs.crystal
        if not known.find(reference := reference_of(crystal, node)):
            known.add(reference)
            entries.append(Entry(reference, False, crystal, node))
    if entries:
        LOGGER.info(f"This profile's DFT tensors of {counted(len(entries), 'crystal')} join the reference set.")
    return entries


def shipped_entries(own: Sequence[Entry] = ()) -> list[Entry]:
    """The shipped set, without the crystals that the user has a value for."""
    known, kept = _Crystals(own), []
    for shipped in read_reference():
        if same := known.find(shipped):
            LOGGER.warning(f"{same.name} replaces the shipped {shipped.name}, which is the same crystal")
        else:
            kept.append(Entry(shipped, False))
    return kept


def known_predictions(file: CalibrationFile, entries: Mapping[str, Entry]) -> CrystalPredictions:
    """Those that a shipped calibration holds of these shipped crystals. It holds only the stable ones."""
    assert isinstance(file.calibration, Calibration)
    names = [row.name for row in file.validation.rows]
    by_name = dict(zip(names, training_crystals(file.calibration), strict=True))
    crystals = {label: by_name[e.reference.name] for label, e in entries.items() if e.reference.name in by_name}
    return CrystalPredictions(identity=Predictor.of(file.calibration), crystals=crystals, failures={})


def _split(entries: Mapping[str, Entry], random: np.random.Generator) -> list[dict[str, Entry]]:
    """Crystals of the same elements share a fold, or a polymorph would give its neighbour's answer away."""
    systems = {label: system_of(entry.reference.atoms.symbols.species()) for label, entry in entries.items()}
    places = {system: n % _MOST_FOLDS for n, system in enumerate(random.permutation(sorted(set(systems.values()))))}
    folds: list[dict[str, Entry]] = [{} for _ in range(min(len(places), _MOST_FOLDS))]
    for label, entry in entries.items():
        folds[places[systems[label]]][label] = entry
    largest = max(folds, key=len)
    if len(entries) - len(largest) < LEAST_IN_A_FIT:
        raise InputError(
            f"{len(largest)} of the {len(entries)} crystals are of the chemical system {systems[next(iter(largest))]}, "
            f"and cross-validation needs {LEAST_IN_A_FIT} outside it; add others, or use --with-shipped"
        )
    return folds


def reference_inputs(
    entries: Mapping[str, Entry], known: CrystalPredictions | None, random: np.random.Generator
) -> dict[str, Any]:
    """The inputs `structures`, `folds`, `reference_nodes` and `known_predictions`."""
    inputs: dict[str, Any] = {"folds": {}, "reference_nodes": {}}
    for n, fold in enumerate(_split(entries, random)):
        listed = {label: reference_crystal(e.reference, e.own) for label, e in fold.items() if e.values is None}
        inputs["folds"][f"fold_{n}"] = as_node(Fold(crystals=listed))
        if nodes := {label: entry.values for label, entry in fold.items() if entry.values is not None}:
            inputs["reference_nodes"][f"fold_{n}"] = nodes
    inputs["structures"] = {
        label: entry.structure or to_node(entry.reference.atoms)
        for label, entry in entries.items()
        if known is None or label not in known.crystals
    }
    if known is not None:
        inputs["known_predictions"] = as_node(known, f"the package's predictions by {known.identity.model}")
    return inputs
