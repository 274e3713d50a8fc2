"""The higher rungs and refinement, on the real engine and EMT."""

import csv
import io
import json

import jsonschema
import numpy as np
import pytest
from ase.build import bulk
from registry_entry import ROOT

from aiida_lupine import launch
from aiida_lupine.queries.screen import load_surrogate
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.records.files import json_schema
from aiida_lupine.reports import write_report
from aiida_lupine.reports.verify import verify
from aiida_lupine.workchains.elastic import ElasticWorkChain
from aiida_lupine.workchains.screen import ScreenWorkChain

FILE = "alloy_screen_results.json"


@pytest.fixture(scope="module")
def screen(profile, emt):
    """A design that has seen almost no Ni. The best two candidates are relaxed, and one of them goes to the top."""
    overrides = {
        "system": {"repeats": 2, "cutoffs": [4.0, 3.0]},
        "design": {"bounds": {"Ni": [0, 0.15]}, "labels": 60, "calibration": 20, "relaxations": 30, "checks": 15},
        "generator": {"count": 20},
        "ladder": {
            "candidates": 2,
            "ordered_hull": 1,
            "ordering": 0,
            "elastic": 1,
            "sweeps": 20,
        },
    }
    builder = ScreenWorkChain.get_builder_from_protocol(
        model=emt, elements="Cu,Ni,Pt", protocol="quick", overrides=overrides
    )
    result = workflow_results(launch.run(builder))
    return result, result["provenance"]["workflow_uuid"]


@pytest.fixture(scope="module")
def refined(screen, cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("refined")
    cli("refine", screen[1], "--out", out, "--rounds", 2, "--batch", 14)
    return json.loads((out / FILE).read_text())


def test_the_shortlist_says_how_far_each_climbed_and_why(screen, tmp_path):
    result = screen[0]
    top, lower = result["candidates"][:2]
    assert (top["rungs"], top["stopped_because"]) == (
        ["relaxation", "ordered_hull", "elastic"],
        "not asked for: ordering",
    )
    assert (lower["rungs"], lower["stopped_because"]) == (["relaxation"], "outranked for: ordered hull, elastic tensor")
    assert (result["candidates"][2]["rungs"], result["candidates"][2]["stopped_because"]) == (
        [],
        "not among the best survivors",
    )
    assert top["stable"]
    assert top["pugh_ratio"] == pytest.approx(top["g_vrh"] / top["k_vrh"])
    write_report(result, tmp_path)
    assert "not asked for: ordering" in (tmp_path / "report.html").read_text()
    assert not any(audit_workflow(screen[1], result).faults.values())
    assert verify(result) == []


def test_an_alloy_that_orders_and_an_element_that_cannot(refined, cli, tmp_path):
    uuid = refined["provenance"]["workflow_uuid"]
    alloy, pure = json.loads(
        cli("score", uuid, "NiPt", "Ni", "--ordering", "--ordered-hull", "--json", "--out", tmp_path).stdout
    )
    assert (alloy["ordering_kind"], alloy["ordering_energies"]) == ("ordering", "relaxed")
    assert 0 < alloy["relaxation_factor"] < 1  # Ni and Pt differ in size by a tenth.
    assert alloy["ordering_temperature"] > 200
    assert (pure["ordering_temperature"], pure["ordering_reason"]) == (None, "a single element has nothing to order")
    assert alloy["relaxed_drive"] < 0 < alloy["ordered_drive"]
    assert all(name.endswith("_ordered") for name in alloy["ordered_phases"])
    assert alloy["overtaking_temperature"] == pytest.approx(alloy["ordered_drive"] / (0.0861733 * np.log(2)), rel=1e-4)
    jsonschema.validate(json.loads((tmp_path / "alloy_ladder_results.json").read_text()), json_schema("ladder"))
    assert list(tmp_path.glob("order_1_*.png"))
    cli("audit", tmp_path / "alloy_ladder_results.json")


def test_the_elastic_rung_of_an_element_equals_elastic(screen, cli, emt):
    (row,) = json.loads(cli("score", screen[1], "Cu", "--elastic", "--json").stdout)
    alone = workflow_results(launch.run(ElasticWorkChain.get_builder_from_protocol(model=emt, structures=bulk("Cu"))))
    assert np.array(row["elastic_tensor"]) == pytest.approx(np.array(alone["structures"][0]["elastic_tensor"]), abs=0.3)


def test_a_second_opinion(screen, cli, checkpoint, emt):
    other, same = (
        json.loads(cli("score", screen[1], "CuPt", "--second-model", m, "--json").stdout)[0] for m in (checkpoint, emt)
    )
    assert (other["second_model"], same["disagreement"]) == (checkpoint, pytest.approx(0, abs=0.2))
    assert other["disagreement"] == pytest.approx(other["second_mixing_enthalpy"] - other["mixing_enthalpy"])
    assert 1 < abs(other["disagreement"]) < 100


def test_refining_learns_the_missing_region_and_leaves_the_old_screen_whole(screen, refined):
    old, uuid = screen
    first, *_, last = rounds = refined["refinement"]["rounds"]
    assert [each["n_labels"] for each in rounds] == [60, 74, 88]
    assert last["sigma95"] < first["sigma95"] / 2
    assert refined["checks"]["rmse"] < min(5, old["checks"]["rmse"] / 2)
    before, after = (
        load_surrogate(each).score([0.1, 0.8, 0.1])["leverage"]
        for each in (uuid, refined["provenance"]["workflow_uuid"])
    )
    assert after < before / 10
    assert workflow_results(uuid) == old
    jsonschema.validate(refined, json_schema("screen"))
    assert not any(audit_workflow(refined["provenance"]["workflow_uuid"], refined).faults.values())


def test_a_query_lists_what_rests_on_a_superseded_fit(screen, refined, cli):
    scored = json.loads(cli("score", screen[1], "CuNi", "--json").stdout)[0]["uuid"]
    rows = {row["uuid"]: row for row in csv.DictReader(io.StringIO(cli("results", "--superseded", "--csv").stdout))}
    assert (rows[screen[1]]["kind"], rows[scored]["kind"]) == ("screen", "scores")
    assert rows[scored]["superseded_by"] == refined["provenance"]["workflow_uuid"]
    assert refined["provenance"]["workflow_uuid"] not in rows


def test_a_target_that_is_met_stops_the_rounds(screen, cli, tmp_path):
    cli("refine", screen[1], "--out", tmp_path, "--target-sigma", 1000)
    result = json.loads((tmp_path / FILE).read_text())
    assert len(result["refinement"]["rounds"]) == 1
    assert result["provenance"]["nodes"]["expansion"] == screen[0]["provenance"]["nodes"]["expansion"]


def test_the_example_script_refines_a_refinement(refined, shell, tmp_path):
    output = shell(
        "verdi", "run", ROOT / "workchains" / "refine.py", tmp_path, refined["provenance"]["workflow_uuid"], 1
    ).stdout
    assert "148 labels" in output
    assert verify(json.loads((tmp_path / FILE).read_text())) == []
