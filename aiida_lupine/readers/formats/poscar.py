"""POSCAR and CONTCAR. ASE reads the geometry; the elements are settled here, since it guesses them from any title."""

import io
import itertools
import re
from pathlib import Path

from ase import Atoms
from ase.data import chemical_symbols

from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.readers.files import read_bytes
from aiida_lupine.readers.formats.entries import check_atom_count

_ELEMENTS = frozenset(chemical_symbols[1:])
_TERM = re.compile(r"([A-Z][a-z]?)(\d*)")
_NOT_FORMULAS = re.compile(r"[BC]\d+|BCC|FCC|HCP|SC|In|As|At|No|I|He|Be")
"""Strukturbericht symbols, lattices and English words, where the title has more than formulas."""


def read_poscar(content: str, folder: Path) -> Atoms:
    from ase.io.vasp import read_vasp_configuration

    title, *rest = content.split("\n")
    lines = [title, *filter(_words, rest)]
    if len(lines) < 8:
        raise InputError("a POSCAR has a title, a scale, three lattice vectors and its atoms")
    names = [] if _words(lines[5])[0].isdecimal() else _words(lines[5])
    counts_at = 6 if names else 5
    counts = [int(word) for word in itertools.takewhile(str.isdecimal, _words(lines[counts_at]))]
    check_atom_count(sum(counts))
    start = counts_at + (3 if re.match(r"\s*[Ss]", lines[counts_at + 1]) else 2)
    if not re.match(r"\s*[DdCcKkFf]", lines[start - 1]):
        raise InputError("the line above the positions should say Direct or Cartesian")
    rows = list(itertools.takewhile(_is_position, lines[start:]))
    # A CONTCAR goes on, after a blank line, with a velocity for each atom and perhaps more.
    if len(rows) >= 2 * sum(counts) > 0:
        filled = [index for index, line in enumerate(rest) if _words(line)]
        last, following = filled[start + sum(counts) - 2 :][:2]
        rows = rows[: sum(counts)] if following > last + 1 else rows
    if len(rows) != sum(counts):
        raise InputError(f"it counts {sum(counts)} atoms, but {len(rows)} lines of coordinates follow")
    if names and len(names) != len(counts):
        raise InputError(f"it names {len(names)} elements, but has {len(counts)} counts")
    elements = list(map(_element, names)) or _unnamed_elements(lines[0], rows, counts, folder)
    header = [*lines[:5], " ".join(elements), " ".join(map(str, counts)), *lines[counts_at + 1 : start]]
    return read_vasp_configuration(io.StringIO("\n".join(header + rows)))


def _words(line: str) -> list[str]:
    return re.split(r"[!#]", line)[0].split()


def _is_position(line: str) -> bool:
    return bool(re.match(r"\s*([-+]?\.?\d\S*\s+){2}[-+]?\.?\d", line))


def _element(name: str) -> str:
    """Of a potential, such as `Na_pv/6a2f546d`, or of a site, such as `Fe2`."""
    return text.element(re.split(r"[_/\d]", name)[0] or name)


def _unnamed_elements(title: str, rows: list[str], counts: list[int], folder: Path) -> list[str]:
    """VASP 4 has no line of elements."""
    if by_rows := _row_elements(rows, counts):
        return by_rows
    by_title, by_potentials = _title_elements(title, counts), _potential_elements(folder, len(counts))
    if by_title and by_potentials and by_title != by_potentials:
        raise InputError(
            f"its title says {' '.join(by_title)}, but the potentials beside it {' '.join(by_potentials)}; "
            "put the elements on a line above the counts"
        )
    if not by_title and not by_potentials:
        raise InputError("it names no elements, nor does a POTCAR beside it; put them on a line above the counts")
    return by_title or by_potentials


def _row_elements(rows: list[str], counts: list[int]) -> list[str]:
    """From a symbol at the end of every position."""
    after_flags = r"\s*(?:\S+\s+){3}(?:[TF]\s+[TF]\s+[TF]\b)?+[\s!#]*([A-Z][a-z]?)(?![A-Za-z])"
    symbols = [match[1] if (match := re.match(after_flags, row)) else "" for row in rows]
    elements = [symbols[end - 1] for end in itertools.accumulate(counts)]
    expected = [element for element, count in zip(elements, counts, strict=True) for _ in range(count)]
    return elements if symbols == expected and _ELEMENTS.issuperset(elements) else []


def _terms(word: str) -> list[tuple[str, str]]:
    terms = _TERM.findall(word)
    return terms if not _TERM.sub("", word) and all(symbol in _ELEMENTS for symbol, _ in terms) else []


def _title_elements(title: str, counts: list[int]) -> list[str]:
    """Those of the title's one formula that fits the counts, or of its one list of symbols."""
    words = re.findall(r"[A-Za-z0-9]+", title)
    if whole := _fitting(words, counts):
        return whole
    words = ["-" if _NOT_FORMULAS.fullmatch(word) else word for word in words]
    runs = [list(run) for is_formula, run in itertools.groupby(words, lambda word: bool(_terms(word))) if is_formula]
    readings = {tuple(_fitting(run, counts)) for run in runs} - {()}
    return list(readings.pop()) if len(readings) == 1 else []


def _fitting(words: list[str], counts: list[int]) -> list[str]:
    terms = [term for word in words for term in _terms(word)]
    if not all(map(_terms, words)) or len(terms) != len(counts):
        return []
    amounts = [int(amount or 1) for _, amount in terms]
    is_in_proportion = all(
        amount * counts[0] == count * amounts[0] for amount, count in zip(amounts, counts, strict=True)
    )
    return [symbol for symbol, _ in terms] if is_in_proportion or _ELEMENTS.issuperset(words) else []


def _potential_elements(folder: Path, count: int) -> list[str]:
    for name, compression in itertools.product(("POTCAR", "OUTCAR"), ("", ".gz", ".bz2", ".xz")):
        if (file := folder / (name + compression)).is_file():
            names = re.findall(rb"TITEL\s*=\s*\S+\s+([A-Z][a-z]?)", read_bytes(file))
            if len(names) == count:
                return [text.element(each.decode()) for each in names]
    return []
