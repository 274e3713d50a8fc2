"""The result files. `python -m aiida_lupine.records.files` rewrites their JSON Schemas in the package."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from aiida_lupine.errors import InputError
from aiida_lupine.records.base import Json, Record
from aiida_lupine.records.benchmark import BenchmarkFile, PublishedBenchmark
from aiida_lupine.records.calibration import CalibrationFile
from aiida_lupine.records.comparison import ComparisonFile
from aiida_lupine.records.crystals import ElasticFile
from aiida_lupine.records.provenance import ResultFile
from aiida_lupine.records.screen import LadderFile, ScreenFile
from aiida_lupine.records.stability import PhasesFile

SCHEMA_FOLDER = Path(__file__).parents[1] / "data" / "schemas"


class Kind(NamedTuple):
    name: str
    record: type[ResultFile]
    file_name: str


KINDS: dict[str, Kind] = {
    kind.record.model_fields["schema_version"].default: kind
    for kind in (
        Kind("benchmark", BenchmarkFile, "mlip_elastic_benchmark_results.json"),
        Kind("elastic", ElasticFile, "elastic_results.json"),
        Kind("calibration", CalibrationFile, "calibration.json"),
        Kind("comparison", ComparisonFile, "comparison.json"),
        Kind("screen", ScreenFile, "alloy_screen_results.json"),
        Kind("phases", PhasesFile, "phases.json"),
        Kind("ladder", LadderFile, "alloy_ladder_results.json"),
    )
}
"""By `schema_version`."""


def kind_of(content: Any) -> Kind:
    """The kind of a result file, from its parsed content or its record."""
    version = content.get("schema_version") if isinstance(content, dict) else getattr(content, "schema_version", None)
    if not isinstance(version, str) or version not in KINDS:
        raise InputError(f"its schema_version must be one of {', '.join(KINDS)}")
    return KINDS[version]


def load_file(content: Any, strict: bool = False) -> Record:
    """The record of a result file's parsed content, from any release. Raises pydantic's `ValidationError`."""
    record = kind_of(content).record
    if record is BenchmarkFile and "targets" not in content:
        return PublishedBenchmark.from_dict(content, strict)
    return record.from_dict(content, strict)


def json_schema(name: str) -> Json:
    (record,) = (kind.record for kind in KINDS.values() if kind.name == name)
    accepted: Any = BenchmarkFile | PublishedBenchmark if record is BenchmarkFile else record
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(accepted).json_schema()}


if __name__ == "__main__":
    for kind in KINDS.values():
        (SCHEMA_FOLDER / f"{kind.name}.schema.json").write_text(json.dumps(json_schema(kind.name), indent=1) + "\n")
