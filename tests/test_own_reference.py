"""Calibrations on the user's own values: a few, from nodes, or added to the shipped set."""

import gzip
import itertools
import json

import ase.io
import numpy as np
import pytest
from aiida import orm
from aiida.common import LinkType
from aiida.tools import delete_nodes
from ase.build import bulk
from registry_entry import ROOT
from test_calibration import MEASURED, ordered, write_reference

from aiida_lupine import launch
from aiida_lupine.errors import InputError
from aiida_lupine.graph.walks import data_ancestors
from aiida_lupine.queries import find_calibration
from aiida_lupine.queries.workflows import audit_workflow, workflow_record
from aiida_lupine.readers import reference
from aiida_lupine.workchains.calibration import CalibrationWorkChain

FIVE = list(MEASURED)[:5]


@pytest.fixture
def model(checkpoint, profile):
    """Its calibrations are taken away afterwards, or later tests would find them as the newest."""

    def workflows():
        kind = {"process_type": "aiida.workflows:lupine.calibration"}
        return set(orm.QueryBuilder().append(orm.WorkChainNode, filters=kind, project="id").all(flat=True))

    before = workflows()
    yield checkpoint
    delete_nodes(workflows() - before, dry_run=False, call_calc_forward=False, call_work_forward=False)


def made_from(inputs, node):
    """As by the user's own calculation."""
    calculation = orm.CalculationNode()
    for n, each in enumerate(inputs):
        calculation.base.links.add_incoming(each.store(), LinkType.INPUT_CALC, f"input_{n}")
    node.base.links.add_incoming(calculation.store(), LinkType.CREATE, "result")
    return node.store()


def structure(name):
    return orm.StructureData(ase=bulk(name)).store()


def moduli(name, **more):
    return orm.Dict(dict(zip(("K_VRH", "g_vrh"), MEASURED[name], strict=True)) | more)


def test_five_values_alone(cli, model, tmp_path):
    table = write_reference(tmp_path, {name: (bulk(name), *MEASURED[name]) for name in FIVE})
    assert "only 5 crystals" in cli("calibrate", "--out", tmp_path, "--model", model, "--reference", table).stdout
    assert len(json.loads((tmp_path / "calibration.json").read_text())["validation"]["operators"]) == 5
    cli("audit", tmp_path / "calibration.json")
    assert "So few crystals" in cli("elastic", tmp_path / "Cu.cif", "--model", model).stdout


def test_sets_that_cannot_be_validated_are_refused(refuses, checkpoint, tmp_path):
    crystals = {f"Cu{n}": (bulk("Cu", a=3.6 + n / 100), 140, 48) for n in range(4)} | {"Ni": (bulk("Ni"), 180, 76)}
    command = ["calibrate", "--out", tmp_path, "--model", checkpoint]
    refuses(
        "4 of the 5 crystals are of the chemical system Cu",
        *command,
        "--reference",
        write_reference(tmp_path, crystals),
    )
    refuses("adds to your own values", *command, "--with-shipped")
    refuses("there is no group", *command, "--reference-group", "absent")


def test_values_in_a_group_keep_their_provenance(cli, model, tmp_path):
    tensor = np.diag([70.0, 70, 70, 35, 35, 35]) + np.pad(np.full((3, 3), 110), (0, 3))
    nodes = [made_from([structure(name)], moduli(name)) for name in ("Ni", "Cu")]
    nodes.append(made_from([made_from([structure("Pd")], orm.Dict({"crystals": 1}))], moduli("Pd")))
    nodes.append(made_from([structure("Ag")], orm.ArrayData({"elastic_tensor": tensor})))
    nodes.append(moduli("Pt", structure_uuid=structure("Pt").uuid).store())
    orm.Group("my DFT").store().add_nodes([*nodes, structure("Al")])
    cli("calibrate", "--out", tmp_path, "--model", model, "--reference-group", "my DFT")
    cli("audit", tmp_path / "calibration.json")
    result = json.loads((tmp_path / "calibration.json").read_text())
    found = {row["formula"]: row["reference"]["k_vrh"] for row in result["validation"]["rows"]}
    assert found == pytest.approx({name: MEASURED[name][0] for name in FIVE} | {"Ag": 400 / 3})
    history = data_ancestors([orm.load_node(result["provenance"]["nodes"]["calibration"])])
    assert {node.pk for node in nodes} < {node.pk for node in history}


