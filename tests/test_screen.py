"""The screen on the real engine, on small systems. benchmarks/screen.py checks the default one."""

import csv
import io
import json

import ase.build
import ase.io
import jsonschema
import numpy as np
import pytest
from aiida import orm
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from ase.formula import Formula
from registry_entry import ROOT

from aiida_lupine import launch
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.calcfunctions import alloy_fits
from aiida_lupine.errors import InputError
from aiida_lupine.queries.screen import load_surrogate
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.readers.labels import parse_labels
from aiida_lupine.reports.schemas import json_schema
from aiida_lupine.workchains.screen import ScreenWorkChain

FILE = "alloy_screen_results.json"
SMALL = {"design": {"checks": 10}, "generator": {"count": 20}, "ladder": {"candidates": 1}}


@pytest.fixture(scope="module")
def screen(cli, tensornet, tmp_path_factory):
    out = tmp_path_factory.mktemp("screen")
    cli("screen", "--out", out, "--model", tensornet, "--elements", "mo,Ta,Zr", "--protocol", "quick")
    result = json.loads((out / FILE).read_text())
    return result, out, result["provenance"]["workflow_uuid"]


@pytest.fixture
def small_screen(profile, tensornet):
    def run(elements=None, protocol="quick", overrides=None, **arguments):
        sections = {name: SMALL.get(name, {}) | (overrides or {}).get(name, {}) for name in (*SMALL, "system")}
        builder = ScreenWorkChain.get_builder_from_protocol(
            model=tensornet, elements=elements, protocol=protocol, overrides=sections, **arguments
        )
        return workflow_results(launch.run(builder))

    return run


@pytest.fixture
def dft_cells(shared, tmp_path):
    """Mo-Ta cells of the SNAP data set: the unrelaxed ones at these lattice constants, or else the relaxed ones."""
    rows = [r for r in csv.DictReader((shared / "data" / "snap_nbmotaw_binary_dft.csv").open()) if r["pair"] == "MoTa"]
    sites = np.array([s for s in np.ndindex(4, 4, 4) if s[0] % 2 == s[1] % 2 == s[2] % 2]) / 4

    def write(*edges):
        cells = []
        for row in rows:
            if (
                (row["state"] == "unrelax" and round(float(row["a_bcc"]), 1) in edges)
                if edges
                else row["state"] == "relax"
            ):
                cell = Atoms(
                    list(Formula(row["occupation"])),
                    scaled_positions=sites,
                    cell=[2 * float(row["a_bcc"])] * 3,
                    pbc=True,
                )
                cell.calc = SinglePointCalculator(cell, energy=float(row["energy_eV"]))
                cells.append(cell)
        ase.io.write(tmp_path / "dft.extxyz", cells)
        return tmp_path / "dft.extxyz"

    return write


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
    listed = csv.DictReader(io.StringIO(cli("results", "--alloys", "--element", "Mo", "--csv").stdout))
    assert result["candidates"][0]["formula"] in {row["formula"] for row in listed}


def test_pure_elements_screen_at_their_gap_and_none_survives(screen):
    drives = {row["formula"]: row["drive"] for row in screen[0]["corners"]}
    assert (drives["Mo"], drives["Ta"]) == pytest.approx((0, 0), abs=0.1)
    assert drives["Zr"] == pytest.approx(38, abs=1)
    assert not any(row["survives"] for row in screen[0]["corners"])


def test_the_terms_add_up_and_the_ranking_is_conservative(screen):
    rows = screen[0]["candidates"]
    for row in rows:
        terms = row["terms"]
        assert row["drive"] == pytest.approx(
            terms["expansion"] - terms["relaxation"] - terms["entropy"] - terms["hull"]
        )
        assert row["sigma"] == pytest.approx(np.hypot(terms["sigma_expansion"], terms["sigma_relaxation"]))
        assert row["survives"] == (row["drive"] + row["sigma"] < 0)
    assert [row["conservative"] for row in rows] == sorted(row["conservative"] for row in rows)
    assert any(phase["name"].startswith("ZrMo2_C") for phase in screen[0]["hull_phases"])


def test_the_screen_predicts_the_next_rung(screen):
    assert screen[0]["checks"]["rmse"] < 10
    relaxed = [row for row in screen[0]["candidates"] if "relaxed_drive" in row]
    assert [row["rank"] for row in relaxed] == [1, 2, 3]
    assert all(abs(row["relaxed_drive"] - row["drive"]) < 3 * row["sigma"] for row in relaxed)


def test_score_and_verify(screen, cli, count_jobs, tmp_path):
    uuid, before = screen[2], count_jobs()
    first, second = json.loads(cli("score", uuid, "Mo0.62Ta0.38", "Mo62 Ta38", "--json").stdout)
    assert first == second
    assert first["drive"] == pytest.approx(load_surrogate(uuid).score([0.62, 0.38, 0])["drive"][0])
    assert "Mo_bcc" in cli("score", uuid, "MoTa", "--terms").stdout
    assert count_jobs() == before
    alloy, pure, soft = json.loads(
        cli("score", uuid, "MoTa", "Mo", "Zr0.9Ta0.1", "--verify", "--json", "--out", tmp_path).stdout
    )
    assert alloy["mixing_enthalpy"] == pytest.approx(alloy["relaxed_drive"]) == pytest.approx(alloy["drive"], abs=10)
    assert pure["relaxed_drive"] == pytest.approx(0, abs=0.1)
    assert soft["relaxed_drive"] > 0
    jsonschema.validate(json.loads((tmp_path / "alloy_ladder_results.json").read_text()), json_schema("ladder"))
    cli("audit", tmp_path / "alloy_ladder_results.json")


