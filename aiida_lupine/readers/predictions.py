"""The predictions in a `lupine.mlip_elastic_benchmark.v1` file."""

from typing import NamedTuple

from aiida_lupine.correction.arms import ENSEMBLE, RAW, SUPERCELL
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.records.benchmark import CONSTANTS, BenchmarkFile, Prediction

SCHEMA_VERSION = BenchmarkFile.model_fields["schema_version"].default
_STIFFEST = 1e5  # GPa. A poor model may be far off, but not this far.
_SECONDS = (1e-9, 1e9)
_MOST_COUNTED = 10**7


class ImportedPredictions(NamedTuple):
    rows: dict[str, dict[str, Prediction]]
    """By arm and element."""
    model: str
    ensemble_models: list[str]


def _count(value: object, what: str) -> int:
    count = text.number(value, what)
    if not count.is_integer() or not 0 < count <= _MOST_COUNTED:
        raise InputError(f"{what} is {count:g}; it must be a whole number above zero, and at most {_MOST_COUNTED:,}")
    return int(count)


def parse_predictions(content: str, source: object) -> ImportedPredictions:
    """The three computed arms.

    The corrected arms and all errors in the file are ignored, since they are computed anew.
    """
    parsed = text.parse_json(content, source)
    document = text.fields(parsed, str(source)) if isinstance(parsed, dict) else {}
    if str(document.get("schemaversion")).strip().lower() != SCHEMA_VERSION:
        raise InputError(f"{source} is not a {SCHEMA_VERSION} file")
    if not isinstance(document.get("perelement"), list):
        raise InputError(f"{source} has no list `per_element`")
    rows: dict[str, dict[str, Prediction]] = {RAW: {}, SUPERCELL: {}, ENSEMBLE: {}}
    model, ensemble_models = "unknown", []
    for position, entry in enumerate(document["perelement"], 1):
        where = f"{source}, row {position}"
        row = text.fields(entry, where)
        arm = str(row.get("arm")).strip().lower()
        if arm not in rows:
            continue
        element = text.element(row.get("element"), where)
        if element in rows[arm]:
            raise InputError(f"{source} gives {element} twice in arm {arm}")
        seconds = text.number(row.get("runtimeseconds", row.get("runtimes")), f"{where}: runtime_seconds")
        if not _SECONDS[0] <= seconds <= _SECONDS[1]:
            raise InputError(f"{where}: runtime_seconds is {seconds:g}; it must be above zero, and in seconds")
        cores = _count(1 if row.get("cores") is None else row["cores"], f"{where}: cores")
        atoms = _count(row.get("natoms"), f"{where}: n_atoms")
        constants = {name: text.number(row.get(name), f"{where}: {name}") for name in CONSTANTS}
        if max(map(abs, constants.values())) > _STIFFEST:
            raise InputError(f"{where}: the constants are {list(constants.values())}, which no metal has in GPa")
        rows[arm][element] = Prediction.of(**constants, runtime_seconds=seconds, cores=cores, n_atoms=atoms)
        if arm == RAW:
            model = str(row.get("model") or model).strip()
        if arm == ENSEMBLE and isinstance(row.get("models"), list):
            ensemble_models = list(map(str, row["models"]))
    if not any(rows.values()):
        raise InputError(f"{source} has no row in the arms {', '.join(rows)}")
    for arm, found in rows.items():
        lacking = {element for each in rows.values() for element in each} - set(found)
        if lacking:
            raise InputError(f"{source} has no row in arm {arm} for {', '.join(sorted(lacking))}")
    return ImportedPredictions(rows, model, ensemble_models)
