import json
import re
from importlib.metadata import distribution

import pytest
from registry_entry import ROOT, registry_entry

import aiida_lupine
from aiida_lupine.reports.schemas import MODELS, SCHEMA_FOLDER, json_schema


def test_setup_json_equals_pyproject():
    assert json.loads((ROOT / "setup.json").read_text()) == registry_entry(), "run python tests/registry_entry.py"
    assert registry_entry()["version"] == aiida_lupine.__version__


@pytest.mark.parametrize("name", MODELS)
def test_shipped_schemas_are_current(name):
    assert json.loads((SCHEMA_FOLDER / f"{name}.schema.json").read_text()) == json_schema(name)


def test_every_calcfunction_has_an_entry_point():
    sources = "".join(file.read_text() for file in (ROOT / "aiida_lupine" / "calcfunctions").glob("*.py"))
    defined = set(re.findall(r"@calcfunction\ndef (\w+)", sources))
    points = distribution("aiida-lupine").entry_points.select(group="aiida.calculations")
    assert defined == {point.load().__name__ for point in points} - {"WorkerJob", "SendWeights"}


def imported_by(shell, packages, skipped=()):
    code = f"""
import importlib, pkgutil, sys
for name in {packages!r}:
    package = importlib.import_module("aiida_lupine." + name)
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if module.name.split(".")[-1] not in {skipped!r}:
            importlib.import_module(module.name)
print(*{{name.split(".")[0] for name in sys.modules}})
"""
    return set(shell("python", "-c", code).stdout.split())


def test_the_submitting_side_imports_no_torch(shell):
    modules = imported_by(shell, ["cli", "workchains", "calcfunctions", "calculations", "queries", "reports"])
    assert "aiida" in modules
    assert not modules & {"torch", "matgl", "matcalc", "numba"}


def test_the_worker_imports_no_aiida(shell):
    modules = imported_by(shell, ["worker", "potentials", "elasticity", "correction"])
    assert "torch" in modules
    assert not modules & {"aiida", "aiida_shell", "sqlalchemy"}
