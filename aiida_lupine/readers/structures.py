"""Crystals from CIF, POSCAR, extended XYZ, LAMMPS, pymatgen's JSON and the other formats that ASE reads."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols

from aiida_lupine.errors import InputError
from aiida_lupine.readers.files import read_bytes, unpacked_name
from aiida_lupine.readers.formats import cif, lammps, other, poscar, pymatgen_json, xyz
from aiida_lupine.readers.formats.choice import format_of
from aiida_lupine.readers.formats.entries import Entry, attempt, check_atom_count, check_ordered

_FARTHEST = 1e6
"""A. No coordinate of a crystal comes near it."""
_TEXT_READERS: dict[str, Callable[[str, Path], list[Entry]]] = {
    "cif": lambda content, _: cif.read_cif(content),
    "extxyz": lambda content, _: xyz.read_xyz(content),
    "lammps-data": lambda content, _: [lammps.read_data(content)],
    "lammps-dump-text": lambda content, _: lammps.read_dump(content),
    "pymatgen": lambda content, _: pymatgen_json.read_pymatgen(content),
    "vasp": lambda content, path: [poscar.read_poscar(content, path.parent)],
}
"""Each takes the text and the file's path."""


def read_entries(path: Path) -> dict[str, Entry]:
    """Each unchecked structure in the file, or the reason why it cannot be read. It never raises.

    They are named `path`, or `path@0`, `path@1` and so on where there are several.
    """
    try:
        content = read_bytes(path)
    except InputError as error:
        return {str(path): error}
    return _named(attempt(_parse, content, path), path)


def read_named(path: Path) -> dict[str, Atoms]:
    """As `read_entries`, but one structure that cannot be read refuses the file."""
    return _all_read(read_entries(path))


def read_frames(path: Path) -> list[Atoms]:
    """Every structure in the file, unchecked, with what is stored beside it."""
    return list(read_named(path).values())


def parse_frames(content: str, kind: str, source: object) -> list[Atoms]:
    """As `read_frames`, for text in a known format such as `extxyz`. `source` names it in messages."""
    return list(_all_read(_named(attempt(_TEXT_READERS[kind], content, Path(str(source))), source)).values())


def _parse(content: bytes, path: Path) -> list[Entry]:
    if not content.strip():
        return []
    name = unpacked_name(path)
    kind = format_of(name, content)
    if kind is None or kind not in _TEXT_READERS:
        return other.read_with_ase(content, name.name, kind)
    # Only titles and comments can be outside ASCII, so their encoding does not matter.
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()
    if "\0" in text:
        raise InputError("not UTF-8 text; save it as UTF-8")
    return _TEXT_READERS[kind](text, path)


def _named(entries: list[Entry] | InputError, source: object) -> dict[str, Entry]:
    listed = [entries] if isinstance(entries, InputError) else entries or [InputError("it holds no structure")]
    named: dict[str, Entry] = {}
    for index, entry in enumerate(listed):
        name = f"{source}@{index}" if len(listed) > 1 else str(source)
        named[name] = InputError(f"{name}: {entry}") if isinstance(entry, InputError) else entry
    return named


def _all_read(entries: dict[str, Entry]) -> dict[str, Atoms]:
    frames = {}
    for name, entry in entries.items():
        if isinstance(entry, InputError):
            raise entry
        frames[name] = entry
    return frames


def as_crystal(atoms: Atoms) -> Atoms:
    """The free, ordered crystal alone: no constraints, stored results or moments."""
    if isinstance(refusal := attempt(_check_occupancies, atoms), InputError):
        raise refusal
    check_atom_count(len(atoms))
    coordinates = np.vstack([atoms.positions, atoms.cell.array])
    if not np.isfinite(coordinates).all():
        raise InputError("a coordinate is not a number")
    if np.abs(coordinates).max() > _FARTHEST:
        raise InputError(f"a coordinate of {np.abs(coordinates).max():g} A belongs to no crystal")
    if not atoms.pbc.all() or atoms.cell.rank < 3 or atoms.get_volume() < 1e-3:
        raise InputError("not periodic in three dimensions")
    if not 0 < atoms.numbers.min() <= atoms.numbers.max() < len(chemical_symbols):
        raise InputError("a site has no element")
    return Atoms(atoms.numbers, atoms.positions, cell=atoms.cell.array, pbc=True)


def _check_occupancies(atoms: Atoms) -> None:
    """ASE keeps those of a CIF by site, and those of a PDB or XYZ file by atom."""
    by_site = atoms.info.get("occupancy")
    for site in by_site.values() if isinstance(by_site, dict) else []:
        check_ordered({element: 1 if share in ("?", ".") else share for element, share in site.items()})
    for index, share in enumerate(atoms.arrays.get("occupancy", [])):
        check_ordered({atoms.symbols[index]: share})
