"""Elastic campaigns and calibrations on the real engine."""

import csv
import itertools
import json
import shutil

import ase.io
import jsonschema
import numpy as np
import pytest
from aiida import orm
from ase.build import bulk
from ase.constraints import FixAtoms
from registry_entry import ROOT

from aiida_lupine import launch
from aiida_lupine.errors import InputError
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.readers.reference import read_reference
from aiida_lupine.records.files import json_schema
from aiida_lupine.workchains import calibration as calibration_chain
from aiida_lupine.workchains.elastic import ElasticWorkChain

# K and G (GPa) at room temperature. Al is left out, so that the calibration has an element that it has never seen.
MEASURED = {"Ni": (180, 76), "Cu": (140, 48), "Pd": (180, 44), "Ag": (100, 30), "Pt": (230, 61), "Au": (180, 27)}
CU_C44 = 89.9  # GPa, by EMT


def write_reference(folder, crystals):
    """A table that names files, with decimal commas, from {name: (atoms, K, G)}."""
    rows = ["File;K_VRH (GPa);G_VRH (GPa)"]
    for name, (atoms, *moduli) in crystals.items():
        ase.io.write(folder / f"{name}.cif", atoms)
        rows.append(";".join([f"{name}.cif", *(f"{modulus:.2f}".replace(".", ",") for modulus in moduli)]))
    (folder / "reference.csv").write_text("\n".join(rows))
    return folder / "reference.csv"


def ordered(*symbols):
    """The four sites of an fcc cube."""
    atoms = bulk("Cu", a=np.mean([bulk(symbol, cubic=True).cell[0, 0] for symbol in symbols]), cubic=True)
    atoms.symbols = symbols
    return atoms


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """36 crystals of six metals. Their moduli are the mean of their elements', with 3% of noise."""
    random, crystals = np.random.default_rng(0), {}
    for first, second in itertools.product(MEASURED, repeat=2):
        symbols = [first, first, first, second]
        moduli = np.mean([MEASURED[symbol] for symbol in symbols], axis=0) * random.normal(1, 0.03, 2)
        crystals[f"{first}3{second}"] = (ordered(*symbols), *moduli)
    return write_reference(tmp_path_factory.mktemp("reference"), crystals)


@pytest.fixture(scope="module")
def calibration(cli, checkpoint, reference, tmp_path_factory):
    out = tmp_path_factory.mktemp("calibration")
    cli("calibrate", "--out", out, "--model", checkpoint, "--reference", reference)
    return json.loads((out / "calibration.json").read_text()), out / "calibration.json"


@pytest.fixture
def files(tmp_path):
    def write(**crystals):
        for name, atoms in crystals.items():
            ase.io.write(tmp_path / f"{name}.extxyz", atoms)
        return [tmp_path / f"{name}.extxyz" for name in crystals]

    return write


def test_the_shipped_reference_is_de_jongs(shared):
    ours, theirs = read_reference(), read_reference(shared / "data" / "dejong2015_1000.json.gz")
    assert len(ours) == 1000
    assert ours == theirs


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"species": ["Cu"], "lattice": [[3, 0, 0]], "frac_coords": [[0, 0, 0]]}]', "crystal 1: it needs three rows"),
        ('{"a": 1}', "must be a list of crystals"),
        ("file,k_vrh,g_vrh\nabsent.cif,1,2", "line 2: cannot read"),
        ("file,k_vrh,g_vrh\nCu.extxyz,1.4e11,5e10", "no stable crystal has in GPa"),
        ("file,k_vrh\nCu.extxyz,140", "no header row"),
    ],
)
def test_a_broken_reference_names_the_cause(content, cause, files, tmp_path):
    files(Cu=bulk("Cu"))
    (tmp_path / "reference").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_reference(tmp_path / "reference")


