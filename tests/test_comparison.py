"""`compare` on the real engine, and its statistics on made-up models."""

import csv
import json

import ase.io
import jsonschema
import numpy as np
import pytest
from aiida import orm
from ase.build import bulk
from ase.data import chemical_symbols
from registry_entry import ROOT
from test_calibration import ordered, write_reference

from aiida_lupine.correction.comparison import conclude
from aiida_lupine.correction.likeness import most_alike
from aiida_lupine.readers.reference import read_reference
from aiida_lupine.records.calibration import BulkAndShear
from aiida_lupine.records.comparison import ComparedCrystal, CorrectedModel, JudgedCrystal, ModelResult
from aiida_lupine.records.files import json_schema
from aiida_lupine.reports.verify import verify

MEASURED = {"Ni": (180, 76), "Cu": (140, 48), "Pd": (180, 44), "Ag": (100, 30), "Au": (180, 27)}


def made_up(errors, count=200, fails=0):
    """Each model's relative errors come from its function of two noises. The first fails on `fails` crystals."""
    random, rows = np.random.default_rng(1), []
    for n in range(count):
        truth, noises = random.uniform(50, 250, 2), random.normal(size=(2, 2))
        values = {name: truth * (1 + error(*noises)) for name, error in errors.items()}
        results = {name: ModelResult(status="ok", k_vrh=k, g_vrh=g) for name, (k, g) in values.items()}
        if n < fails:
            results[next(iter(errors))] = ModelResult(status="failed", reason="no")
        reference = BulkAndShear(k_vrh=truth[0], g_vrh=truth[1])
        formula = chemical_symbols[1 + n % 80]
        rows.append(JudgedCrystal(name=str(n), formula=formula, fold=str(n % 5), reference=reference, models=results))
    models = [CorrectedModel(name=name, sha256=None, correction="none", n_training=0) for name in errors]
    crystal = ComparedCrystal(source="mine", formula="Cu", models=rows[-1].models, has_reference=False)
    return conclude(models, rows, [crystal], "given")


GOOD_AND_BAD = {"good": lambda a, b: 0.02 * a, "bad": lambda a, b: 0.08 * b}


def test_a_better_model_wins_and_the_consensus_keeps_up():
    found = made_up(GOOD_AND_BAD)
    assert (found.recommended, found.verdict) == ("good", "clear")
    assert found.consensus.k_mae < 1.03 * found.models[0].k_mae
    assert 0.85 < found.consensus.k_coverage90 < 0.95


def test_equal_models_have_no_winner_and_copies_share_a_weight():
    found = made_up({"one": lambda a, b: 0.05 * a, "copy": lambda a, b: 0.05 * a, "other": lambda a, b: 0.05 * b})
    assert found.verdict == "no clear winner"
    assert found.structures[0].consensus.k_weights["other"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("count", [1, 4])
def test_a_few_crystals_cannot_tell(count):
    assert made_up(GOOD_AND_BAD, count).verdict == "cannot tell"


def test_failures_count_against_a_model():
    found = made_up(GOOD_AND_BAD, fails=80)
    assert (found.recommended, found.n_scored, found.models[0].n_failed) == ("bad", 200, 80)


def test_each_crystal_gets_references_like_it():
    shipped = [each.atoms for each in read_reference()]
    chosen = [set(shipped[n].symbols) for n in most_alike([bulk("TiC", "rocksalt", 4.3), bulk("Al")], shipped, 20)]
    assert sum("C" in each for each in chosen) >= 8
    assert sum("Al" in each for each in chosen) >= 8


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    crystals = {
        first + second: (ordered(first, first, first, second), *np.average([MEASURED[first], moduli], 0, [3, 1]))
        for first in MEASURED
        for second, moduli in MEASURED.items()
        if first <= second
    }
    for symbol in ("Pt", "Fe"):
        ase.io.write(folder / f"{symbol}.cif", bulk(symbol))
    return folder, write_reference(folder, crystals)


@pytest.fixture(scope="module")
def compared(cli, emt, checkpoint, inputs, tmp_path_factory):
    (folder, reference), out = inputs, tmp_path_factory.mktemp("comparison")
    files = [folder / f"{name}.cif" for name in ("Pt", "Fe", "CuCu")]
    options = ("--models", f"{emt},{checkpoint}", "--reference", reference, "--json", "--out", out)
    return json.loads(cli("compare", *files, *options, status=1).stdout), out


def test_a_failed_crystal_leaves_the_rest(cli, compared):
    result, out = compared
    assert result == json.loads((out / "comparison.json").read_text())
    jsonschema.validate(result, json_schema("comparison"))
    platinum, iron, copper = result["structures"]
    low, high = platinum["consensus"]["k_interval90"]
    assert low < platinum["consensus"]["k_vrh"] < high
    assert iron["consensus"] is None
    assert copper["has_reference"]
    assert [each["formula"] for each in result["worth_dft"]] == ["Fe", "Pt"]
    assert all(model["g_mae"] < model["g_mae_raw"] for model in result["models"])
    assert len(list(csv.DictReader((out / "comparison.csv").read_text().splitlines()))) == 6
    assert result["recommendation"] in (out / "report.html").read_text()
    cli("audit", out / "comparison.json")


def test_verify_finds_edits(compared):
    result = compared[0]
    other = next(model["name"] for model in result["models"] if model["name"] != result["recommended"])
    assert verify(result) == []
    assert "recommended" in verify(result | {"recommended": other})[0]
    assert "k_mae" in verify(result | {"models": [each | {"k_mae": 0.5} for each in result["models"]]})[0]


def test_a_stored_calibration_is_refitted_without_the_scored_systems(cli, emt, copy_checkpoint, inputs, tmp_path):
    (folder, reference), model = inputs, copy_checkpoint("calibrated")
    cli("calibrate", "--model", model, "--reference", reference, "--out", tmp_path / "calibration")
    options = ("--models", f"{model},{emt}", "--reference", reference, "--out", tmp_path / "out")
    shown = cli("compare", folder / "Pt.cif", *options).stdout
    result = json.loads((tmp_path / "out" / "comparison.json").read_text())
    assert result["recommendation"] in shown
    assert result["models"][0]["correction"] == "calibration"
    fits = orm.load_node(result["provenance"]["nodes"]["comparison"]).creator.inputs.fits.model_000
    assert fits.fold_0.base.attributes.get("n_crystals") < fits.final.base.attributes.get("n_crystals")
    cli("audit", tmp_path / "out" / "comparison.json")


def test_without_reference_values_shipped_crystals_judge(cli, emt, checkpoint, inputs, tmp_path):
    options = ("--models", f"{emt},{checkpoint}", "--alike", 3, "--json", "--out", tmp_path)
    result = json.loads(cli("compare", inputs[0] / "Pt.cif", *options).stdout)
    assert (result["basis"], result["verdict"], len(result["references"])) == ("alike", "cannot tell", 3)
    assert all("Pt" in each["formula"] for each in result["references"])
    assert verify(result) == []


def test_the_script(shell, profile, emt, checkpoint, inputs, tmp_path):
    script = ROOT / "workchains" / "comparison.py"
    shown = shell("verdi", "run", script, tmp_path, f"{emt},{checkpoint}", inputs[0] / "Pt.cif").stdout
    assert json.loads((tmp_path / "comparison.json").read_text())["recommendation"] in shown


def test_one_model_is_refused(refuses, emt, inputs):
    refuses("two different models", "compare", inputs[0] / "Pt.cif", "--models", f"{emt},{emt}")
