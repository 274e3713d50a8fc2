"""Screens of bcc alloys, on real weights and DFT energies. benchmarks/screen.py checks the default one."""

import csv
import json

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from ase.formula import Formula

from aiida_lupine import launch
from aiida_lupine.queries.screen import load_surrogate
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.workchains.screen import ScreenWorkChain

SMALL = {"design": {"checks": 10}, "generator": {"count": 20}, "ladder": {"candidates": 1}}


@pytest.fixture(scope="module")
def small_screen(profile, tensornet):
    def run(elements=None, protocol="quick", overrides=None, **arguments):
        sections = {name: SMALL.get(name, {}) | (overrides or {}).get(name, {}) for name in (*SMALL, "system")}
        builder = ScreenWorkChain.get_builder_from_protocol(
            model=tensornet, elements=elements, protocol=protocol, overrides=sections, **arguments
        )
        return workflow_results(launch.run(builder))

    return run


@pytest.fixture(scope="module")
def screen(small_screen):
    ladder = {"candidates": 3, "ordered_hull": 1, "elastic": 1, "sweeps": 20}
    return small_screen("Mo,Ta,W,Zr", overrides={"ladder": ladder})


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


def test_a_bcc_screen_knows_its_competitors_and_predicts_its_ladder(screen):
    drives = {row["formula"]: row["drive"] for row in screen["corners"]}
    assert (drives["Mo"], drives["Ta"], drives["W"]) == pytest.approx((0, 0, 0), abs=0.1)
    assert drives["Zr"] == pytest.approx(38, abs=1)
    assert not any(row["survives"] for row in screen["corners"])
    assert any(phase["name"].startswith("ZrMo2_C") for phase in screen["hull_phases"])
    assert screen["checks"]["rmse"] < 10
    relaxed = [row for row in screen["candidates"] if "relaxed_drive" in row]
    assert [row["rank"] for row in relaxed] == [1, 2, 3]
    assert all(abs(row["relaxed_drive"] - row["drive"]) < 3 * row["sigma"] for row in relaxed)
    top = relaxed[0]
    assert (top["rungs"], top["stable"]) == (["relaxation", "ordered_hull", "elastic"], True)
    assert not any(audit_workflow(screen["provenance"]["workflow_uuid"], screen).faults.values())


def test_mota_orders_far_above_mow_and_zr_does_not_mix(screen, cli):
    uuid = screen["provenance"]["workflow_uuid"]
    mota, mow = json.loads(cli("score", uuid, "MoTa", "MoW", "--ordering", "--ordered-hull", "--json").stdout)
    assert (mota["ordering_kind"], mota["relaxation_factor"]) == ("ordering", pytest.approx(0.85, abs=0.15))
    assert mota["ordering_temperature"] > 400 + (mow["ordering_temperature"] or 100)
    assert mota["relaxed_drive"] < 0 < mota["ordered_drive"]
    assert mota["mixing_enthalpy"] == pytest.approx(mota["relaxed_drive"]) == pytest.approx(mota["drive"], abs=10)
    (soft,) = json.loads(cli("score", uuid, "Zr0.9Ta0.1", "--verify", "--json").stdout)
    assert soft["relaxed_drive"] > 0


def test_the_notes_false_positive_and_its_rejection(small_screen):
    result = small_screen(None, "note", {"design": {"relaxations": 30}})
    corners = result["corners"]
    assert all(row["error"] == pytest.approx(row["expansion_error"], abs=0.1) for row in corners)
    assert min(row["leverage"] for row in corners) > 5 * result["sigma"]["ordinary_leverage"]
    assert min(row["drive"] for row in corners) < -1
    assert min(row["conservative"] for row in corners) > 0
    assert "rejects them all" in " ".join(result["caveats"])


def test_dft_labels_with_no_pure_cells(cli, small_screen, dft_cells):
    overrides = {"system": {"cutoffs": [5.0, 4.5]}, "design": {"relaxations": 20}}
    result = small_screen(labels=dft_cells(), relaxed_labels=True, overrides=overrides)
    assert (result["labels"], result["system"]["elements"]) == ("user", ["Mo", "Ta"])
    assert {"user_labels", "extrapolated_corners"} <= set(result["caveat_flags"])
    # A parabola through the DFT energies.
    (middle,) = json.loads(cli("score", result["provenance"]["workflow_uuid"], "MoTa", "--json").stdout)
    assert middle["drive"] == pytest.approx(-120, abs=20)
    assert not any(audit_workflow(result["provenance"]["workflow_uuid"]).faults.values())

    # The cells on Ta's lattice hold at most half Mo, so the Mo corner is far outside them, and sigma must say so.
    half = load_surrogate(small_screen(labels=dft_cells(3.3), overrides=overrides)["provenance"]["workflow_uuid"])
    whole = load_surrogate(result["provenance"]["workflow_uuid"])
    assert half.score([0.6, 0.4])["leverage"] > 10 * whole.score([0.6, 0.4])["leverage"]


def test_labels_that_cannot_be_used(refuses, dft_cells, tmp_path):
    refuses("lattice constants from", "screen", "--out", tmp_path, "--labels", dft_cells(3.2, 3.3))
    refuses("the labels hold Mo Ta", "screen", "--out", tmp_path, "--labels", dft_cells(3.3), "--elements", "Mo,W")
