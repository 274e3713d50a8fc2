"""The values in one data block of a CIF, as gemmi parses it."""

import math

from gemmi import cif

from aiida_lupine.errors import InputError


class Block:
    """Tags are in lower case with underscores, so that `_cell.length_a` is `_cell_length_a`."""

    def __init__(self, block: cif.Block) -> None:
        self._columns: dict[str, list[list[str]]] = {}
        for item in block:
            if item.pair:
                self._add(item.pair[0], [item.pair[1]])  # type: ignore[index]
            elif item.loop:
                tags, values = item.loop.tags, item.loop.values
                for index, tag in enumerate(tags):
                    self._add(tag, values[index :: len(tags)])

    def _add(self, tag: str, column: list[str]) -> None:
        self._columns.setdefault(tag.lower().replace(".", "_"), []).append(column)

    def has(self, *tags: str) -> bool:
        return any(tag in self._columns for tag in tags)

    def raw(self, *tags: str) -> list[str]:
        """The column of the first of these tags that has one, with its quotes and its marks `?` and `.`."""
        for tag in tags:
            column, *repeats = self._columns.get(tag, [[]])
            if any(repeat != column for repeat in repeats):
                raise InputError(f"{tag} is given twice, with different values")
            if column:
                return column
        return []

    def texts(self, *tags: str) -> list[str]:
        """The known values of the first of these tags that has any."""
        for tag in tags:
            if known := [text for value in self.raw(tag) if (text := as_text(value))]:
                return known
        return []

    def text(self, *tags: str) -> str:
        return next(iter(self.texts(*tags)), "")

    def number(self, tag: str) -> float | None:
        return as_number(self.text(tag), tag) if self.text(tag) else None


def as_text(value: str) -> str:
    """Without quotes, and empty if it is unknown."""
    text = cif.as_string(value).strip()
    return "" if text in ("?", ".") else text


def as_number(value: str, what: str) -> float:
    """Without the uncertainty in brackets."""
    number = cif.as_number(as_text(value))
    if not math.isfinite(number):
        raise InputError(f"{what} is {value[:30]!r}, not a number")
    return number
