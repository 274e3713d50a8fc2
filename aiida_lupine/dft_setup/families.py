"""Pseudopotential families: an installed one, a folder of UPF files, or SSSP by download."""

import hashlib
import json
import logging
import subprocess
import sys
from pathlib import Path
from typing import Any

from aiida import orm
from aiida.manage import get_manager
from aiida_pseudo.data.pseudo import UpfData
from aiida_pseudo.groups.family import CutoffsPseudoPotentialFamily, PseudoPotentialFamily
from aiida_pseudo.groups.mixins import RecommendedCutoffMixin
from pydantic import PositiveFloat, TypeAdapter, ValidationError

from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.records.base import Record

LOGGER = logging.getLogger("aiida_lupine")
SSSP = "SSSP/1.3/PBE/efficiency"
_SHIPPED_CUTOFFS = Path(__file__).parents[1] / "data" / "sssp_cutoffs.json"
_LARGEST_FILE = 50 * 2**20


class _Recommended(Record):
    """An element's entry in SSSP's own JSON file."""

    cutoff_wfc: PositiveFloat
    cutoff_rho: PositiveFloat
    md5: str | None = None


_TABLE = TypeAdapter(dict[str, _Recommended])


def _installed(label: str) -> Any:
    return orm.QueryBuilder().append(PseudoPotentialFamily, filters={"label": label}).first(flat=True)


def _tables(folder: Path) -> list[dict[str, _Recommended]]:
    """Those in the folder, and then the package's."""
    tables = []
    for file in sorted(folder.glob("*.json")):
        try:
            tables.append(_TABLE.validate_python(text.parse_json(text.read_text(file), file)))
        except ValidationError:
            raise InputError(f"{file} must give `cutoff_wfc` and `cutoff_rho` (Ry) for each element") from None
    return [*tables, _TABLE.validate_python(json.loads(_SHIPPED_CUTOFFS.read_bytes())["elements"])]


def _read_pseudos(folder: Path) -> dict[str, Any]:
    pseudos: dict[str, Any] = {}
    for file in sorted(folder.glob("[!.]*.[uU][pP][fF]")):
        if file.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{file} is over {_LARGEST_FILE // 2**20} MB, which no pseudopotential is")
        try:
            pseudo = UpfData.get_or_create(file.resolve())
        except ValueError:
            raise InputError(f"{file} is not a UPF file: it names no element or no valence") from None
        if (other := pseudos.setdefault(pseudo.element, pseudo)) is not pseudo:
            raise InputError(f"{other.filename} and {file.name} are both for {pseudo.element}; keep one in {folder}")
    if not pseudos:
        inner = sorted({str(each.parent) for each in folder.glob("*/*.[uU][pP][fF]")})
        raise InputError(f"{folder} holds no .upf files{f'; give {inner[0]}' if inner else ''}")
    return pseudos


def _from_folder(folder: Path) -> Any:
    pseudos, tables, cutoffs = _read_pseudos(folder), _tables(folder), {}
    for element, pseudo in pseudos.items():
        entries = (table[element] for table in tables if element in table)
        if entry := next((each for each in entries if each.md5 in (None, pseudo.md5)), None):
            cutoffs[element] = entry.model_dump(exclude={"md5"})
    advice = "they are not those of SSSP 1.1 efficiency, so put the JSON file with their cutoffs beside them"
    if not cutoffs:
        raise InputError(f"no cutoffs are known for the files in {folder}: {advice}")
    if unknown := sorted(set(pseudos) - set(cutoffs)):
        LOGGER.warning(f"The files for {', '.join(unknown)} are left out: {advice}.")
    content = json.dumps([[pseudos[each].md5, cutoffs[each]] for each in sorted(cutoffs)])
    label = f"lupine/{folder.resolve().name}/{hashlib.sha256(content.encode()).hexdigest()[:8]}"
    if family := _installed(label):
        return family
    with get_manager().get_profile_storage().transaction():  # So that an interrupted set-up leaves no half family.
        family = CutoffsPseudoPotentialFamily(label=label).store()
        family.add_nodes([pseudos[element].store() for element in cutoffs])
        family.set_cutoffs(cutoffs, "normal", unit="Ry")
    return family


def _download_sssp() -> Any:
    LOGGER.info(f"Downloading {SSSP} from the Materials Cloud.")
    version, functional, protocol = SSSP.split("/")[1:]
    command = [sys.executable, "-c", "from aiida_pseudo.cli import cmd_root; cmd_root()"]
    command += ["-p", get_manager().get_profile().name, "install", "sssp", "-v", version, "-x", functional]
    ended = subprocess.run([*command, "-p", protocol], capture_output=True, text=True, check=False)
    if ended.returncode:
        cause = (ended.stdout + ended.stderr).strip().splitlines()[-1][:200]
        raise InputError(f"SSSP could not be downloaded ({cause}); give --pseudos a folder of its files")
    return _installed(SSSP)


def load_family(name: str) -> Any:
    """`name` is the label of an installed family, a folder, or `sssp`."""
    family = _installed(name)
    if family is None and Path(name).is_dir():
        return _from_folder(Path(name))
    if family is None and name.lower() in ("sssp", SSSP.lower()):
        return _installed(SSSP) or _download_sssp()
    if family is None:
        known = ", ".join(orm.QueryBuilder().append(PseudoPotentialFamily, project="label").all(flat=True)) or "none"
        raise InputError(f"{name} is neither a folder, nor `sssp`, nor a pseudopotential family (installed: {known})")
    if not isinstance(family, RecommendedCutoffMixin) or not family.get_cutoff_stringencies():
        raise InputError(f"the family {name} recommends no cutoffs; see `aiida-pseudo family cutoffs set --help`")
    if not all(isinstance(each, UpfData) for each in family.nodes):
        raise InputError(f"the family {name} is not in the UPF format, which pw.x needs")
    return family
