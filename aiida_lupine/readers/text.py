"""Reading a file, JSON and tables, with errors that name the place."""

import csv
import io
import json
import logging
import math
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ase.data import atomic_numbers

from aiida_lupine.alloys.compositions import NON_METALS
from aiida_lupine.errors import InputError
from aiida_lupine.readers.files import read_bytes

LOGGER = logging.getLogger("aiida_lupine")
_DEEPEST = 50
_LARGEST = 1e100  # Its square is still a float.
_SYMBOLS = frozenset(symbol for symbol, number in atomic_numbers.items() if number)
_REMARK = re.compile(r"(notes?|comments?|remarks?)\d*|id|index|no|unnamed0|doi|date|formula|materialid")


def read_text(path: Path) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def is_json(text: str) -> bool:
    """Also below a comment or a code fence, so that the message is about JSON and not about a table's header."""
    return bool(re.match(r"(?:\s*(?://|/\*|```).*\n)*\s*[{\[]", text))


def parse_json(text: str, source: object) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        content = dict(pairs)
        if len(content) < len(pairs):
            keys = [key for key, _ in pairs]
            raise InputError(f"{source} gives `{next(key for key in keys if keys.count(key) > 1)}` twice")
        return content

    try:
        document = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}"
        ) from None
    except RecursionError:
        raise InputError(f"{source} is nested more than {_DEEPEST} levels deep") from None
    except InputError:
        raise
    except ValueError:  # Python's limit on the digits of an integer.
        raise InputError(f"{source} holds a number with thousands of digits") from None
    _check_values(document, source)
    return document


def _check_values(document: Any, source: object) -> None:
    """Refuse what JSON allows, and arithmetic, recursion or a database would fail on later."""
    level = [document]
    for _ in range(_DEEPEST + 1):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                below += [*value, *value.values()]
            elif isinstance(value, list):
                below += value
            elif isinstance(value, str):
                if re.search(r"[\x00\ud800-\udfff]", value):
                    raise InputError(f"{source} holds {reprlib.repr(value)}, which is not valid text")
            elif value is not None and abs(value) > _LARGEST:
                raise InputError(f"{source} holds the number {reprlib.repr(value)}, which is too large to be meant")
        level = below
    if level:
        raise InputError(f"{source} is nested more than {_DEEPEST} levels deep")


