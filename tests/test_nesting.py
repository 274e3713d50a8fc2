"""`lupine.elastic` as a part of other programs."""

import re

import ase.io
import pytest
from aiida import orm
from ase.build import bulk
from pymatgen.core import Structure
from registry_entry import ROOT

from aiida_lupine import launch
from aiida_lupine.errors import InputError
from aiida_lupine.queries.workflows import audit_workflow, workflow_record
from aiida_lupine.reports import write_report
from aiida_lupine.workchains.elastic import ElasticWorkChain


def test_the_manuals_programs(profile, shell, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    (tmp_path / "manual.py").write_text("\n".join(blocks))
    bulk_modulus, _, stiffest, _ = shell("python", "manual.py", cwd=tmp_path).stdout.splitlines()
    assert (float(bulk_modulus), stiffest) == (pytest.approx(134.6, abs=0.5), "Ni")
    assert (tmp_path / "results" / "structures" / "2_gold.vasp").is_file()


def test_every_kind_of_input_gives_outputs_under_its_label(profile, emt, tmp_path):
    ase.io.write(tmp_path / "two.extxyz", [bulk("Pd"), bulk("Pt")])
    group = orm.Group("for nesting").store()
    group.add_nodes([orm.StructureData(ase=bulk("Ni")).store()])
    crystals = {
        "failures": bulk("Al", a=4.2),
        "mp-30": Structure.from_ase_atoms(bulk("Cu")),
        "node": orm.StructureData(ase=bulk("Ag")),
        "file": tmp_path / "two.extxyz",
        "class": group,
        "unknown": bulk("Si"),
    }
    workflow = launch.run(ElasticWorkChain.get_builder_from_protocol(model=emt, structures=crystals))
    relaxed, results = workflow.outputs.relaxed, workflow.outputs.results
    assert {label: (node.get_formula(), node.label) for label, node in relaxed.items()} == {
        "failures": ("Al", "failures"),
        "mp_30": ("Cu", "mp-30"),
        "node": ("Ag", "node"),
        "file_0": ("Pd", "file_0"),
        "file_1": ("Pt", "file_1"),
        "crystal_class": ("Ni", "class"),
    }
    assert set(results) == set(relaxed)
    assert (workflow.exit_status, workflow.label) == (401, "elastic constants of 7 structures by EMT")
    record = workflow_record(workflow)
    assert (results["failures"]["k_vrh"], results["failures"]["flags"]) == (record.computed[0].k_vrh, [])
    assert not any(audit_workflow(workflow).faults.values())
    write_report(record, tmp_path)
    written = ase.io.read(tmp_path / "structures" / "1_failures.vasp")
    assert written.cell.array == pytest.approx(relaxed["failures"].get_ase().cell.array)
    assert written.get_volume() < 0.9 * crystals["failures"].get_volume()


def test_a_nodes_label_is_kept(profile, emt):
    node = orm.StructureData(ase=bulk("Au"), label="my gold")
    workflow = launch.run(ElasticWorkChain.get_builder_from_protocol(model=emt, structures=[node]))
    assert workflow.outputs.relaxed.crystal_00000.label == workflow_record(workflow).structures[0].name == "my gold"


@pytest.mark.parametrize(
    ("structures", "cause"), [({"a-1": bulk("Cu"), "a 1": bulk("Al")}, "rename one"), ([3.6], "is a float")]
)
def test_unusable_structures_name_the_cause(profile, emt, structures, cause):
    with pytest.raises(InputError, match=cause):
        ElasticWorkChain.get_builder_from_protocol(model=emt, structures=structures)
