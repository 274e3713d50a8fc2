"""Reference elastic constants of cubic metals, from JSON or a table."""

import re
from pathlib import Path
from typing import Any

from aiida_lupine.elasticity.metals import CUBIC_SITES, room_temperature_lattice
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.records.benchmark import CONSTANTS, Target

SHIPPED_TARGETS = Path(__file__).parents[1] / "data" / "targets_0K.json"
_LATTICES = {"225": "fcc", "fm3m": "fcc", "229": "bcc", "im3m": "bcc"}
_SOFTEST = 0.1  # GPa; caesium's C11 is 2.
_STIFFEST = 2000.0  # GPa; diamond's C11 is 1080.
_LATTICE_FIELDS = ("lattice", "structure", "crystalstructure", "phase", "spacegroup")
_R2SCAN_COLUMNS = tuple(f"r2scan{name}" for name in CONSTANTS)
_OPTIONAL = ("r2scanshiftratio", "source", "unit", "units", *_LATTICE_FIELDS)
_COLUMNS = ("element", *CONSTANTS, *_R2SCAN_COLUMNS, *_OPTIONAL)
_KEYS = ("tpbe0k", "tr2scan0k", *_OPTIONAL)
_SYNONYMS = {"symbol": "element", "metal": "element", "reference": "source", "ref": "source"}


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
        text.check_gpa(entry, where)
        pbe = _constants(entry.get("tpbe0k"), f"{where}: TPBE_0K of {element}")
        given, stated = entry.get("tr2scan0k"), entry.get("r2scanshiftratio")
        ratio = text.number(1 if stated in (None, "") else stated, f"{where}: r2scan_shift_ratio of {element}")
        targets[element] = Target.of(
            element=element,
            pbe=pbe,
            r2scan=_constants(given or [ratio * value for value in pbe], f"{where}: Tr2SCAN_0K of {element}"),
            lattice=_lattice(element, entry, where),
            source=str(entry.get("source") or path.name),
        )
    if not targets:
        raise InputError(f"{path} holds no targets")
    return targets


def _json_entries(content: str, path: Path) -> list[tuple[str, str, dict[str, Any]]]:
    document = text.fields(text.parse_json(content, path), str(path))
    text.check_gpa(document, str(path))
    if not isinstance(document.get("elements"), dict):
        raise InputError(f"{path} needs `elements`, an object with one entry per element")
    entries = [(str(path), name, text.fields(entry, f"{path}: {name}")) for name, entry in document["elements"].items()]
    keys = dict.fromkeys(key for entry in document["elements"].values() for key in entry)
    if unknown := [key for key in keys if text.field_name(key) not in _KEYS and not text.is_remark(key)]:
        text.LOGGER.warning(f"{path}: these keys are unknown, and not used: {', '.join(unknown)}")
    return entries


def _column(heading: str) -> str:
    """The functional may stand before or after a constant, and PBE may be left out."""
    name = text.field_name(heading).replace("gpa", "")
    if match := re.fullmatch(r"(pbe|r2scan)?(c\d\d)(pbe|r2scan)?", name):
        return f"{match[1] or ''}{match[3] or ''}".replace("pbe", "") + match[2]
    return _SYNONYMS.get(name, name)


def _table_entries(content: str, path: Path) -> list[tuple[str, str, dict[str, Any]]]:
    table = text.parse_table(content, path, ("element", *CONSTANTS), _column)
    if unknown := [
        each for each in table.headings if _column(each) not in ("", *_COLUMNS) and not text.is_remark(each)
    ]:
        raise InputError(
            f"{path} has an unknown column: {', '.join(map(repr, unknown))}. Remove it, or rename it to one of "
            "lattice, r2scan_c11, r2scan_c12, r2scan_c44, r2scan_shift_ratio, source and note"
        )
    entries = []
    for where, row in table.rows:
        r2scan = [row.get(name) for name in _R2SCAN_COLUMNS]
        constants = {"tpbe0k": [row.get(name) for name in CONSTANTS], "tr2scan0k": r2scan if any(r2scan) else None}
        entries.append((where, row.get("element", ""), {**row, **constants}))
    return entries


def _constants(given: Any, what: str) -> list[float]:
    if isinstance(given, dict):
        given = [text.fields(given, what).get(name) for name in CONSTANTS]
    if not isinstance(given, list) or len(given) != 3:
        raise InputError(f"{what} must be three numbers: C11, C12 and C44")
    values = [text.number(value, f"{what}, {name.upper()},") for name, value in zip(CONSTANTS, given, strict=True)]
    if not _SOFTEST <= values[0] < _STIFFEST or max(map(abs, values)) >= _STIFFEST:
        raise InputError(f"{what} is {values}, which no metal has in GPa")
    return values


def _lattice(element: str, entry: dict[str, Any], where: str) -> str:
    given = [entry[key] for key in _LATTICE_FIELDS if entry.get(key)] or [room_temperature_lattice(element)]
    names = [text.field_name(re.sub(r"[.,]0+$", "", str(each))) for each in given]
    lattice, *others = {_LATTICES.get(name, name) for name in names}
    if others:
        raise InputError(f"{where}: the lattice of {element} is given as both {' and '.join(map(str, given))}")
    if lattice not in CUBIC_SITES:
        raise InputError(f"{where}: the lattice of {element} must be given as fcc (space group 225) or bcc (229)")
    return lattice
