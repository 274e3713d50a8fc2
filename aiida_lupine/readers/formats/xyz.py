"""Extended XYZ. ASE reads each frame by itself: given them all, it stops at the first blank line or fault."""

import io
import re

from ase import Atoms

from aiida_lupine.errors import InputError
from aiida_lupine.readers.formats.entries import Entry, attempt, check_atom_count, check_structure_count

_COUNT = re.compile(r"\s*([0-9]{1,12})\s*")
_VECTOR = re.compile(r"\s*VEC\d")


def read_xyz(content: str) -> list[Entry]:
    lines = content.split("\n")
    starts, position = [], 0
    while position < len(lines):
        if _COUNT.fullmatch(lines[position]):
            starts.append(position)
            check_structure_count(len(starts))
            position += 1  # The comment may be a number too.
        elif not starts and lines[position].strip():
            raise InputError(f"line {position + 1} should give the number of atoms, not {lines[position][:30]!r}")
        position += 1
    ends = [*starts[1:], len(lines)]
    return [attempt(_frame, lines[start:end], start + 1) for start, end in zip(starts, ends, strict=False)]


def _frame(lines: list[str], line_number: int) -> Atoms:
    from ase.io import extxyz

    count, rows = int(lines[0]), [line for line in lines[2:] if line.strip()]
    check_atom_count(count)
    found = sum(not _VECTOR.match(row) for row in rows)
    if found != count:
        raise InputError(f"line {line_number} counts {count} atoms, but {found} lines follow its comment")
    if re.search(r"\bProperties\s*=", lines[1]) and not re.search(r"\b(pos|positions):R:3", lines[1]):
        raise InputError(f"the Properties on line {line_number + 1} have no positions, pos:R:3")
    return next(extxyz.read_xyz(io.StringIO("\n".join([*lines[:2], *rows])), 0))
