"""The screen's mechanics, on the real engine and EMT. test_screen_physics.py has the real weights."""

import csv
import io
import itertools
import json

import ase.build
import ase.io
import jsonschema
import numpy as np
import pytest
from aiida import orm
from ase import Atoms
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from registry_entry import ROOT

from aiida_lupine import launch
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.calcfunctions import alloy_fits
from aiida_lupine.errors import InputError
from aiida_lupine.queries.screen import load_surrogate
from aiida_lupine.queries.verdicts import revised
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.readers.labels import parse_labels
from aiida_lupine.records.files import json_schema
from aiida_lupine.records.screen import Candidate
from aiida_lupine.workchains.screen import ScreenWorkChain

FILE = "alloy_screen_results.json"
SMALL = {
    "system": {"repeats": 2, "cutoffs": [4.3, 3.2]},
    "design": {"labels": 40, "calibration": 10, "relaxations": 15, "checks": 10},
    "generator": {"count": 20},
    "ladder": {"candidates": 1},
}


@pytest.fixture(scope="module")
def screen(cli, emt, tmp_path_factory):
    out = tmp_path_factory.mktemp("screen")
    cli("screen", "--out", out, "--model", emt, "--elements", "ag,Au,Pd", "--protocol", "quick")
    result = json.loads((out / FILE).read_text())
    return result, out, result["provenance"]["workflow_uuid"]


@pytest.fixture
def small_screen(profile, emt):
    def run(elements=None, overrides=None, **arguments):
        sections = {name: SMALL.get(name, {}) | (overrides or {}).get(name, {}) for name in SMALL}
        builder = ScreenWorkChain.get_builder_from_protocol(
            model=emt, elements=elements, protocol="quick", overrides=sections, **arguments
        )
        return workflow_results(launch.run(builder))

    return run


def test_the_files_are_valid_and_report_rebuilds_them(screen, cli, tmp_path):
    result, out, uuid = screen
    jsonschema.validate(result, json_schema("screen"))
    table = list(csv.DictReader((out / "candidates.csv").open()))
    assert [row["formula"] for row in table] == [row["formula"] for row in result["candidates"]]
    assert len({row["formula"] for row in table}) == 240
    assert (out / "report.html").read_text().count('src="data:image/png') == 5
    cli("report", uuid, "--out", tmp_path)
    cli("audit", tmp_path / FILE)
    assert json.loads((tmp_path / FILE).read_text()) == result
    listed = csv.DictReader(io.StringIO(cli("results", "--alloys", "--element", "Ag", "--csv").stdout))
    assert result["candidates"][0]["formula"] in {row["formula"] for row in listed}


def test_pure_elements_screen_at_their_gap_and_none_survives(screen):
    drives = {row["formula"]: row["drive"] for row in screen[0]["corners"]}
    assert (drives["Ag"], drives["Au"]) == pytest.approx((0, 0), abs=0.1)
    assert drives["Pd"] == pytest.approx(0.67, abs=0.1)  # EMT's hcp Pd is that much lower than its fcc.
    assert not any(row["survives"] for row in screen[0]["corners"])


def test_the_terms_add_up_and_the_ranking_is_conservative(screen):
    rows = screen[0]["candidates"]
    for row in rows:
        terms = row["terms"]
        assert row["drive"] == pytest.approx(
            terms["expansion"] - terms["relaxation"] - terms["entropy"] - terms["hull"]
        )
        assert row["sigma"] == pytest.approx(np.hypot(terms["sigma_expansion"], terms["sigma_relaxation"]))
        assert row["conservative"] == pytest.approx(row["drive"] + row["sigma"])
    ranks = [(not row["on_screened_lattice"], not row["survives"], round(row["reward"], 6)) for row in rows]
    assert ranks == sorted(ranks)
    assert "Pd_hcp" in [phase["name"] for phase in screen[0]["hull_phases"]]


def test_candidates_have_verdicts_that_verify_checks(screen, cli, tmp_path):
    result, out, uuid = screen
    best = result["candidates"][0]
    assert (best["single_phase"], best["survives_as"], result["any_temperature"]) == (True, "fcc", True)
    assert "The best alloys" in (out / "report.html").read_text()
    (solid,), (molten,) = (
        json.loads(cli("score", uuid, best["formula"], "--temperature", kelvin, "--json").stdout)
        for kelvin in (1000, 2500)
    )
    assert (solid["survives"], molten["survives"], molten["single_phase"]) == (True, False, True)
    assert solid["reward"] == pytest.approx(solid["drive_dft"] + solid["sigma_dft"])
    cli("verify", out / FILE)
    edited = result | {"candidates": [best | {"single_phase_from": 1234}, *result["candidates"][1:]]}
    (tmp_path / FILE).write_text(json.dumps(edited))
    assert "single_phase_from" in cli("verify", tmp_path / FILE, status=1).stdout