def test_a_campaign_with_failures_prints_the_rest(cli, emt, files, tmp_path):
    fixed = ordered("Cu", "Cu", "Cu", "Cu")
    fixed.set_constraint(FixAtoms([0, 1]))
    (tmp_path / "broken.cif").write_text("data_x\nloop_\n")
    hostile = """=1+1 "a" 'b' $(touch x) <script>"""
    paths = files(**{hostile: ordered("Cu", "Cu", "Cu", "Cu"), "fixed": fixed, "sparse": bulk("Cu", "sc", 6.2)})
    done = cli(
        "elastic", *paths, tmp_path / "broken.cif", "--model", emt, "--json", "--out", tmp_path / "out", status=1
    )
    free, constrained, sparse, broken = entries = json.loads(done.stdout)
    assert [entry["status"] for entry in entries] == ["ok", "ok", "failed", "failed"]
    assert free["elastic_tensor"] == constrained["elastic_tensor"]
    assert "constraints were ignored" in constrained["notes"][0]
    assert "constraints were ignored" in done.stderr
    assert "no neighbour" in sparse["reason"]
    assert "broken.cif" in broken["reason"]
    assert orm.load_node(free["uuid"])["k_vrh"] == free["k_vrh"]
    jsonschema.validate(json.loads((tmp_path / "out" / "elastic_results.json").read_text()), json_schema("elastic"))
    row = next(csv.DictReader((tmp_path / "out" / "elastic_results.csv").open()))
    assert (row["source"], float(row["ieee_c44"])) == (str(paths[0]), pytest.approx(CU_C44, abs=1))
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text()
    cli("audit", tmp_path / "out" / "elastic_results.json")


def test_one_crystal_is_printed_in_its_standard_frame(cli, files, emt):
    turned = bulk("Cu")
    turned.rotate(20, (1, 2, 3), rotate_cell=True)
    *_, last_row = cli("elastic", *files(Cu=turned), "--model", emt).stdout.splitlines()
    assert list(map(float, last_row.split())) == pytest.approx([0, 0, 0, 0, 0, CU_C44], abs=1)


def test_nodes_and_groups(cli, emt):
    first, second = (orm.StructureData(ase=bulk(name)).store() for name in ("Cu", "Al"))
    orm.Group("my crystals").store().add_nodes([first])
    output = cli("elastic", "--group", "my crystals", "--node", second.pk, "--model", emt, "--clamped", "--json").stdout
    assert [(entry["source"], entry["formula"]) for entry in json.loads(output)] == [
        (first.uuid, "Cu"),
        (second.uuid, "Al"),
    ]


def test_a_calibration_is_valid_audited_and_helps(calibration, cli):
    result, path = calibration
    jsonschema.validate(result, json_schema("calibration"))
    assert result["validation"]["mae_reduction"] > 0.1
    assert all(0.75 <= each["coverage90"] <= 1 for each in result["validation"]["accuracy"].values())
    assert len(result["calibration"]["features"][0]) > 1
    assert "metals and intermetallics" in (path.parent / "report.html").read_text()
    cli("audit", path)


def test_a_calibration_applies_by_id_and_by_file(calibration, cli, files):
    result, path = calibration
    paths = files(AgAu=ordered("Ag", "Ag", "Au", "Au"), Al=bulk("Al"), Cu=bulk("Cu", "sc", 2.4))
    by_id, by_file = (
        json.loads(cli("elastic", *paths, "--calibration", c, "--json").stdout)
        for c in (result["provenance"]["workflow_uuid"], path)
    )
    assert by_id == by_file
    usual, foreign, unstable = by_id
    low, high = usual["calibrated"]["k_interval90"]
    assert low < 140 < high  # The mean of Ag and Au.
    assert (foreign["uncertain"], unstable["calibrated"]) == (True, None)
    assert foreign["leverage"] > 2 * usual["leverage"]
    assert "calibrated K" in cli("elastic", *paths, "--calibration", path).stdout


def test_a_calibration_is_refused_for_other_weights_and_protocols(
    calibration, refuses, files, generate_checkpoint, tmp_path
):
    (crystal,), path = files(Cu=bulk("Cu")), calibration[1]
    other = generate_checkpoint("TensorNet", units=16)
    refuses("is for the weights of", "elastic", crystal, "--calibration", path, "--model", other)
    refuses("another protocol: relax_ions", "elastic", crystal, "--calibration", path, "--clamped")
    damaged = json.loads(path.read_text())
    damaged["calibration"]["features"].pop()
    (tmp_path / "damaged.json").write_text(json.dumps(damaged))
    refuses("is damaged", "elastic", crystal, "--calibration", tmp_path / "damaged.json")
    refuses("5 to 20000 crystals, not 4", "calibrate", "--out", tmp_path, "--limit", 4)
    refuses("cannot read", "elastic", tmp_path / "absent.cif")


