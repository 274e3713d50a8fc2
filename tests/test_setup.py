import json
import os
import sys

import pytest
from aiida import orm

from aiida_lupine.profile import local_code


@pytest.fixture
def computer(profile):
    return local_code().computer.label


def test_setup_is_idempotent_and_leaves_an_existing_profile_alone(shell, tmp_path):
    shell("verdi", "presto", "--no-broker", AIIDA_PATH=tmp_path)
    settings = (tmp_path / ".aiida" / "config.json").read_text()
    first, second = (shell("aiida-lupine", "setup", AIIDA_PATH=tmp_path) for _ in range(2))
    assert first.stdout == second.stdout == "lupine-worker@localhost-2\n"
    assert (tmp_path / ".aiida" / "config.json").read_text() == settings
    assert (
        "no AiiDA profile other"
        in shell("aiida-lupine", "results", "-p", "other", status=1, AIIDA_PATH=tmp_path).stderr
    )


def test_setup_explains_what_is_missing(cli, computer, tmp_path):
    def failure(script):
        (python := tmp_path / f"python {len(script)}").write_text(f"#!/bin/bash\n{script}\n")
        python.chmod(0o755)
        return cli("setup", "--computer", computer, "--python", python, "--label", "trial", status=1).stderr

    assert (
        "No such file"
        in cli("setup", "--computer", computer, "--python", "/absent", "--label", "trial", status=1).stderr
    )
    assert "matgl cannot be imported" in failure(f'{sys.executable} -S "$@"')
    found = {"python": [3, 12, 0], "algorithm": 0, "release": "0.0.1", "missing": {}, "versions": {"matgl": "2.0.4"}}
    old = failure(f"echo '{json.dumps(found)}'")
    assert "aiida-lupine 0.0.1" in old
    assert "matgl 2.0.4" in old
    assert "3.11 or later" in failure(f"echo '{json.dumps(found | {'python': [3, 9, 18]})}'")


def test_a_container_is_a_code(cli, computer, emt, tmp_path, monkeypatch):
    """Apptainer itself is stood in for by a script that records its arguments and runs the command."""
    (tmp_path / "apptainer").write_text(f'#!/bin/bash\necho "$@" >> {tmp_path}/calls\nshift 4\nexec "$@"\n')
    (tmp_path / "apptainer").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    arguments = [
        "--computer",
        computer,
        "--container",
        "/images/worker.sif",
        "--python",
        sys.executable,
        "--label",
        "boxed",
    ]
    label = cli("setup", *arguments).stdout.strip()
    (tmp_path / "POSCAR").write_text("Ag\n2.07\n0 1 1\n1 0 1\n1 1 0\nAg\n1\nDirect\n0 0 0\n")
    cli("elastic", tmp_path / "POSCAR", "--model", emt, "--code", label)
    workdir = orm.load_computer(computer).get_workdir()
    expected = f"exec --bind {workdir} /images/worker.sif {sys.executable} -m aiida_lupine.worker"
    assert (tmp_path / "calls").read_text().splitlines()[-1] == expected


def test_bad_resources_get_one_message(refuses, tmp_path):
    benchmark = ("benchmark", "--out", tmp_path, "--models", "offline")
    refuses("may hold only", *benchmark, "--queue", "a\n$(x)")
    refuses("SLURM's words", *benchmark, "--gpus", 1)
    refuses("no computer elsewhere", "setup", "--computer", "elsewhere", "--python", "python")
    refuses("goes with", "setup", "--python", "python")


def test_the_containers_versions_meet_the_packages_requirements(request):
    from packaging.requirements import Requirement
    from registry_entry import registry_entry

    lines = (request.config.rootpath / "containers" / "requirements.txt").read_text().splitlines()
    pinned = dict(line.split("==") for line in lines if not line.startswith("#"))
    shared = [each for each in map(Requirement, registry_entry()["install_requires"]) if each.name in pinned]
    assert len(shared) > 8
    assert all(each.specifier.contains(pinned[each.name]) for each in shared)