@pytest.mark.parametrize(
    ("finding", "temperature", "survives", "single_phase"),
    [
        ({"n_left_lattice": 1}, None, False, None),
        ({"stable": False}, None, False, None),
        ({"overtaking_temperature": 3000}, None, False, None),
        ({"overtaking_temperature": 1100}, 1000, False, True),
        ({"ordering_temperature": 1100}, None, True, True),
    ],
)
def test_an_adverse_finding_changes_the_verdict(screen, finding, temperature, survives, single_phase):
    row = Candidate.from_dict(screen[0]["candidates"][0])
    assert revised(row, temperature) == row
    changed = revised(Candidate.of(row, **finding), temperature)
    assert (changed.survives, changed.single_phase) == (survives, single_phase)
    assert changed.verdict_changed_because


def test_a_later_dft_value_supersedes_the_screen(screen, cli, emt, tmp_path):
    (tmp_path / "own.csv").write_text("composition,phase,energy_mev\nAgPd,fcc,-77\n")
    cli("phases", "AgPd", "--model", emt, "--dft-values", tmp_path / "own.csv")
    rows = csv.DictReader(io.StringIO(cli("results", "--superseded", "--csv").stdout))
    assert any(row["uuid"] == screen[2] and "is now -77" in row["because"] for row in rows)


def test_the_screen_predicts_the_next_rung(screen):
    assert screen[0]["checks"]["rmse"] < 2
    relaxed = [row for row in screen[0]["candidates"] if "relaxed_drive" in row]
    assert (len(relaxed), relaxed[0]["rank"]) == (3, 1)
    assert all(abs(row["relaxed_drive"] - row["drive"]) < 3 * row["sigma"] for row in relaxed)


def test_score_and_verify(screen, cli, count_jobs, tmp_path):
    uuid, before = screen[2], count_jobs()
    first, second = json.loads(cli("score", uuid, "Ag0.62Au0.38", "Ag62 Au38", "--json").stdout)
    assert first == second
    assert first["drive"] == pytest.approx(load_surrogate(uuid).score([0.62, 0.38, 0])["drive"][0])
    assert "Ag_fcc" in cli("score", uuid, "AgAu", "--terms").stdout
    assert count_jobs() == before
    alloy, pure, unmixed = json.loads(
        cli("score", uuid, "AgAu", "Ag", "Ag0.5Pd0.5", "--verify", "--json", "--out", tmp_path).stdout
    )
    assert alloy["mixing_enthalpy"] == pytest.approx(alloy["relaxed_drive"]) == pytest.approx(alloy["drive"], abs=2)
    assert pure["relaxed_drive"] == pytest.approx(0, abs=0.1)
    assert unmixed["relaxed_drive"] > 0
    jsonschema.validate(json.loads((tmp_path / "alloy_ladder_results.json").read_text()), json_schema("ladder"))
    cli("audit", tmp_path / "alloy_ladder_results.json")


def test_the_example_scripts_start_no_job(screen, shell, count_jobs, emt, tmp_path):
    before = count_jobs()
    shell("verdi", "run", ROOT / "workchains" / "screen.py", tmp_path, emt, "Ag,Au,Pd", "quick")
    assert json.loads((tmp_path / FILE).read_text())["checks"] == screen[0]["checks"]
    output = shell("verdi", "run", ROOT / "calcfunctions" / "rescore_screen.py", screen[2], 1000).stdout
    hot, cold = orm.load_node(output.split()[0])["rows"][0], screen[0]["candidates"][0]
    entropy = -sum(x * np.log(x) for x in cold["composition"].values())
    assert hot["drive"] == pytest.approx(cold["drive"] - 86.173 * entropy, abs=0.01)
    assert count_jobs() == before


def test_a_users_labels_are_fitted_or_refused(small_screen, refuses, emt, tmp_path):
    def write(*edges):
        random, cells = np.random.default_rng(0), []
        for edge, gold in itertools.product(edges, [*range(4, 29), *range(4, 29)]):
            cell = ase.build.bulk("Ag", a=edge, cubic=True).repeat(2)
            cell.symbols[random.permutation(32)[:gold]] = "Au"
            cell.calc = SinglePointCalculator(cell, energy=EMT().get_potential_energy(cell))
            cells.append(cell)
        ase.io.write(tmp_path / "labels.extxyz", cells)
        return tmp_path / "labels.extxyz"

    result = small_screen(labels=write(4.06))
    assert (result["labels"], result["system"]["elements"]) == ("user", ["Ag", "Au"])
    assert {"user_labels", "extrapolated_corners"} <= set(result["caveat_flags"])
    best = result["candidates"][0]
    assert best["drive"] == pytest.approx(best["relaxed_drive"], abs=2)
    assert not any(audit_workflow(result["provenance"]["workflow_uuid"]).faults.values())
    command = ("screen", "--out", tmp_path, "--model", emt, "--labels")
    refuses("lattice constants from", *command, write(3.95, 4.06))
    refuses("the labels hold Ag Au", *command, write(4.06), "--elements", "Ag,Pt")


