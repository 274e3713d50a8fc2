"""The other formats that ASE reads."""

import itertools
import re
import tempfile
from pathlib import Path

from aiida_lupine.errors import InputError
from aiida_lupine.readers.formats.entries import MOST_FRAMES, Entry, check_structure_count

_NOT_PLAIN_FILES = ("mysql", "postgresql", "bundletrajectory", "gpw")
_IGNORED_SYMMETRY = {
    "proteindatabank": rb"(?m)^CRYST1.{49}(?! *P ?1\b) *[A-Z]",
    "res": rb"(?m)^(SYMM|LATT +(?!-1\b))",
    "dmol-car": rb"(?m)^PBC .*\((?!P1\))",
    "xsd": rb' GroupName="(?!P1"|GroupName")',
    "espresso-in": rb"(?i)space_group\s*=\s*[1-9]",
}
"""Marks of a file that lists only some of its atoms, in formats whose reader does not add the rest."""


def read_with_ase(content: bytes, name: str, kind: str | None) -> list[Entry]:
    """ASE chooses the format if `kind` is None. It reads an unpacked copy, since some readers need a file."""
    from ase.io import formats

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / name
        copy.write_bytes(content)
        if formats.get_compression(str(copy))[1]:
            raise InputError("it is compressed twice; unpack it")
        try:
            kind = kind or formats.filetype(str(copy))
        except formats.UnknownFileTypeError:
            kind = ""
        if kind not in formats.ioformats or kind in _NOT_PLAIN_FILES or not formats.ioformats[kind].can_read:
            raise InputError("an unknown format; name it *.cif, *.extxyz or POSCAR* if it is one of those")
        if kind in _IGNORED_SYMMETRY and re.search(_IGNORED_SYMMETRY[kind], content):
            raise InputError(f"symmetry operators are not applied in the format {kind}; save it as CIF or in P1")
        frames = formats.iread(str(copy), ":", format=kind, do_not_split_by_at_sign=True)
        entries: list[Entry] = list(itertools.islice(frames, MOST_FRAMES + 1))
    check_structure_count(len(entries))
    return entries
