"""The calibrations that come with the package. `python -m aiida_lupine.readers.shipped FILE` makes one of them."""

import gzip
import json
import sys
from pathlib import Path

from aiida_lupine.readers import text
from aiida_lupine.records.calibration import CalibrationFile
from aiida_lupine.records.models import ModelSpec

FOLDER = Path(__file__).parents[1] / "data" / "calibrations"


def shipped_calibration(model: ModelSpec) -> CalibrationFile | None:
    """For these weights under any name. Weights that only a job can see go by their name."""
    for path in sorted(FOLDER.glob("*.json.gz")):
        name, _, checksum = path.name.removesuffix(".json.gz").rpartition("_")
        if model.sha256.startswith(checksum) if model.sha256 else model.name == name:
            return CalibrationFile.from_dict(json.loads(text.read_text(path)))
    return None


if __name__ == "__main__":
    file = CalibrationFile.from_dict(json.loads(Path(sys.argv[1]).read_bytes()))
    FOLDER.mkdir(exist_ok=True)
    target = FOLDER / f"{file.model.name}_{str(file.calibration.model_sha256)[:16]}.json.gz"
    target.write_bytes(gzip.compress(file.model_dump_json().encode(), mtime=0))
