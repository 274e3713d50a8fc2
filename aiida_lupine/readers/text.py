"""Reading a file, JSON and tables, with errors that name the place."""

import csv
import io
import json
import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ase.data import atomic_numbers

from aiida_lupine.errors import InputError
from aiida_lupine.readers.files import read_bytes


def read_text(path: Path) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def parse_json(text: str, source: object) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        content = dict(pairs)
        if len(content) < len(pairs):
            keys = [key for key, _ in pairs]
            raise InputError(f"{source} gives `{next(key for key in keys if keys.count(key) > 1)}` twice")
        return content

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}"
        ) from None


def field_name(text: str) -> str:
    """A key or heading without its case, spacing, punctuation or a unit of GPa."""
    return re.sub(r"[^a-z0-9]", "", text.lower()).removesuffix("gpa")


def fields(entry: Any, where: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InputError(f"{where} must be an object with named fields")
    return {field_name(key): value for key, value in entry.items()}


def parse_table(text: str, source: object, required: Collection[str]) -> list[tuple[str, dict[str, str]]]:
    """The rows below the first line that has the required headings, each with its place for messages."""
    lines = text.splitlines(keepends=True)
    for start, line in enumerate(lines[:50]):
        for separator in ",;\t| ":
            names = [
                field_name(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            if {field_name(name) for name in required} <= set(names):
                return _rows(lines, start, separator, names, source)
    raise InputError(f"{source} has no header row with the columns {', '.join(required)}")


def _rows(
    lines: list[str], start: int, separator: str, names: list[str], source: object
) -> list[tuple[str, dict[str, str]]]:
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"{source} has two columns named {name}")
    reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for raw in reader:
            cells, where = [cell.strip() for cell in raw], f"{source}, line {start + 1 + reader.line_num}"
            if not any(cells) or cells[0].startswith("#") or list(map(field_name, cells)) == names:
                continue
            if any(cells[len(names) :]):
                raise InputError(f"{where} has more cells than the header; quote any that contain `{separator}`")
            rows.append((where, {name: cell for name, cell in zip(names, cells, strict=False) if cell}))
    except csv.Error as error:
        raise InputError(f"{source}, line {start + 1 + reader.line_num}: {error}") from None
    return rows


def number(value: Any, what: str) -> float:
    """A finite number. A decimal comma is read as one, unless it might as well separate thousands."""
    if value is None:
        raise InputError(f"{what} is missing")
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{what} is {text}, where the comma is ambiguous; use a decimal point")
    try:
        result = float(text.replace(",", "."))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise InputError(f"{what} is {value!r}, not a number")
    return result


def element(text: Any, where: str = "") -> str:
    symbol = str(text).strip().capitalize()
    if atomic_numbers.get(symbol, 0) == 0:
        raise InputError(f"{where}{': ' if where else ''}unknown element {str(text).strip()!r}")
    return symbol


def elements(names: str | Collection[str]) -> list[str]:
    """Distinct symbols, in order, from a list or from text such as `Cu, ni` or `Mo-Nb-Ta`."""
    if isinstance(names, str):
        names = re.findall(r"[^\s,;-]+", names)
    return list(dict.fromkeys(element(name) for name in names))