def test_the_same_weights_under_another_name_keep_their_calibration(calibration, copy_checkpoint):
    alias = copy_checkpoint("alias")
    builder = ElasticWorkChain.get_builder_from_protocol(model=alias, structures=bulk("Cu"), calibration=calibration[1])
    assert workflow_results(launch.run(builder))["structures"][0]["calibrated"]


def test_the_audit_fails_on_a_leaky_fold(calibration, checkpoint, reference, monkeypatch):
    builder = calibration_chain.CalibrationWorkChain.get_builder_from_protocol(model=checkpoint, reference=reference)
    fit = calibration_chain.fit_calibration
    leak = {"fold_0": builder.folds["fold_0"]}
    monkeypatch.setattr(calibration_chain, "fit_calibration", lambda *given, **folds: fit(*given, **folds | leak))
    faults = {name: len(found) for name, found in audit_workflow(launch.run(builder)).faults.items() if found}
    assert faults == {"no fit descends from the fold that it is scored on": 1}


def test_the_elastic_example_script(profile, shell, emt, files, tmp_path):
    output = shell("verdi", "run", ROOT / "workchains" / "elastic.py", tmp_path, emt, *files(Cu=bulk("Cu"))).stdout
    assert "K 134." in output


def test_the_calibration_example_script(profile, shell, tensornet, tmp_path):
    assert "coverage90" in shell("verdi", "run", ROOT / "workchains" / "calibration.py", tmp_path, tensornet, 30).stdout


def test_real_weights_calibrate_towards_dft(cli, tensornet, files, tmp_path):
    small = [each for each in read_reference() if len(each.atoms) <= 4][:60]
    reference = write_reference(tmp_path, {each.name: (each.atoms, each.k_vrh, each.g_vrh) for each in small})
    cli("calibrate", "--out", tmp_path, "--model", tensornet, "--reference", reference)
    validation = json.loads((tmp_path / "calibration.json").read_text())["validation"]
    assert validation["mae_reduction"] > 0.1
    assert all(0.8 <= each["coverage90"] <= 1 for each in validation["accuracy"].values())

    paths = files(
        AlNi=bulk("NiAl", "cesiumchloride", 2.88),
        CeO=bulk("CeO", "rocksalt", 5.0),
        Mo=bulk("Mo", "fcc", 4.0),
        Si=bulk("Si"),
    )
    output = cli("elastic", *paths, "--calibration", tmp_path / "calibration.json", "--json").stdout
    usual, foreign, unstable, silicon = json.loads(output)
    low, high = usual["calibrated"]["k_interval90"]
    assert low < 160 < high  # NiAl by DFT
    assert (foreign["uncertain"], unstable["calibrated"]) == (True, None)
    assert foreign["leverage"] > 2 * usual["leverage"]
    assert silicon["elastic_tensor_ieee"][3][3] == pytest.approx(51.6, abs=1)


LATER = {
    "records/cases.py": (
        "    lowest_eigenvalue: float\n",
        "    lowest_eigenvalue: float\n    k_gap: float | None = None\n",
    ),
    "elasticity/moduli.py": ("        k_vrh=k,\n", "        k_vrh=k,\n        k_gap=k_voigt - k_reuss,\n"),
    "records/tasks.py": ("    moduli_unchanged_since:", "    revision = 99\n    moduli_unchanged_since:"),
    "calcfunctions/crystals.py": ("@calcfunction(revision=", "@calcfunction(revision=9"),
}