def test_the_example_scripts_start_no_job(screen, shell, count_jobs, tensornet, tmp_path):
    before = count_jobs()
    shell("verdi", "run", ROOT / "workchains" / "screen.py", tmp_path, tensornet, "Mo,Ta,Zr", "quick")
    assert json.loads((tmp_path / FILE).read_text())["checks"] == screen[0]["checks"]
    output = shell("verdi", "run", ROOT / "calcfunctions" / "rescore_screen.py", screen[2], 1000).stdout
    hot, cold = orm.load_node(output.split()[0])["rows"][0], screen[0]["candidates"][0]
    entropy = -sum(x * np.log(x) for x in cold["composition"].values())
    assert hot["drive"] == pytest.approx(cold["drive"] - 86.173 * entropy, abs=0.01)
    assert count_jobs() == before


def test_the_notes_false_positive_and_its_rejection(small_screen):
    result = small_screen(None, "note", {"design": {"relaxations": 30}})
    corners = result["corners"]
    assert all(row["error"] == pytest.approx(row["expansion_error"], abs=0.1) for row in corners)
    assert min(row["leverage"] for row in corners) > 5 * result["sigma"]["ordinary_leverage"]
    assert min(row["drive"] for row in corners) < -1
    assert min(row["conservative"] for row in corners) > 0
    assert "rejects them all" in " ".join(result["caveats"])


def test_an_fcc_binary_with_a_users_competitor(small_screen, tmp_path):
    ordered = Atoms(
        "AuCu3", scaled_positions=[[0, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]], cell=[3.8] * 3, pbc=True
    )
    ase.io.write(tmp_path / "L12.cif", ordered)
    result = small_screen("Au,Cu", overrides={"design": {"relaxations": 20}}, competitors=[tmp_path / "L12.cif"])
    assert result["system"]["lattice"] == "fcc"
    assert result["checks"]["rmse"] < 10
    assert "AuCu3_user1" in [phase["name"] for phase in result["hull_phases"]]


def test_dft_labels_with_no_pure_cells(small_screen, dft_cells):
    overrides = {"system": {"cutoffs": [5.0, 4.5]}, "design": {"relaxations": 20}}
    result = small_screen(labels=dft_cells(), relaxed_labels=True, overrides=overrides)
    assert (result["labels"], result["system"]["elements"]) == ("user", ["Mo", "Ta"])
    assert {"user_labels", "extrapolated_corners"} <= set(result["caveat_flags"])
    assert result["candidates"][0]["drive"] == pytest.approx(-120, abs=20)  # A parabola through the DFT energies.
    assert not any(audit_workflow(result["provenance"]["workflow_uuid"]).values())

    # The cells on Ta's lattice hold at most half Mo, so the Mo corner is far outside them, and sigma must say so.
    half = load_surrogate(small_screen(labels=dft_cells(3.3), overrides=overrides)["provenance"]["workflow_uuid"])
    whole = load_surrogate(result["provenance"]["workflow_uuid"])
    assert half.score([0.6, 0.4])["leverage"] > 10 * whole.score([0.6, 0.4])["leverage"]


def test_labels_that_cannot_be_used(refuses, dft_cells, tmp_path):
    refuses("rank-deficient", "screen", "--out", tmp_path, "--labels", dft_cells(3.3))
    refuses("lattice constants from", "screen", "--out", tmp_path, "--labels", dft_cells(3.2, 3.3))
    refuses("the labels hold Mo Ta", "screen", "--out", tmp_path, "--labels", dft_cells(3.3), "--elements", "Mo,W")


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


def test_the_audit_fails_when_sigma_is_calibrated_on_the_training_cells(screen, small_screen, monkeypatch):
    calibrate = alloy_fits.calibrate_sigma
    monkeypatch.setattr(alloy_fits, "calibrate_sigma", lambda fit, _: calibrate(fit, fit.creator.inputs.labels))
    uuid = small_screen("Mo,Ta,Zr", overrides={"design": {"checks": 30}, "ladder": {"candidates": 0}})["provenance"][
        "workflow_uuid"
    ]
    monkeypatch.undo()
    assert [name for name, faults in audit_workflow(uuid).items() if faults] == [
        "no fit descends from the cells that judge it"
    ]


def test_a_rank_deficient_design_stops_before_its_labels(small_screen):
    with pytest.raises(InputError, match="rank-deficient: 10 cells"):
        small_screen("Mo,Ta,Zr", overrides={"design": {"labels": 10}})
    with pytest.raises(InputError, match="rank-deficient: its 150 cells reach rank"):
        small_screen("Mo,Ta,Zr", overrides={"system": {"repeats": 2}})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--elements", "Mo"], "at least two elements"),
        (["--elements", "Mo,Nb,Ta,W,V,Ti,Zr,Hf,Cr,Fe,Ni,Co,Mn"], "past the limit of 12"),
        (["--protocol", "fast"], "unknown protocol"),
        (["--temperature", "-5"], "kelvin"),
        (["--bound", "Fe=0:0.1"], "not in this system"),
        (["--bound", "Mo=0.6:1", "--bound", "W=0.6:"], "no composition meets"),
    ],
)
def test_bad_screens_get_one_message(refuses, arguments, cause, tmp_path):
    refuses(cause, "screen", "--out", tmp_path, *arguments)


def test_bad_scores_get_one_message(screen, refuses):
    refuses("holds Fe", "score", screen[2], "MoFe")
    refuses("negative fraction", "score", screen[2], "Mo1.1Ta-0.1")
    refuses("is not a run of lupine.screen", "score", screen[0]["provenance"]["nodes"]["hull"], "MoTa")
    refuses("no single node", "score", "99999999", "MoTa")
