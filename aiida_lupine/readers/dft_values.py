"""The DFT reference that comes with the package, and a table of the user's own values (meV/atom)."""

import gzip
from fractions import Fraction
from math import lcm
from pathlib import Path

from pydantic import ValidationError

from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.readers.compositions import read_composition
from aiida_lupine.records.base import first_fault
from aiida_lupine.records.stability import DftReference, DftValue, DftValues

SHIPPED_TABLE = Path(__file__).parents[1] / "data" / "chen2023.json.gz"


def _counts(typed: str) -> dict[str, float]:
    shares = {element: Fraction(share).limit_denominator(200) for element, share in read_composition(typed).items()}
    return {
        element: int(share * lcm(*(each.denominator for each in shares.values()))) for element, share in shares.items()
    }


def read_dft_values(path: Path) -> DftValues:
    """A table with the columns `composition`, `phase` and `energy_mev`. Its name holds the unit."""
    values = []
    for where, row in text.parse_table(text.read_text(path), path, ("composition", "phase", "energy_mev")).rows:
        try:
            energy = text.number(row.get("energymev"), "energy_mev")
            phase = str(row.get("phase") or "").strip().lower()
            values.append(DftValue.of(formula=_counts(str(row.get("composition") or "")), phase=phase, energy=energy))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        except ValidationError as error:
            raise InputError(f"{where}: {first_fault(error)}") from None
    if not values:
        raise InputError(f"{path} holds no values")
    return DftValues(values=values)


def shipped_reference() -> DftReference:
    return DftReference.model_validate_json(gzip.decompress(SHIPPED_TABLE.read_bytes()))