def test_a_new_field_and_new_revisions_break_nothing_stored(cli, shell, calibration, tmp_path):
    ase.io.write(tmp_path / "Cu.cif", bulk("Cu", a=3.61234))
    command = ["elastic", tmp_path / "Cu.cif", "--calibration", calibration[1], "--json"]
    (then,) = json.loads(cli(*command, "--out", tmp_path / "then").stdout)

    package = shutil.copytree(ROOT / "aiida_lupine", tmp_path / "later" / "aiida_lupine")
    for name, (old, new) in LATER.items():
        source = (package / name).read_text()
        assert old in source
        (package / name).write_text(source.replace(old, new))

    def later(*arguments):
        return shell("python", "-m", "aiida_lupine", *arguments, cwd=package.parent, PYTHONPATH=package.parent).stdout

    old_file = tmp_path / "then" / "elastic_results.json"
    assert "summarise_crystals x1 was made by an earlier revision" in later("audit", old_file)
    later("verify", old_file)
    later("audit", calibration[1])
    (now,) = json.loads(later(*command))
    assert now["uuid"] != then["uuid"]
    assert (now["k_gap"], "k_gap" in then) == (pytest.approx(0, abs=1e-6), False)
    assert now["calibrated"] == then["calibrated"]


def triple_k(calibration):
    for row in calibration["reference"]:
        row[0] *= 3


def narrow(calibration):
    calibration["scales"]["by_chemistry"]["metals and intermetallics"][1] /= 2


@pytest.mark.parametrize("edit", [triple_k, narrow])
def test_an_edited_calibration_is_refused(calibration, cli, refuses, files, tmp_path, edit):
    content, path = json.loads(calibration[1].read_text()), tmp_path / "edited.json"
    path.write_text(json.dumps(content))
    cli("verify", path)
    edit(content["calibration"])
    path.write_text(json.dumps(content))
    cli("verify", path, status=1)
    cli("audit", path, status=1)
    refuses("was edited", "elastic", *files(Cu=bulk("Cu")), "--calibration", path)


def test_a_model_with_no_checksum_gets_no_calibration(calibration, refuses, files, reference, tmp_path):
    grace = ["--model", "GRACE-OMat24-2L-small"]
    refuses("no checksum", "elastic", *files(Cu=bulk("Cu")), "--calibration", calibration[1], *grace)
    refuses("no checksum", "calibrate", "--out", tmp_path, "--reference", reference, *grace)


def test_a_calibration_finds_its_weights_in_the_profile(calibration, cli, files, monkeypatch):
    monkeypatch.setenv("AIIDA_LUPINE_MODEL_PATH", "")
    (entry,) = json.loads(cli("elastic", *files(Pd=bulk("Pd")), "--calibration", calibration[1], "--json").stdout)
    assert entry["calibrated"]["k_vrh"] > 0


def test_elastic_takes_the_newest_calibration_of_its_weights(calibration, cli, checkpoint, reference, files, tmp_path):
    cli("calibrate", "--out", tmp_path / "newer", "--model", checkpoint, "--reference", reference, "--limit", 30)
    newer = json.loads((tmp_path / "newer" / "calibration.json").read_text())["provenance"]["workflow_uuid"]
    command = ["elastic", *files(Pd=bulk("Pd")), "--model", checkpoint]
    assert f"that of workflow {newer}, fitted to 30 crystals" in cli(*command).stdout
    for options in (["--calibration", "none"], ["--clamped"]):
        assert "no error bars" in cli(*command, *options).stdout


def test_the_default_model_has_error_bars_with_no_set_up(cli, shared, files, monkeypatch, tmp_path):
    monkeypatch.setenv("AIIDA_LUPINE_MODEL_PATH", str(shared / "models"))
    printed = cli("elastic", *files(NiAl=bulk("NiAl", "cesiumchloride", 2.88)), "--out", tmp_path / "out").stdout
    assert "the package's calibration of nequix-oam-1" in printed
    (entry,) = json.loads((tmp_path / "out" / "elastic_results.json").read_text())["structures"]
    found = entry["calibrated"]
    assert found["k_interval90"][0] < 160 < found["k_interval90"][1] < 190
    assert found["poisson_interval90"][0] < 0.31 < found["poisson_interval90"][1]
    cli("audit", tmp_path / "out" / "elastic_results.json")
