"""Versions of records and of packages. test_calibration.py has a whole later release."""

import json
import sys

import ase.io
import pytest
from ase.build import bulk

from aiida_lupine.errors import InputError
from aiida_lupine.records.base import VERSION_KEY, Record
from aiida_lupine.records.rungs import Failed, Passed, RelaxationOutcomes, Stopped


def test_a_file_cannot_drop_what_the_graph_has(cli, emt, tmp_path):
    ase.io.write(tmp_path / "Cu.cif", bulk("Cu"))
    cli("elastic", tmp_path / "Cu.cif", "--model", emt, "--out", tmp_path)
    content = json.loads((tmp_path / "elastic_results.json").read_text())
    del content["structures"][0]["nonlinearity"]
    (tmp_path / "edited.json").write_text(json.dumps(content))
    assert "nonlinearity" in cli("audit", tmp_path / "edited.json", status=1).stdout


def test_another_version_of_the_makers_package_is_another_case(cli, shell, emt, tmp_path):
    """EMT's arithmetic is ASE's. Here a later ASE is only announced, and a later job finds that."""
    ase.io.write(tmp_path / "Ag.cif", bulk("Ag", a=4.0987))
    command = ["elastic", tmp_path / "Ag.cif", "--model", emt, "--json"]
    (first,) = json.loads(cli(*command).stdout)
    announced = tmp_path / "site" / "ase-99.0.dist-info"
    announced.mkdir(parents=True)
    (announced / "METADATA").write_text("Metadata-Version: 2.1\nName: ase\nVersion: 99.0\n")
    path = ":".join([str(announced.parent), *sys.path])
    (upgraded,) = json.loads(shell("aiida-lupine", *command, PYTHONPATH=path).stdout)
    (back,) = json.loads(cli(*command).stdout)
    assert back["uuid"] == first["uuid"] != upgraded["uuid"]


def test_migrations_run_from_the_stored_version_on():
    class Length(Record):
        migrations = (lambda c: {"nm": c["angstrom"] / 10}, lambda c: {"pm": c["nm"] * 1000})
        pm: float

    assert Length.from_dict({"angstrom": 2}) == Length.from_dict({"nm": 0.2, VERSION_KEY: 2}) == Length(pm=200)
    assert Length.from_dict(Length(pm=5).to_dict()).pm == 5
    with pytest.raises(InputError, match="later release"):
        Length.from_dict({"pm": 1, VERSION_KEY: 4})


def test_a_rung_of_the_first_release_gets_typed_outcomes():
    good = {"relaxed_drive": -5.0, "mixing_enthalpy": -5.0, "n_left_lattice": 0}
    stored = {"list": [good, good | {"n_left_lattice": 1}, {"relaxation_failure": "it crashed"}, {}]}
    passed, stopped, failed, untried = RelaxationOutcomes.from_dict(stored).outcomes
    assert isinstance(passed, Passed) and passed.finding.relaxed_drive == -5
    assert isinstance(stopped, Stopped) and "left the lattice" in stopped.reason
    assert isinstance(failed, Failed) and failed.reason == "it crashed"
    assert untried is None
