"""MACE and MatterSim, each in its own environment. `make test-models` builds those and runs this."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from aiida import orm
from ase.build import bulk
from click.testing import CliRunner

from aiida_lupine.cli import main
from aiida_lupine.records.cases import JobSummary


@pytest.mark.parametrize(
    ("kind", "name", "package", "evaluator"),
    [("mace", "tuned.model", "mace-torch", "makers-batched"), ("mattersim", "tuned.pth", "mattersim", "ase")],
)
def test_a_file_runs_in_its_own_environment(kind, name, package, evaluator, cli, refuses, shell, tmp_path):
    python = Path(os.environ["AIIDA_LUPINE_TEST_ENVIRONMENTS"], kind, "bin", "python").absolute()
    file, crystal = tmp_path / name, tmp_path / "Cu.cif"
    printed = shell(python, Path(__file__).with_name("random_model.py"), kind, file).stdout
    path, makers, ours = json.loads(printed.splitlines()[-1])
    assert path == evaluator
    assert ours == pytest.approx(makers, rel=1e-4, abs=1e-7)

    bulk("Cu").write(crystal)
    refuses(f"needs the {package} package", "elastic", crystal, "--model", file)
    cli("setup")
    code = cli("setup", "--computer", "localhost", "--python", python, "--label", kind).stdout.strip()
    # Random weights may have no minimum, so the crystal is free to fail. The job must have loaded them.
    arguments = ["elastic", crystal, "--model", file, "--code", code]
    CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    query = orm.QueryBuilder().append(orm.Code, filters={"label": kind}, tag="code")
    query.append(orm.CalcJobNode, with_incoming="code", tag="job")
    summary = query.append(orm.Dict, with_incoming="job", edge_filters={"label": "summary"}).first(flat=True)
    ran = JobSummary.from_dict(summary.get_dict())
    assert ran.model_sha256 == hashlib.sha256(file.read_bytes()).hexdigest()
    assert package in ran.versions
    assert ran.evaluator == evaluator
