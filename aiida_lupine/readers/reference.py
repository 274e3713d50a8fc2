"""A reference set: crystals with their DFT bulk and shear moduli (GPa)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ase import Atoms

from aiida_lupine.elasticity.moduli import moduli
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.readers.structures import as_crystal, read_frames
from aiida_lupine.records.calibration import ReferenceCrystal

SHIPPED_REFERENCE = Path(__file__).parents[1] / "data" / "dejong2015.json.gz"
_STIFFEST = 1500.0  # GPa; diamond's shear modulus is 530.
_SOFTEST = 1e-3  # GPa
_FARTHEST = 1e6  # No length in A, coordinate or stiffness in GPa comes near it.
_COLUMNS = ("file", "kvrh", "gvrh", "name", "unit", "units")


class Reference(NamedTuple):
    name: str
    atoms: Atoms
    k_vrh: float
    g_vrh: float


def reference_crystal(reference: Reference, own: bool) -> ReferenceCrystal:
    """What a fold stores of it. `own` is for a value that the user gave."""
    formula = reference.atoms.get_chemical_formula("metal")
    crystal = ReferenceCrystal(name=reference.name, formula=formula, k_vrh=reference.k_vrh, g_vrh=reference.g_vrh)
    return crystal.of(crystal, own=True) if own else crystal


def read_reference(path: str | Path | None = None) -> list[Reference]:
    """From JSON (also gzipped) with each structure in place, or from a table that names structure files."""
    path = Path(path or SHIPPED_REFERENCE)
    content = text.read_text(path)
    entries = _json_entries(content, path) if text.is_json(content) else _table_entries(content, path)
    references = []
    for where, entry in entries:
        text.check_gpa(entry, where)
        try:
            atoms = as_crystal(_structure(entry, path.parent))
            name = (
                entry.get("materialid") or entry.get("name") or entry.get("file") or atoms.get_chemical_formula("metal")
            )
            references.append(Reference(str(name), atoms, *reference_moduli(entry)))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if not references:
        raise InputError(f"{path} holds no crystals")
    return references


def _table_entries(content: str, path: Path) -> list[tuple[str, dict[str, Any]]]:
    table = text.parse_table(content, path, ("file", "k_vrh", "g_vrh"))
    # No optional column changes a number, so one that is unknown need not stop the run.
    if unknown := [h for h in table.headings if text.field_name(h) not in ("", *_COLUMNS) and not text.is_remark(h)]:
        text.LOGGER.warning(f"{path}: these columns are unknown, and not used: {', '.join(unknown)}")
    return table.rows


def _json_entries(content: str, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    document = text.parse_json(content, path)
    outer = text.fields(document, str(path)) if isinstance(document, dict) else {"crystals": document}
    text.check_gpa(outer, str(path))
    crystals = outer.get("crystals")
    if not isinstance(crystals, list):
        raise InputError(f"{path} must be a list of crystals, or have one under `crystals`")
    for position, entry in enumerate(crystals, 1):
        yield f"{path}, crystal {position}", text.fields(entry, f"{path}, crystal {position}")


def _matrix(given: Any, columns: int, what: str) -> np.ndarray:
    if not isinstance(given, list) or not all(isinstance(row, list) and len(row) == columns for row in given):
        raise InputError(f"`{what}` must be rows of {columns} numbers")
    matrix = np.array([[text.number(value, f"a value in `{what}`") for value in row] for row in given])
    if (largest := np.abs(matrix).max(initial=0)) > _FARTHEST:
        raise InputError(f"`{what}` holds {largest:g}, which no crystal has in A and GPa")
    return matrix


def _structure(entry: dict[str, Any], folder: Path) -> Atoms:
    if entry.get("file"):
        frames = read_frames(folder / str(entry["file"]))
        if len(frames) > 1:
            raise InputError(f"{entry['file']} holds {len(frames)} structures, and a row has the moduli of one")
        return frames[0]
    if not isinstance(entry.get("species"), list):
        raise InputError("it needs a `file`, or `species`, `lattice` and `frac_coords`")
    lattice, fractional = (
        _matrix(entry.get("lattice"), 3, "lattice"),
        _matrix(entry.get("fraccoords"), 3, "frac_coords"),
    )
    if len(lattice) != 3 or len(fractional) != len(entry["species"]):
        raise InputError("it needs three rows of `lattice`, and one of `frac_coords` for each of `species`")
    return Atoms(
        [text.element(symbol) for symbol in entry["species"]], scaled_positions=fractional, cell=lattice, pbc=True
    )


def reference_moduli(entry: dict[str, Any]) -> list[float]:
    """K and G (GPa) from the named fields of one crystal."""
    if entry.get("kvrh") is None and "elastictensor" in entry:
        tensor = _matrix(entry["elastictensor"], 6, "elastic_tensor")
        if len(tensor) != 6:
            raise InputError("`elastic_tensor` must have six rows")
        entry = text.fields(moduli(tensor).to_dict(), "moduli")
    values = [text.number(entry.get(key), name) for key, name in (("kvrh", "K_VRH"), ("gvrh", "G_VRH"))]
    if not all(_SOFTEST < value < _STIFFEST for value in values):
        raise InputError(f"K_VRH and G_VRH are {values[0]:g} and {values[1]:g}, which no stable crystal has in GPa")
    return values
