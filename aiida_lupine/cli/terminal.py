"""Sentences and tables that fit the terminal."""

import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import click
from tabulate import tabulate

_NARROWEST, _WIDEST = 80, 120
_GAP = 2
_NARROWEST_WRAPPED = 30
"""Text is not wrapped into a column narrower than this."""


def _width() -> int:
    return max(shutil.get_terminal_size((_WIDEST, 0)).columns, _NARROWEST)


def _wrapped(text: str, width: int, indent: str = "") -> str:
    """Formulas, names and UUIDs stay whole, to be copied."""
    return textwrap.fill(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def say(text: str, indent: str = "") -> None:
    """Wrapped in a terminal. In a pipe each sentence stays on its line, for grep."""
    for line in text.split("\n"):
        click.echo(_wrapped(line, min(_width(), _WIDEST), indent) if sys.stdout.isatty() else line)


class _Column:
    def __init__(self, heading: str, values: Sequence[Any], digits: int) -> None:
        self.heading = heading
        self.cells = [f"{v:z.{digits}f}" if isinstance(v, float) else "" if v is None else str(v) for v in values]
        self.is_numeric = all(cell.lstrip("-").replace(".", "", 1).isdigit() for cell in self.cells if cell)
        # tabulate pads each heading by two.
        self.width = max(*map(len, self.cells), *(len(word) + 2 for word in heading.split()))

    @property
    def least_width(self) -> int:
        words = (len(word) for cell in self.cells for word in cell.split())
        return max([min(self.width, _NARROWEST_WRAPPED), *words])

    def narrow_to(self, room: int) -> None:
        if room < self.width:
            self.width = max(room, self.least_width)
            self.cells = [_wrapped(cell, self.width) for cell in self.cells]


def _blocks(columns: Sequence[_Column]) -> list[list[_Column]]:
    """Columns that do not fit go in a further table, which repeats the first."""
    first, *others = columns
    blocks = [[first]]
    for column in others:
        room = _width() - sum(each.width + _GAP for each in blocks[-1])
        if room < column.least_width and len(blocks[-1]) > 1:
            blocks.append([first])
            room = _width() - first.width - _GAP
        column.narrow_to(room)
        blocks[-1].append(column)
    return blocks


def show_table(rows: Sequence[Mapping[str, Any]], digits: int = 2, fit: bool = True) -> None:
    """Rows by heading. Without `fit`, each row stays on one line however long."""
    columns = [_Column(heading, [row[heading] for row in rows], digits) for heading in rows[0]]
    tables = [
        tabulate(
            list(zip(*(column.cells for column in block), strict=True)),
            [_wrapped(column.heading, column.width - 2) for column in block],
            disable_numparse=True,
            colalign=["right" if column.is_numeric else "left" for column in block],
        )
        for block in (_blocks(columns) if fit else [columns])
    ]
    click.echo("\n\n".join(tables))
