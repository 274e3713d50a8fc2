"""CSV that a spreadsheet shows as it stands."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """Text that would run as a formula gets a leading apostrophe; numbers are left alone."""
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(dict.fromkeys(key for row in rows for key in row)))
    if rows:
        writer.writeheader()
    for row in rows:
        writer.writerow(
            {
                key: f"'{v}" if isinstance(v, str) and v.lstrip(" ").startswith(_FORMULA_STARTS) else v
                for key, v in row.items()
            }
        )
    return buffer.getvalue()


def write_csv(rows: Sequence[Mapping[str, Any]], path: Path) -> Path:
    path.write_text(to_csv(rows), encoding="utf-8", newline="")
    return path
