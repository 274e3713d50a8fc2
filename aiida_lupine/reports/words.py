"""Counts, formulas and estimates as a reader expects them. The result files keep their own forms."""

from collections.abc import Mapping, Sequence

from ase.formula import Formula

from aiida_lupine.records.base import Cell
from aiida_lupine.records.stability import Named

SIGMA = "\N{GREEK SMALL LETTER SIGMA}"

Row = dict[str, Cell]
"""A table's cells, by heading."""


def counted(count: int, noun: str) -> str:
    """Such as `1 crystal` and `2 crystals`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def reduced(formula: str | None) -> str:
    """A cell's formula as that of its compound: TiC for Ti4C4."""
    return Formula(formula).reduce()[0].format("metal") if formula else ""


def alloy_name(alloy: Named) -> str:
    """An equiatomic alloy goes by its elements alone, as in MoNbTaW."""
    return "".join(sorted(alloy.composition)) if len(set(alloy.composition.values())) == 1 else alloy.formula


def span(ends: Sequence[float] | None, digits: int = 0) -> str:
    return f"{ends[0]:z.{digits}f} to {ends[1]:z.{digits}f}" if ends else ""


def estimate(value: float | None, interval: Sequence[float] | None = None, digits: int = 0) -> str:
    """Such as `136 (129 to 143)`; empty where there is no value."""
    if value is None:
        return ""
    return f"{value:z.{digits}f}" + (f" ({span(interval, digits)})" if interval else "")


def without_empty_columns(rows: Sequence[Mapping[str, Cell]]) -> list[Row]:
    """The rows, each with the same headings: those under which some row has a value."""
    headings = dict.fromkeys(heading for row in rows for heading in row)
    filled = [heading for heading in headings if any(row.get(heading) not in (None, "") for row in rows)]
    return [{heading: row.get(heading) for heading in filled} for row in rows]