def test_the_audit_finds_a_value_that_was_made_from_another(model):
    pairs = [(structure(name), moduli(name)) for name in FIVE[:4]]
    pairs.append((structure("Pt"), made_from([pairs[0][1]], moduli("Pt"))))
    workflow = launch.run(CalibrationWorkChain.get_builder_from_protocol(model=model, reference_nodes=pairs))
    (fault,) = audit_workflow(workflow).faults["no fit descends from the fold that it is scored on"]
    assert pairs[0][1].uuid in fault


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: [moduli("Cu")], "made from 0 structures"),
        (lambda: [made_from([structure("Cu"), structure("Ni")], moduli("Cu"))], "made from 2 structures"),
        (lambda: [moduli("Cu", structure_uuid="none")], "no StructureData's UUID"),
        (lambda: [(structure("Cu"), moduli("Cu", units="kbar"))], "must be in GPa"),
        (lambda: [(structure("Cu"), orm.Dict({"k_vrh": 140}))], "G_VRH is missing"),
        (lambda: [(structure("Cu"), moduli("Cu"))] * 5, "given 5 times"),
        (lambda: [structure("Cu")], "is a Dict or ArrayData"),
    ],
)
def test_a_bad_node_names_the_cause(make, cause, profile, checkpoint):
    with pytest.raises(InputError, match=cause):
        CalibrationWorkChain.get_builder_from_protocol(model=checkpoint, reference_nodes=make())


def test_values_added_to_the_shipped_set(cli, model, tmp_path, monkeypatch):
    for folder in ("shipped", "own"):
        (tmp_path / folder).mkdir()
    pairs = {a + b: (ordered(a, a, a, b), *MEASURED[a]) for a, b in itertools.combinations(FIVE, 2)}
    shipped = write_reference(tmp_path / "shipped", pairs | {"old": (bulk("Cu", a=3.7, cubic=True), 120, 40)})
    own = write_reference(tmp_path / "own", {name: (bulk(name), *MEASURED[name]) for name in FIVE})
    monkeypatch.setattr(reference, "SHIPPED_REFERENCE", shipped)
    options = {"model": model, "reference": own, "with_shipped": True}
    assert len(CalibrationWorkChain.get_builder_from_protocol(**options).structures) == 15

    file = workflow_record(launch.run(CalibrationWorkChain.get_builder_from_protocol(model=model)))
    monkeypatch.setattr(find_calibration, "shipped_calibration", lambda _: file.of(file, n_reference=1000))
    assert len(CalibrationWorkChain.get_builder_from_protocol(**options).structures) == 5
    command = ["calibrate", "--model", model, "--reference", own, "--out"]
    assert "On your own 5 crystals" in cli(*command, tmp_path, "--with-shipped").stdout
    assert "On your own 5 crystals" in (tmp_path / "report.html").read_text()
    result = json.loads((tmp_path / "calibration.json").read_text())
    rows = {row["name"]: row for row in result["validation"]["rows"]}
    assert (len(rows), rows["Cu.cif"]["reference"]["k_vrh"], "old.cif" in rows) == (15, 140, False)
    for row in file.validation.rows:
        assert row.name == "old.cif" or rows[row.name]["raw"] == pytest.approx(row.raw.to_dict())
    cli("audit", tmp_path / "calibration.json")
    cli("verify", tmp_path / "calibration.json")

    cli(*command, tmp_path / "alone")
    printed = cli("elastic", tmp_path / "own" / "Cu.cif", "--model", model).stdout
    assert f"{result['provenance']['workflow_uuid']}, fitted to 15 crystals" in printed


def triple_k(calibration):
    calibration["coefficients"][0][0] += np.log(3)


def turn_round(calibration):
    calibration["ninety_percent"] = [-each for each in calibration["ninety_percent"]]


@pytest.mark.parametrize("edit", [triple_k, turn_round])
def test_an_edited_calibration_of_the_first_release_is_refused(edit, cli, refuses, tmp_path):
    content = json.loads(gzip.decompress((ROOT / "tests/archives/v0.1.0.json.gz").read_bytes()))["calibration"]
    path = tmp_path / "calibration.json"
    path.write_text(json.dumps(content))
    cli("verify", path)
    edit(content["calibration"])
    path.write_text(json.dumps(content))
    cli("verify", path, status=1)
    ase.io.write(tmp_path / "Cu.cif", bulk("Cu"))
    refuses("is damaged or was edited", "elastic", tmp_path / "Cu.cif", "--calibration", path)
