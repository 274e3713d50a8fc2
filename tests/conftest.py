"""Tests run on the real engine, in an embedded profile of their own.

Mechanics are tested on `emt` or, where weights must travel, on `checkpoint`. Physics is tested on `tensornet` and
`m3gnet`, which skip without ../shared. AIIDA_LUPINE_TEST_SHARED names another place for that folder.
"""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Before AiiDA or torch is imported, since both read these once.
os.environ["AIIDA_PATH"] = HOME = tempfile.mkdtemp(prefix="lupine-tests-")
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"  # A test that names no model must not download the default one.
os.environ["AIIDA_LUPINE_NEQUIX_URL"] = Path(HOME, "no-mirror").as_uri()
TESTS = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("AIIDA_LUPINE_TEST_SHARED", TESTS.parents[1] / "shared")).resolve()
os.environ["AIIDA_LUPINE_MODEL_PATH"] = os.pathsep.join(map(str, [TESTS / "models", SHARED / "models"]))

gc.set_threshold(100_000)  # With torch and AiiDA loaded, the default spends a fifteenth of the time collecting.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference files and weights in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def tensornet(shared):
    return "TensorNet-PES-MatPES-PBE-2025.1"


@pytest.fixture(scope="session")
def m3gnet(shared):
    return "M3GNet-PES-MatPES-PBE-2025.1"


@pytest.fixture(scope="session")
def potential(tensornet):
    from aiida_lupine.potentials import load_calculator

    return load_calculator(tensornet).potential


@pytest.fixture(scope="session")
def emt():
    """ASE's EMT, for the fcc metals Al, Ni, Cu, Pd, Ag, Pt and Au. It has no weights file."""
    return "EMT"


@pytest.fixture(scope="session")
def emt_potential(emt):
    from aiida_lupine.potentials import load_calculator

    return load_calculator(emt).potential


@pytest.fixture(scope="session")
def checkpoint():
    """The name of a small TensorNet for the same metals, which tests/models/make.py fitted to EMT."""
    return "TensorNet-EMT"


@pytest.fixture
def copy_checkpoint(checkpoint, tmp_path):
    return lambda name: shutil.copytree(TESTS / "models" / checkpoint, tmp_path / name)


@pytest.fixture(scope="session")
def profile():
    from aiida_lupine.profile import load_profile

    load_profile(create=True)


@pytest.fixture(scope="session")
def cli(profile):
    """Run a command in this process. It must end with `status`, and never with a traceback."""
    from click.testing import CliRunner

    from aiida_lupine.cli import main

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def shell():
    """Run one of the environment's programs in a process of its own."""

    def invoke(program, *arguments, status=0, cwd=None, **variables):
        command = [Path(sys.executable).parent / program, *map(str, arguments)]
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        result = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd, timeout=900)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return invoke


@pytest.fixture(scope="session")
def count_jobs(profile):
    from aiida import orm

    return lambda: orm.QueryBuilder().append(orm.CalcJobNode).count()


@pytest.fixture
def refuses(cli, count_jobs):
    """Check that a command stops before any job, with one message that holds `cause`."""

    def check(cause, *arguments):
        before = count_jobs()
        errors = cli(*arguments, status=1).stderr.splitlines()
        assert cause in errors[-1]
        assert [line for line in errors if line.startswith("Error: ")] == errors[-1:]
        assert count_jobs() == before

    return check


@pytest.fixture
def generate_code(profile, tmp_path):
    """A worker whose job script runs these shell lines before and after it."""
    from aiida_shell import ShellCode

    from aiida_lupine.profile import local_code

    def generate(before="", after=""):
        script = tmp_path / f"python-{len(list(tmp_path.glob('python-*')))}"
        script.write_text(f'#!/bin/bash\n{before}\n"{sys.executable}" "$@"\n{after}\n')
        script.chmod(0o755)
        return ShellCode(computer=local_code().computer, filepath_executable=str(script), label="wrapped").store()

    return generate


@pytest.fixture(scope="session")
def compute():
    """Run routines to their end, as the worker does."""
    from aiida_lupine.worker.batching import run_batched

    def run(potential, routines):
        return {run.label: run for run in run_batched(potential, routines.items())}

    return run


@pytest.fixture
def generate_checkpoint(tmp_path):
    """Save a matgl potential with random weights."""
    import matgl.models
    import torch
    from matgl.apps.pes import Potential

    def generate(architecture, potential_arguments=None, **arguments):
        torch.manual_seed(0)
        elements = ("H", "O", "Mg", "Fe", "Mo")
        model = getattr(matgl.models, architecture)(element_types=elements, is_intensive=False, **arguments)
        with torch.no_grad():  # Biases start at zero and gains at one, where a slip in their use would not show.
            for parameter in model.parameters():
                if parameter.ndim == 1 and parameter.requires_grad:
                    parameter += 0.1 * torch.randn_like(parameter)
        folder = tmp_path / f"random-{architecture}"
        scales = {"data_mean": 0.3, "data_std": 2.0, "element_refs": [-1.0, -2.0, -0.5, -3.0, -4.0]}
        Potential(model, **scales, **(potential_arguments or {})).save(folder)
        return folder

    return generate


@pytest.fixture(scope="session")
def espresso():
    """pw.x and a folder of SSSP files, as tests/dft/install.sh leaves them."""
    prefix = TESTS.parent / ".venv" / "qe"
    if not prefix.is_dir():
        pytest.fail("this test needs Quantum ESPRESSO; run `make test-dft`")
    os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return prefix / "bin" / "pw.x", prefix / "share" / "sssp" / "efficiency"