def test_an_fcc_binary_with_a_users_competitor(small_screen, tmp_path, caplog):
    ordered = Atoms(
        "AuCu3", scaled_positions=[[0, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]], cell=[3.8] * 3, pbc=True
    )
    ase.io.write(tmp_path / "L12.cif", ordered)
    (tmp_path / "own.csv").write_text("composition,phase,energy_mev\nAuCu,compound,-900\n")
    result = small_screen("Au,Cu", competitors=[tmp_path / "L12.cif"], dft_values=[tmp_path / "own.csv"])
    assert "an energy in its file is not used" in caplog.text
    assert [value["energy"] for value in result["own_values"]] == [-900]
    assert not any(row["survives"] for row in result["candidates"] if 0.2 < row["composition"]["Au"] < 0.8)
    assert result["system"]["lattice"] == "fcc"
    assert result["checks"]["rmse"] < 10
    assert "AuCu3_user1" in [phase["name"] for phase in result["hull_phases"]]


@pytest.mark.parametrize("lattice", ["bcc", "fcc"])
def test_labels_are_read_in_any_frame_and_after_relaxing(lattice):
    ideal = ase.build.bulk("Mo", lattice, a=3.3).repeat((2, 3, 2))
    ideal.symbols[[0, 1, 5, 7]] = "Ta"
    turned, relaxed = ideal.copy(), ideal.copy()
    turned.rotate(40, (1, 2, 3), rotate_cell=True)
    turned.translate([0.3, 0.1, 0.2])
    relaxed.set_cell(ideal.cell @ np.diag([1.05, 1.02, 1.03]), scale_atoms=True)
    relaxed.rattle(0.05, seed=0)
    clusters = Clusters(["Mo", "Ta"], lattice, [1.5, 1.1])
    for atoms, is_relaxed in ((turned, False), (relaxed, True)):
        atoms.info["REF_energy"] = -120.0
        ase.io.write(buffer := io.StringIO(), atoms, format="extxyz")
        labels = parse_labels(f"\n{buffer.getvalue()}\n\n{buffer.getvalue()}", "file", is_relaxed)
        assert (labels.lattice, labels.energies.tolist()) == (lattice, [-10_000] * 2)
        assert clusters.vectors(labels.cells[:1]) == pytest.approx(clusters.vectors([ideal]))
    with pytest.raises(InputError, match="cell 1: its atoms are not on the sites"):
        parse_labels(buffer.getvalue(), "file", False)


def test_the_audit_fails_when_sigma_is_calibrated_on_the_training_cells(small_screen, monkeypatch):
    calibrate = alloy_fits.fit_sigma
    monkeypatch.setattr(alloy_fits, "fit_sigma", lambda fit, _: calibrate(fit, fit.creator.inputs.labels))
    uuid = small_screen("Ag,Au,Pd", overrides={"ladder": {"candidates": 0}})["provenance"]["workflow_uuid"]
    monkeypatch.undo()
    assert [name for name, faults in audit_workflow(uuid).faults.items() if faults] == [
        "no fit descends from the cells that judge it"
    ]


def test_a_rank_deficient_design_stops_before_its_labels(small_screen):
    with pytest.raises(InputError, match="rank-deficient: 10 cells"):
        small_screen("Ag,Au,Pd", overrides={"design": {"labels": 10}, "system": {"cutoffs": None}})
    with pytest.raises(InputError, match="rank-deficient: its 150 cells reach rank"):
        small_screen("Ag,Au,Pd", overrides={"design": {"labels": 150}, "system": {"cutoffs": [6.6, 3.2]}})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--elements", "Mo"], "at least two elements"),
        (["--elements", "Mo,Nb,Ta,W,V,Ti,Zr,Hf,Cr,Fe,Ni,Co,Mn"], "past the limit of 12"),
        (["--elements", "Mo,Fr"], "--no-dft-reference"),
        (["--protocol", "fast"], "unknown protocol"),
        (["--temperature", "-5"], "kelvin"),
        (["--bound", "Fe=0:0.1"], "not in this system"),
        (["--bound", "Mo=0.6:1", "--bound", "W=0.6:"], "no composition meets"),
    ],
)
def test_bad_screens_get_one_message(refuses, arguments, cause, tmp_path):
    refuses(cause, "screen", "--out", tmp_path, *arguments)


def test_bad_scores_get_one_message(screen, refuses):
    refuses("holds Fe", "score", screen[2], "AgFe")
    refuses("negative fraction", "score", screen[2], "Ag1.1Au-0.1")
    refuses("is not a run of lupine.screen", "score", screen[0]["provenance"]["nodes"]["hull"], "AgAu")
    refuses("no single node", "score", "99999999", "AgAu")
