"""The result files, by their `schema_version`."""

from typing import NamedTuple

from aiida_lupine.correction.arms import SCHEMA_VERSION as BENCHMARK


class Kind(NamedTuple):
    name: str
    file_name: str


KINDS = {BENCHMARK: Kind("benchmark", "mlip_elastic_benchmark_results.json")}
