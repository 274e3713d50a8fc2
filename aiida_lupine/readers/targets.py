"""Reference elastic constants of cubic metals, from JSON or a table."""

from pathlib import Path
from typing import Any

from aiida_lupine.elasticity.metals import CUBIC_SITES, room_temperature_lattice
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.records.benchmark import CONSTANTS, Target

SHIPPED_TARGETS = Path(__file__).parents[1] / "data" / "targets_0K.json"
_LATTICES = {"225": "fcc", "fm3m": "fcc", "229": "bcc", "im3m": "bcc"}
_STIFFEST = 2000.0  # GPa; diamond's C11 is 1080.


def read_targets(path: str | Path | None = None) -> dict[str, Target]:
    """By element. With no `path`, the shipped ones."""
    path = Path(path or SHIPPED_TARGETS)
    content = text.read_text(path)
    entries = _json_entries(content, path) if text.is_json(content) else _table_entries(content, path)
    targets = {}
    for where, name, entry in entries:
        element = text.element(name, where)
        if element in targets:
            raise InputError(f"{path} gives {element} twice")
        pbe = _constants(entry.get("tpbe0k"), f"{where}: TPBE_0K of {element}")
        given = entry.get("tr2scan0k")
        ratio = text.number(entry.get("r2scanshiftratio") or 1, f"{where}: r2scan_shift_ratio of {element}")
        targets[element] = Target.of(
            element=element,
            pbe=pbe,
            r2scan=_constants(given or [ratio * value for value in pbe], f"{where}: Tr2SCAN_0K of {element}"),
            lattice=_lattice(element, entry.get("lattice") or entry.get("spacegroup"), where),
            source=str(entry.get("source") or path.name),
        )
    if not targets:
        raise InputError(f"{path} holds no targets")
    return targets


def _json_entries(content: str, path: Path) -> list[tuple[str, str, dict[str, Any]]]:
    document = text.fields(text.parse_json(content, path), str(path))
    if str(document.get("units", "GPa")).strip().lower() != "gpa":
        raise InputError(f"{path} is in {document['units']}; targets must be in GPa")
    if not isinstance(document.get("elements"), dict):
        raise InputError(f"{path} needs `elements`, an object with one entry per element")
    return [(str(path), name, text.fields(entry, f"{path}: {name}")) for name, entry in document["elements"].items()]


def _table_entries(content: str, path: Path) -> list[tuple[str, str, dict[str, Any]]]:
    entries = []
    for where, row in text.parse_table(content, path, ("element", *CONSTANTS)):
        r2scan = [row.get(f"r2scan{name}") for name in CONSTANTS]
        constants = {"tpbe0k": [row.get(name) for name in CONSTANTS], "tr2scan0k": r2scan if any(r2scan) else None}
        entries.append((where, row.get("element", ""), {**row, **constants}))
    return entries


def _constants(given: Any, what: str) -> list[float]:
    if isinstance(given, dict):
        given = [text.fields(given, what).get(name) for name in CONSTANTS]
    if not isinstance(given, list) or len(given) != 3:
        raise InputError(f"{what} must be three numbers: C11, C12 and C44")
    values = [text.number(value, f"{what}, {name.upper()},") for name, value in zip(CONSTANTS, given, strict=True)]
    if not 0 < values[0] < _STIFFEST or max(map(abs, values)) >= _STIFFEST:
        raise InputError(f"{what} is {values}, which no metal has in GPa")
    return values


def _lattice(element: str, given: Any, where: str) -> str:
    name = text.field_name(str(given or room_temperature_lattice(element)).removesuffix(".0"))
    name = _LATTICES.get(name, name)
    if name not in CUBIC_SITES:
        raise InputError(f"{where}: the lattice of {element} must be given as fcc (space group 225) or bcc (229)")
    return name
