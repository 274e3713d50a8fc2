import ast
import graphlib
import json
import re
import sys
from importlib.metadata import distribution, packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from registry_entry import ROOT, registry_entry

import aiida_lupine
from aiida_lupine.records.files import KINDS, SCHEMA_FOLDER, json_schema


def test_setup_json_equals_pyproject():
    assert json.loads((ROOT / "setup.json").read_text()) == registry_entry(), "run python tests/registry_entry.py"
    assert registry_entry()["version"] == aiida_lupine.__version__


@pytest.mark.parametrize("name", [kind.name for kind in KINDS.values()])
def test_shipped_schemas_are_current(name):
    assert json.loads((SCHEMA_FOLDER / f"{name}.schema.json").read_text()) == json_schema(name)


def test_every_calcfunction_has_an_entry_point():
    sources = "".join(file.read_text() for file in (ROOT / "aiida_lupine" / "calcfunctions").rglob("*.py"))
    defined = set(re.findall(r"@calcfunction\(revision=\d+\)\ndef (\w+)", sources))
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


def test_the_worker_can_set_its_threads_before_numpy_loads(shell):
    shell("python", "-c", "import sys, aiida_lupine.worker.__main__; assert 'numpy' not in sys.modules")


def test_the_worker_imports_no_aiida(shell):
    modules = imported_by(shell, ["worker", "potentials", "elasticity", "correction"])
    assert "torch" in modules
    assert not modules & {"aiida", "aiida_shell", "sqlalchemy"}


# Each row may import its own and those below it.
LAYERS = [
    "__main__ cli",
    "computers dft_setup workchains",
    "queries reports",
    "calcfunctions",
    "calculations graph",
    "launch engine profile",
    "worker readers",
    "potentials",
    "stability dft",
    "alloys correction elasticity geometry",
    "records",
    "arrays collector errors",
]
PACKAGE = ROOT / "aiida_lupine"


def imports_of(file):
    """Every dotted name that the file imports, also inside functions."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    depth = {name: row for row, names in enumerate(LAYERS) for name in names.split()}
    graph = {name: set() for name in depth}
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        graph[own] |= {name[1] for name in imports_of(file) if name[0] == "aiida_lupine"} - {own, "__version__"}
    assert [(own, other) for own, others in graph.items() for other in others if depth[other] < depth[own]] == []
    graphlib.TopologicalSorter(graph).prepare()  # Raises on a cycle within a row.


def test_every_imported_package_is_declared():
    entry = registry_entry()
    optional = [each for name, extra in entry["extras_require"].items() if name != "dev" for each in extra]
    declared = {canonicalize_name(Requirement(each).name) for each in entry["install_requires"] + optional}
    imported = {name[0] for file in PACKAGE.rglob("*.py") for name in imports_of(file)}
    # These have environments of their own, and so are not installed here.
    providers = {"mace": ["mace-torch"], "mattersim": ["mattersim"], "nequix": ["nequix"]} | packages_distributions()
    for name in imported - sys.stdlib_module_names - {"aiida_lupine"}:
        assert declared & set(map(canonicalize_name, providers[name])), name
