"""python -m benchmarks.consensus CALIBRATION CALIBRATION...

The error and coverage of the models' consensus, from the cross-validated rows of their calibrations. Each is a
`calibration.json` or a workflow, made with the same reference set and seed. Nothing is computed again.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

from aiida_lupine.correction.consensus import score_consensus, with_held_out_consensus
from aiida_lupine.correction.ranking import Ranking
from aiida_lupine.profile import load_profile
from aiida_lupine.queries.workflows import workflow_record
from aiida_lupine.readers.text import parse_json, read_text
from aiida_lupine.records.calibration import CalibrationFile, Validation
from aiida_lupine.records.comparison import JudgedCrystal, ModelResult


def load(source: str) -> CalibrationFile:
    if Path(source).is_file():
        return CalibrationFile.from_dict(parse_json(read_text(Path(source)), source))
    load_profile()
    return CalibrationFile.of(workflow_record(source))


def show(validations: Mapping[str, Validation]) -> None:
    tables = {model: {row.name: row for row in each.rows} for model, each in validations.items()}
    rows = []
    for name, row in {name: row for table in tables.values() for name, row in table.items()}.items():
        own = {model: table[name] for model, table in tables.items() if name in table}
        if any(each.fold != row.fold for each in own.values()):
            raise SystemExit(f"the calibrations have {name} in different folds")
        results = dict.fromkeys(tables, ModelResult(status="failed"))
        results |= {model: ModelResult.of(each, each.raw, status="ok") for model, each in own.items()}
        rows.append(JudgedCrystal.of(row, models=results))
    judged = with_held_out_consensus(rows)
    common = [row for row in judged if all(each.best for each in row.models.values())]
    print(f"Where any model is stable: {score_consensus(judged)}")
    print(f"Where all are: {score_consensus(common)}")
    for model, errors in Ranking(common, list(tables)).errors().items():
        print(f"  {model} there: K {errors.k_mae:.2f}, G {errors.g_mae:.2f} GPa")


if __name__ == "__main__":
    show({file.model.name: file.validation for file in map(load, sys.argv[1:])})
