"""The files of compositions that were sent up the ladder."""

from pathlib import Path
from typing import Any

from aiida_lupine.reports import page
from aiida_lupine.reports.tables import flatten, write_csv


def write_candidates(result: dict[str, Any], folder: Path) -> Path:
    elements = sorted({element for row in result["candidates"] for element in row["composition"]})
    rows = [
        {
            "formula": row["formula"],
            **{e: row["composition"].get(e, 0.0) for e in elements},
            **flatten(row),
            **flatten(row["terms"]),
        }
        for row in result["candidates"]
    ]
    return write_csv(rows, folder / "candidates.csv")


def write(result: dict[str, Any], folder: Path) -> list[Path]:
    return [*page.write_page("ladder", result, folder, {}), write_candidates(result, folder)]