def plain(text: str) -> str:
    """Typeset text as it is typed: subscripts as digits, dashes as hyphens, and nothing invisible."""
    visible = "".join(each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf")
    return re.sub(r"[\u2010-\u2015\u2212]", "-", visible)


def field_name(text: str) -> str:
    """A key or heading without its case, spacing, punctuation or a unit of GPa."""
    return re.sub(r"[\W_]", "", plain(text).lower()).removesuffix("gpa")


def fields(entry: Any, where: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InputError(f"{where} must be an object with named fields")
    named: dict[str, Any] = {}
    for key, value in entry.items():
        if named.setdefault(field_name(key), value) is not value:
            raise InputError(f"{where} gives `{key}` twice, in two spellings")
    return named


def is_remark(heading: str) -> bool:
    """Whether a column or key is for the user's own notes, which change no number."""
    return bool(_REMARK.fullmatch(field_name(heading)))


def check_gpa(entry: dict[str, Any], where: str) -> None:
    """Of named fields, which may state their unit."""
    for unit in (entry.get("unit"), entry.get("units")):
        if unit is not None and re.sub(r"\W", "", plain(str(unit))).lower() != "gpa":
            raise InputError(f"{where} is in {unit}; the values must be in GPa")


class Table(NamedTuple):
    headings: list[str]
    """As typed."""
    rows: list[tuple[str, dict[str, str]]]
    """Each with its place for messages, and its filled cells by their column's name."""


def parse_table(
    text: str, source: object, required: Collection[str], name_of: Callable[[str], str] = field_name
) -> Table:
    """The rows below the first line that has the required headings. `name_of` gives a heading's column name."""
    if not text.strip():
        raise InputError(f"{source} is empty, with no header row")
    lines = io.StringIO(text, newline="").readlines()
    wanted = {name_of(name): name for name in required}
    fewest_lacking = list(required)
    for start, line in enumerate(lines[:50]):
        for separator in ",;\t| ":
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            except csv.Error as error:
                raise InputError(f"{source}, line {start + 1}: {error}") from None
            headings = [cell.strip() for cell in cells]
            names = list(map(name_of, headings))
            lacking = [typed for name, typed in wanted.items() if name not in names]
            if not lacking:
                return Table(headings, list(_rows(lines, start, separator, names, source)))
            fewest_lacking = min(fewest_lacking, lacking, key=len)
    nearest = f"; the nearest lacks {', '.join(fewest_lacking)}" if len(fewest_lacking) < len(required) else ""
    raise InputError(f"{source} has no header row with the columns {', '.join(required)}{nearest}")


def _records(lines: list[str], start: int, separator: str, source: object) -> Iterator[tuple[str, list[str]]]:
    """The cells of each row from the header on, with the place where the row begins."""
    reader = csv.reader(
        (line.rstrip(" \r\n") + "\n" for line in lines[start:]), delimiter=separator, skipinitialspace=True, strict=True
    )
    while True:
        where = f"{source}, line {start + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InputError(f"{where}: a quotation mark is left open or out of place ({error})") from None
        if cells is None:
            return
        yield where, [cell.strip() for cell in cells]


def _rows(
    lines: list[str], start: int, separator: str, names: list[str], source: object
) -> Iterator[tuple[str, dict[str, str]]]:
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{source} has two columns named {name}")
    records = _records(lines, start, separator, source)
    _, header = next(records)
    for where, cells in records:
        # Two stray quotation marks close each other, and make one cell of the rows between them.
        if any(line.count(separator) >= len(names) - 1 for cell in cells for line in cell.split("\n")[1:]):
            raise InputError(f"{where}: a quotation mark is left open, and takes in the rows below")
        states_units = not any(map(field_name, cells)) and "gpa" in "".join(cells).lower()
        if not any(cells) or re.match(r"#(?!\d)|```", cells[0]) or cells == header or states_units:
            continue
        if any(cells[len(names) :]):
            raise InputError(f"{where} has more cells than the header; quote any that contain `{separator}`")
        # A first column with no heading is the row number, as pandas and R write it.
        for column, (name, cell) in enumerate(zip(names[1:], cells[1:], strict=False), 2):
            if cell and not name:
                raise InputError(f"{where} has {cell!r} in column {column}, which has no heading")
        yield where, {name: cell for name, cell in zip(names, cells, strict=False) if cell and name}


def number(value: Any, what: str) -> float:
    """A finite number. A decimal comma is read as one, unless it might as well separate thousands."""
    if value is None:
        raise InputError(f"{what} is missing")
    # Wide digits and dashes only: `plain` would make 102 of ten squared.
    text = re.sub(r"[\uff01-\uff5e\u2010-\u2015\u2212]", lambda match: plain(match[0]), str(value)).strip()
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{what} is {text}, where the comma is ambiguous; use a decimal point")
    try:
        result = float(text.replace(",", "."))
    except ValueError:
        result = math.nan
    if not math.isfinite(result) or "_" in text:
        raise InputError(f"{what} is {reprlib.repr(value)}, not a number")
    return result


def element(text: Any, where: str = "") -> str:
    if text is None or text == "":
        raise InputError(f"{where}{': ' if where else ''}the element is missing")
    symbol = plain(str(text)).strip().capitalize()
    if symbol not in _SYMBOLS:
        raise InputError(f"{where}{': ' if where else ''}unknown element {str(text).strip()!r}")
    return symbol


def _splits(letters: str, allowed: Collection[str]) -> list[list[str]]:
    """Up to two ways to spell the letters, whatever their case, with the allowed symbols."""
    ways: list[list[list[str]]] = [[[]]]
    for end in range(1, len(letters) + 1):
        endings = [(start, letters[start:end].capitalize()) for start in range(max(end - 2, 0), end)]
        ways.append([[*way, symbol] for start, symbol in endings if symbol in allowed for way in ways[start]][:2])
    return ways[-1]


def symbols(letters: str, where: str, case_was_meant: bool, likely: Collection[str] = ()) -> list[str]:
    """The elements in `MoNbTaW`. Where case says nothing, the `likely` elements are tried first, and then metals."""
    if case_was_meant:
        return [element(symbol, where) for symbol in re.findall(r"[A-Z][a-z]*|[^A-Z]+", letters)]
    if letters.capitalize() in _SYMBOLS and not _splits(letters, likely):
        return [letters.capitalize()]
    for allowed in (likely, _SYMBOLS - NON_METALS, _SYMBOLS):
        ways = ["".join(way) for way in _splits(letters, allowed)]
        if len(ways) > 1:
            raise InputError(f"{letters} is ambiguous; write it with capitals, as {ways[0]} or {ways[1]}")
        if ways:
            return symbols(ways[0], where, case_was_meant=True)
    return [element(letters, where)]


def elements(names: str | Collection[str]) -> list[str]:
    """Distinct symbols, in order, from a list or from text such as `Cu, ni`, `Mo-Nb-Ta` or `MoNbTaW`."""
    if not isinstance(names, str):
        return list(dict.fromkeys(map(element, names)))
    if re.search(r"\d", plain(names)):
        raise InputError(f"{names!r} has amounts; name only the elements, like Mo,Nb,Ta,W")
    found = []
    for word in re.findall(r"[^\s,;/+-]+", plain(names)):
        found += symbols(word, "", case_was_meant=not (word.islower() or word.isupper()))
    return list(dict.fromkeys(found))
