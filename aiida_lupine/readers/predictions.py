"""The predictions in a `lupine.mlip_elastic_benchmark.v1` file."""

from typing import NamedTuple

from aiida_lupine.correction.arms import ENSEMBLE, RAW, SUPERCELL
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.records.benchmark import CONSTANTS, BenchmarkFile, Prediction

SCHEMA_VERSION = BenchmarkFile.model_fields["schema_version"].default


class ImportedPredictions(NamedTuple):
    rows: dict[str, dict[str, Prediction]]
    """By arm and element."""
    model: str
    ensemble_models: list[str]


def parse_predictions(content: str, source: object) -> ImportedPredictions:
    """The three computed arms.

    The corrected arms and all errors in the file are ignored, since they are computed anew.
    """
    document = text.parse_json(content, source)
    if not isinstance(document, dict) or document.get("schema_version") != SCHEMA_VERSION:
        raise InputError(f"{source} is not a {SCHEMA_VERSION} file")
    if not isinstance(document.get("per_element"), list):
        raise InputError(f"{source} has no list `per_element`")
    rows: dict[str, dict[str, Prediction]] = {RAW: {}, SUPERCELL: {}, ENSEMBLE: {}}
    model, ensemble_models = "unknown", []
    for position, entry in enumerate(document["per_element"], 1):
        where = f"{source}, row {position}"
        row = text.fields(entry, where)
        arm = str(row.get("arm")).strip().lower()
        if arm not in rows:
            continue
        element = text.element(row.get("element"), where)
        if element in rows[arm]:
            raise InputError(f"{source} gives {element} twice in arm {arm}")
        seconds = text.number(row.get("runtimeseconds", row.get("runtimes")), f"{where}: runtime_seconds")
        cores = int(text.number(row.get("cores", 1), f"{where}: cores"))
        atoms = int(text.number(row.get("natoms"), f"{where}: n_atoms"))
        if min(seconds, cores, atoms) <= 0:
            raise InputError(f"{where}: runtime_seconds, cores and n_atoms must be above zero")
        constants = {name: text.number(row.get(name), f"{where}: {name}") for name in CONSTANTS}
        rows[arm][element] = Prediction.of(**constants, runtime_seconds=seconds, cores=cores, n_atoms=atoms)
        if arm == RAW:
            model = str(row.get("model", "unknown"))
        if arm == ENSEMBLE and isinstance(row.get("models"), list):
            ensemble_models = list(map(str, row["models"]))
    for arm, found in rows.items():
        lacking = {element for each in rows.values() for element in each} - set(found)
        if lacking:
            raise InputError(f"{source} has no row in arm {arm} for {', '.join(sorted(lacking))}")
    return ImportedPredictions(rows, model, ensemble_models)
