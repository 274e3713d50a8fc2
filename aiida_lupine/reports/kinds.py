"""The result files, by their `schema_version`."""

from typing import NamedTuple

from aiida_lupine.correction.arms import SCHEMA_VERSION as BENCHMARK


class Kind(NamedTuple):
    name: str
    file_name: str


SCREEN = "lupine.alloy_screen.v1"
LADDER = "lupine.alloy_ladder.v1"
ELASTIC = "lupine.elastic.v1"
CALIBRATION = "lupine.calibration.v1"

KINDS = {
    BENCHMARK: Kind("benchmark", "mlip_elastic_benchmark_results.json"),
    ELASTIC: Kind("elastic", "elastic_results.json"),
    CALIBRATION: Kind("calibration", "calibration.json"),
    SCREEN: Kind("screen", "alloy_screen_results.json"),
    LADDER: Kind("ladder", "alloy_ladder_results.json"),
}
