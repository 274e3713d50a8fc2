"""The sites that a CIF lists, and the element on each."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from ase.cell import Cell
from ase.data import chemical_symbols

from aiida_lupine.errors import InputError
from aiida_lupine.readers.formats.cif_block import Block, as_number, as_text
from aiida_lupine.readers.formats.entries import check_atom_count, check_ordered, partial_occupancy

_ELEMENTS = {symbol: symbol for symbol in chemical_symbols[1:]} | {"D": "H"}
_WATER_OR_HYDROXYL = re.compile(r"(wat|water|ow|o-?h2?|h2o)(?![a-z])", re.IGNORECASE)
_COLUMNS = ("label", "type_symbol", "occupancy", "calc_flag", "attached_hydrogens")
_MULTIPLICITY = ("_atom_site_site_symmetry_multiplicity", "_atom_site_symmetry_multiplicity")


class Site(NamedTuple):
    label: str
    element: str
    position: np.ndarray
    """Fractional."""
    multiplicity: float | None
    """As the file states it."""
    carries_hydrogen: bool


def stated_formula(block: Block) -> dict[str, float]:
    """Empty if the file has none, or has something else under that tag."""
    text = block.text("_chemical_formula_sum")
    if text.isupper() and " " in text:
        text = " ".join(word.capitalize() for word in text.split())
    term = r"([A-Z][a-z]?)(\d+\.?\d*|\.\d+)?"
    terms = re.findall(term, text)
    if re.sub(term, "", text).strip() or not all(symbol in _ELEMENTS for symbol, _ in terms):
        return {}
    formula: dict[str, float] = {}
    for symbol, count in terms:
        formula[_ELEMENTS[symbol]] = formula.get(_ELEMENTS[symbol], 0) + float(count or 1)
    return {element: count for element, count in formula.items() if count}


def listed_sites(block: Block, cell: Cell) -> list[Site]:
    is_fractional = block.has("_atom_site_fract_x")
    columns = {axis: block.raw(f"_atom_site_{'fract' if is_fractional else 'cartn'}_{axis}") for axis in "xyz"}
    count = len(columns["x"])
    check_atom_count(count)
    columns |= {name: block.raw(f"_atom_site_{name}") or ["?"] * count for name in _COLUMNS}
    columns["multiplicity"] = block.raw(*_MULTIPLICITY) or ["?"] * count
    if any(len(column) != count for column in columns.values()):
        raise InputError("the columns of the sites differ in length, or a coordinate has none")

    formula = stated_formula(block)
    words = {_letters(as_text(label)) for label in columns["label"]}
    to_fractional = np.eye(3) if is_fractional else np.linalg.inv(cell.array)
    sites = []
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        kind = as_text(row["type_symbol"])
        label = (as_text(row["label"]) or kind)[:30]
        occupancy, multiplicity, hydrogens = (
            as_number(row[name], f"the {name} of {label}") if as_text(row[name]) else None
            for name in ("occupancy", "multiplicity", "attached_hydrogens")
        )
        if occupancy == 0 or as_text(row["calc_flag"]) == "dum":
            continue
        element = _element(kind or label, bool(kind), formula, words)
        check_ordered({element: 1 if occupancy is None else occupancy})
        # A lone dot stands for the default, which is zero.
        position = [0 if row[axis] == "." else as_number(row[axis], f"{axis} of {label}") for axis in "xyz"]
        carries_hydrogen = bool(hydrogens or _WATER_OR_HYDROXYL.match(kind or label))
        sites.append(Site(label, element, position @ to_fractional, multiplicity, carries_hydrogen))
    check_atom_count(len(sites))
    return sites


def _letters(name: str) -> str:
    return re.split(r"[^A-Za-z]", name)[0]


def _element(name: str, is_type: bool, formula: Collection[str], labels: Collection[str]) -> str:
    """From a type such as `Fe3+` or a label such as `NB1`. `labels` has the leading letters of all the labels."""
    if _WATER_OR_HYDROXYL.match(name):
        return "O"
    parts = re.findall(
        r"[A-Z][a-z]?(?![a-z])" if is_type and not name.isupper() else r"(?:^|(?<=[,/+]))[A-Za-z]+", name
    )
    if len({part.capitalize() for part in parts} & _ELEMENTS.keys()) > 1:
        raise partial_occupancy(name[:40])
    word = _letters(name)
    if is_type and word.capitalize() in _ELEMENTS:
        return _ELEMENTS[word.capitalize()]
    starts = [start for start in dict.fromkeys((word[:2].capitalize(), word[:1].upper())) if start in _ELEMENTS]
    if in_formula := [start for start in starts if _ELEMENTS[start] in formula]:
        return _ELEMENTS[in_formula[0]]
    # Beside C1, CA1 may as well be another carbon.
    if len(starts) == 2 and word[:2].isupper() and starts[1] in labels:
        raise InputError(f"the site {name[:30]} may be {' or '.join(starts)}; add _atom_site_type_symbol")
    # The rest of the word may name a position, as in FeA or Oap, but must not make another word, as in Vac.
    if starts and (starts[0] == "O" or not word[len(starts[0]) :][:1].islower()):
        return _ELEMENTS[starts[0]]
    raise InputError(f"the site {name[:30]!r} names no element; give one in _atom_site_type_symbol")
