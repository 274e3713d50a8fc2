"""Which format a structure file has."""

import codecs
import re
from pathlib import Path

_BY_SUFFIX = {
    ".cif": "cif",
    ".mcif": "cif",
    ".extxyz": "extxyz",
    ".xyz": "extxyz",
    ".vasp": "vasp",
    ".poscar": "vasp",
}
_VECTOR = rb"[ \t]*(?:[-+.\d][-+.\deE]*[ \t]+){2}[-+.\d].*\n"
_BY_CONTENT = {
    "pymatgen": rb'\A\s*[\[{](?s:.*)"(sites|lattice)"\s*:',
    "json": rb"\A\s*[\[{]\s*[\"\[\]{}]",
    "lammps-dump-text": rb"(?m)^ITEM: TIMESTEP",
    "lammps-data": rb"(?m)^[ \t]*\d+[ \t]+atom types\b",
    "cif": rb"(?im)^[ \t]*_cell[._]length_a\b",
    "vasp-xdatcar": rb"(?m)^Direct configuration=",
    "vasp-xml": rb"<modeling>",
    "xsf": rb"(?m)^[ \t]*PRIMVEC\b",
    "vasp-out": rb"\A\s*vasp\.\d.*\n(?s:.*)\bPOTCAR:",
    "espresso-out": rb"Program PWSCF",
    "espresso-in": rb"(?im)^[ \t]*&system\b",
    "extxyz": rb"\A\s*\d+\s*\n.*\bLattice\s*=",
    "vasp": rb"\A.*\n[ \t]*-?[.\d].*\n(?:" + _VECTOR + rb"){3}(?:.*\n){1,3}[ \t]*(?i:direct|cartesian)",
}
_BY_NAME = {"vasp": r"(?i)(pos|cont|cent)car"}


def format_of(name: Path, content: bytes) -> str | None:
    """By its suffix, else its first lines, else a word in its name. None leaves the choice to ASE."""
    start = b"\n".join(content[:20_000].removeprefix(codecs.BOM_UTF8).splitlines())
    by_content = (kind for kind, mark in _BY_CONTENT.items() if re.search(mark, start))
    by_name = (kind for kind, mark in _BY_NAME.items() if re.search(mark, name.name))
    return _BY_SUFFIX.get(name.suffix.lower()) or next(by_content, None) or next(by_name, None)
