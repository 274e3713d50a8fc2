"""LAMMPS data and dump files. ASE reads the geometry; the elements are settled here, since it takes type 1 for H."""

import io
import re

import numpy as np
from ase import Atoms
from ase.data import atomic_masses, atomic_numbers, chemical_symbols

from aiida_lupine.errors import InputError
from aiida_lupine.readers.formats.entries import Entry, attempt, check_atom_count, check_structure_count

# Polonium weighs what bismuth does, and berkelium what curium does.
_KNOWN_BY_MASS = [number for number in range(1, atomic_numbers["Bk"]) if chemical_symbols[number] != "Po"]


def read_data(content: str) -> Atoms:
    from ase.io.lammpsdata import read_lammps_data

    count = re.search(r"(?m)^[ \t]*(\d+)[ \t]+atoms\b", content)
    check_atom_count(int(count[1]) if count else 0)
    if len(_section(content, "Atoms")) != int(count[1] if count else 0):
        raise InputError("the section Atoms does not have as many lines as the header counts")
    if not all(
        re.search(rf"{axis}lo\s+{axis}hi|{vector}vec", content) for axis, vector in zip("xyz", "abc", strict=True)
    ):
        raise InputError("not periodic in three dimensions: a side of the box is missing")
    labels = {row[0]: row[1] for row in _section(content, "Atom Type Labels")}
    masses = {row[0]: row[1:] for row in _section(content, "Masses")}
    numbers = {}
    for kind in labels.keys() | masses.keys():
        mass, *comment = masses.get(kind, ["nan"])
        named = [name for name in (labels.get(kind), *comment[:1]) if name in chemical_symbols[1:]]
        numbers[int(kind)] = atomic_numbers[named[0]] if named else _by_mass(float(mass))
    if not numbers:
        raise InputError("it has types but no elements; add a section Masses or Atom Type Labels")
    return read_lammps_data(io.StringIO(content), Z_of_type=numbers)


def _section(content: str, name: str) -> list[list[str]]:
    """The words of each row, with those of its comment."""
    section = re.search(rf"(?m)^[ \t]*{name}[ \t]*(?:#.*)?\n((?:[ \t]*(?:[\d#].*)?(?:\n|\Z))*)", content)
    rows = section[1].split("\n") if section else []
    return [row.replace("#", " ").split() for row in rows if row.partition("#")[0].strip()]


def _by_mass(mass: float) -> int:
    matches = [number for number in _KNOWN_BY_MASS if abs(mass / atomic_masses[number] - 1) < 3.1e-3]
    if len(matches) != 1:
        raise InputError(f"it names no elements, and the mass {mass:g} does not tell one")
    return matches[0]


def read_dump(content: str) -> list[Entry]:
    header, *frames = re.split(r"(?=ITEM: TIMESTEP)", content)
    check_structure_count(len(frames))
    units = re.search(r"ITEM: UNITS\s+(\w+)", header)
    if units and units[1] not in ("metal", "real"):
        raise InputError(f"its units are {units[1]}; write it with metal or real, whose lengths are in A")
    return [attempt(_dump_frame, frame) for frame in frames]


def _dump_frame(content: str) -> Atoms:
    from ase.io.lammpsrun import read_lammps_dump_text

    header, _, table = content.partition("ITEM: ATOMS")
    count = int(header.partition("ITEM: NUMBER OF ATOMS")[2].split()[0])
    check_atom_count(count)
    names, *rows = [line.split() for line in table.partition("ITEM:")[0].split("\n") if line.strip()]
    if len(rows) != count:
        raise InputError(f"it counts {count} atoms, but lists {len(rows)}")
    if "element" not in names and "mass" not in names:
        raise InputError("it has types but no elements; dump the column `element` or `mass`")
    atoms = read_lammps_dump_text(io.StringIO(content))
    if "element" not in names:
        masses = {float(row[names.index("mass")]) for row in rows}
        if set(map(_by_mass, masses)) != set(atoms.numbers):
            raise InputError("its masses do not tell the elements; dump the column `element`")
    elif set(atoms.symbols) == {"C"} and len(np.unique(atoms.arrays.get("type", []))) > 1:
        raise InputError("every type is C, which LAMMPS writes when it has no elements; set `dump_modify element`")
    return atoms
