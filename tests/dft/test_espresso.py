"""Real runs of Quantum ESPRESSO. Mechanics are tested on aluminium with coarse meshes, and physics with the default."""

import gzip
import io
import json
import shutil
from pathlib import Path

import ase.io
import numpy as np
import pytest
from aiida import orm
from ase.build import bulk

from aiida_lupine import launch
from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.queries.results import superseded
from aiida_lupine.queries.workflows import audit_workflow, workflow_record
from aiida_lupine.readers.dft_values import SHIPPED_TABLE
from aiida_lupine.workchains.comparison import ComparisonWorkChain
from aiida_lupine.workchains.dft_inputs import DftRequest
from aiida_lupine.workchains.elastic import ElasticWorkChain
from aiida_lupine.workchains.phases import PhasesWorkChain

ELEMENTS = ("Al", "Ca", "cr", "Mg", "ni", "Si", "Ta", "v")  # As their files begin.


@pytest.fixture(scope="module")
def pseudos(espresso, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pseudos")
    for element in ELEMENTS:
        shutil.copy(next(espresso[1].glob(f"{element}[._]*")), folder)
    (folder / "README").write_text("Other files do no harm.")
    return folder


@pytest.fixture(scope="module", autouse=True)
def pw(cli, espresso, pseudos):
    done = cli("setup", "--dft", espresso[0], "--pseudos", pseudos)
    assert "pw.x 7.5" in done.stderr
    return done.stdout.strip()


@pytest.fixture
def write(tmp_path):
    def to_file(atoms):
        path = tmp_path / f"{atoms.get_chemical_formula()}.cif"
        ase.io.write(path, atoms)
        return path

    return to_file


def pw_jobs():
    filters = {"process_type": "aiida.calculations:quantumespresso.pw"}
    return orm.QueryBuilder().append(orm.CalcJobNode, filters=filters).count()


def test_silicon_with_its_ions_relaxed_then_reused_audited_and_archived(cli, shell, write, tmp_path):
    """A plain DFT workflow gives 153, 57 and 74 GPa. With clamped ions C44 is about 100."""
    command = ["elastic", write(bulk("Si", cubic=True)), "--model", "offline", "--out", tmp_path / "out"]
    first = cli(*command, "--json", "--dft")
    assert "about 5 SCF calculations for 1 of 1 crystal, on 2 atoms" in first.stderr.splitlines()[0]
    (crystal,) = json.loads(first.stdout)
    dft, tensor = crystal["dft"], np.array(crystal["dft"]["elastic_tensor"])
    assert [tensor[0, 0], tensor[0, 1], tensor[3, 3]] == pytest.approx([153, 57, 74], abs=2)
    assert (dft["n_scf"] <= 8, dft["n_atoms"], dft["settings"]["smearing"]) == (True, 2, 0)
    low, high = crystal["calibrated"]["k_interval90"]
    assert dft["k_interval_held"] == (low <= dft["k_vrh"] <= high)

    before = pw_jobs()
    assert "DFT's tensor" in cli(*command, "--dft").stdout
    script = Path(__file__).parents[2] / "workchains" / "dft.py"
    assert f"K {dft['k_vrh']:.1f}" in shell("verdi", "run", script, tmp_path / "run", "offline", command[1]).stdout
    assert pw_jobs() == before
    result = tmp_path / "out" / "elastic_results.json"
    assert "every DFT result came from a finished job" in cli("audit", result).stdout
    cli("verify", result)
    assert "Checked by DFT" in (tmp_path / "out" / "report.html").read_text()
    assert "dft_k_vrh" in (tmp_path / "out" / "elastic_results.csv").read_text()

    uuid = json.loads(result.read_text())["provenance"]["workflow_uuid"]
    shell("verdi", "archive", "create", "--nodes", uuid, "--", tmp_path / "dft.aiida")
    elsewhere = {"AIIDA_PATH": tmp_path / "elsewhere"}
    shell("aiida-lupine", "setup", **elsewhere)
    shell("verdi", "archive", "import", tmp_path / "dft.aiida", **elsewhere)
    shell("aiida-lupine", "audit", result, **elsewhere)


def test_dft_tensors_join_calibrations_and_comparisons(cli, write, tmp_path):
    silicon = write(bulk("Si", cubic=True))
    (crystal,) = json.loads(cli("elastic", silicon, "--model", "offline", "--json", "--dft").stdout)
    expected = pytest.approx({key: crystal["dft"][key] for key in ("k_vrh", "g_vrh")})
    assert crystal["dft"]["n_scf"] == int(cli("results", "--dft", "--element", "si", "--csv").stdout.split(",")[-2])
    done = cli("calibrate", "--model", "offline", "--limit", 6, "--out", tmp_path)
    assert "DFT tensors of 1 crystal join" in done.stderr
    rows = json.loads((tmp_path / "calibration.json").read_text())["validation"]["rows"]
    assert [row["reference"] for row in rows if row["formula"] == "Si8"] == [expected]
    cli("audit", tmp_path / "calibration.json")
    builder = ComparisonWorkChain.get_builder_from_protocol(models="offline,EMT", structures=silicon, alike=10)
    references = [each for fold in builder.folds.values() for each in fold["crystals"].values()]
    (learnt,) = (each for each in references if not each["name"].startswith("mp-"))
    assert orm.load_node(learnt["name"])["k_vrh"] == learnt["k_vrh"] == pytest.approx(crystal["dft"]["k_vrh"])


def test_nickel_is_found_ferromagnetic_and_other_crystals_fail_alone(cli, write, emt):
    large = bulk("Al").repeat(3)
    large.symbols[0] = "Ni"
    files = map(write, (bulk("Ni"), bulk("Cu"), large))
    done = cli("elastic", *files, "--model", emt, "--dft-protocol", "quick", "--json", "--dft", status=1)
    nickel, copper, doped = json.loads(done.stdout)
    assert nickel["dft"]["magnetic_state"] == "ferromagnetic"
    assert nickel["dft"]["moment"] == pytest.approx(0.63, abs=0.1)
    assert nickel["dft"]["k_vrh"] == pytest.approx(197, rel=0.1)
    assert "has no Cu" in copper["dft"]["reason"]
    assert "27 atoms" in doped["dft"]["reason"]
    assert min(copper["k_vrh"], doped["k_vrh"]) > 20
    assert "the DFT of 2 of 3 structures" in done.stderr.splitlines()[-1]


def test_chromium_is_found_antiferromagnetic(cli, write, tmp_path):
    """Without its spins, which need two atoms, its bulk modulus is 260 GPa. It is measured at 190."""
    options = ["--model", "offline", "--dft-protocol", "quick", "--out", tmp_path / "out", "--json", "--dft"]
    (crystal,) = json.loads(cli("elastic", write(bulk("Cr")), *options).stdout)
    dft = crystal["dft"]
    assert (dft["magnetic_state"], dft["n_atoms"], dft["settings"]["spins"]) == ("antiferromagnetic", 2, [1, -1])
    assert dft["k_vrh"] == pytest.approx(190, abs=40)
    cli("audit", tmp_path / "out" / "elastic_results.json")


def test_what_dft_cannot_take_is_refused_before_any_job(refuses, write, emt, espresso, tmp_path):
    large = bulk("Al").repeat(3)
    large.symbols[0] = "Ni"
    refuses("name a computer with --dft-code", "elastic", write(large), "--model", emt, "--dft")
    refuses("has no Cu", "elastic", write(bulk("Cu")), "--model", emt, "--dft")
    refuses("has no Cu", "phases", "CuNi", "--model", emt, "--dft")
    refuses("this machine has", "elastic", write(bulk("Al")), "--model", emt, "--dft-cores", 4000, "--dft")
    refuses("no program", "setup", "--dft", tmp_path / "pw.x", "--pseudos", espresso[1])
    refuses("holds no .upf files; give", "setup", "--dft", espresso[0], "--pseudos", espresso[1].parent)
    refuses("is neither a folder", "setup", "--dft", espresso[0], "--pseudos", "nothing")
    (tmp_path / "Al.upf").write_text(next(espresso[1].glob("Al.*")).read_text() + "\n")
    refuses("no cutoffs are known", "setup", "--dft", espresso[0], "--pseudos", tmp_path)


def test_setup_names_a_program_that_cannot_run_and_a_family_of_another_functional(cli, pw, espresso, tmp_path):
    broken = tmp_path / "pw.x"
    broken.write_text("#!/bin/sh\necho 'libmpi.so: cannot open' >&2; exit 127\n")
    broken.chmod(0o755)
    (tmp_path / "Al.upf").write_text(next(espresso[1].glob("Al.*")).read_text().replace("PBX  PBC", "PSX  PSC"))
    (tmp_path / "cutoffs.json").write_text(json.dumps({"Al": {"cutoff_wfc": 20, "cutoff_rho": 160}}))
    options = ["--pseudos", tmp_path, "--label", "other"]
    assert "libmpi.so: cannot open" in cli("setup", "--dft", broken, *options, status=1).stderr
    assert "is for PBESOL" in cli("setup", "--dft", espresso[0], *options, status=1).stderr
    builder = ElasticWorkChain.get_builder_from_protocol(model="EMT", structures=bulk("Al"), dft="all")
    assert builder.dft.code.full_label == pw


@pytest.fixture
def wrapped(pw, espresso, tmp_path):
    """A pw.x that runs these shell lines first."""

    def register(lines):
        script, tested = tmp_path / "pw.x", orm.load_code(pw)
        script.write_text(f'#!/bin/bash\n{lines}\nexec "{espresso[0]}" "$@"\n')
        script.chmod(0o755)
        code = orm.InstalledCode(tested.computer, str(script), label="wrapped").store()
        code.base.extras.set("lupine_pseudo_family", tested.base.extras.get("lupine_pseudo_family"))
        made.append(code)
        return code

    made = []
    yield register
    for code in made:
        code.base.extras.delete("lupine_pseudo_family")


def coarse(structures, model, code=None, **overrides):
    request = DftRequest(code=code, protocol="quick", overrides=overrides)
    return launch.run(ElasticWorkChain.get_builder_from_protocol(model=model, structures=structures, dft=request))


def test_a_killed_calculation_restarts_and_one_that_is_always_killed_fails_alone(wrapped, emt, espresso, tmp_path):
    kill = f'exec timeout -s KILL 0.7 "{espresso[0]}" "$@"'
    code = wrapped(f"if grep -q '^Ni' aiida.in || mkdir {tmp_path}/once; then {kill}; fi")
    node = coarse([bulk("Al"), bulk("Ni")], emt, code, parameters={"CONTROL": {}})  # So that nothing is reused.
    aluminium, nickel = workflow_record(node).computed
    jobs = [each for each in node.called_descendants if each.process_label == "PwCalculation"]
    assert (len(jobs), aluminium.dft.k_vrh) == (aluminium.dft.n_scf + 1 + 2, pytest.approx(78, abs=6))
    assert "pw.x failed in 2 tries" in nickel.dft.reason
    assert node.exit_status == 401
    assert not any(audit_workflow(node).faults.values())


def test_a_calculation_that_does_not_converge_is_retried_and_gives_no_number(emt):
    parameters = {"ELECTRONS": {"electron_maxstep": 1, "conv_thr": 1e-30}}
    (crystal,) = workflow_record(coarse(bulk("Al"), emt, parameters=parameters)).computed
    assert "failed in 5 tries" in crystal.dft.reason
    assert "self-consistency" in crystal.dft.reason
    assert crystal.k_vrh > 20


def test_only_uncertain_crystals_get_dft(cli, write):
    before = pw_jobs()
    done = cli("elastic", write(bulk("Si")), "--model", "offline", "--json", "--dft", "uncertain")
    assert "dft" not in json.loads(done.stdout)[0]
    uncalibrated = cli("elastic", write(bulk("Al")), "--model", "EMT", "--dft-protocol=quick", "--dft=uncertain")
    assert "By DFT" in uncalibrated.stdout
    assert pw_jobs() <= before + 8


def test_dft_finds_the_laves_phase_that_the_model_misses_and_later_runs_know_it(tensornet):
    table = json.loads(gzip.decompress(SHIPPED_TABLE.read_bytes()))
    table["compounds"] = [each for each in table["compounds"] if set(each["formula"]) != {"Ta", "V"}]
    for pairs in table["equiatomic_mixing"].values():
        del pairs["Ta-V"]

    def judged(**dft):
        builder = PhasesWorkChain.get_builder_from_protocol(model=tensornet, compositions="Ta0.33V0.67", **dft)
        builder.dft_table = orm.SinglefileData(io.BytesIO(gzip.compress(json.dumps(table).encode())))
        return launch.run(builder)

    earlier = judged()
    node = judged(dft=DftRequest(overrides={"budget": 2, "metal_spacing": 0.2}))
    result = workflow_record(node)
    (laves,) = (row for row in result.dft if row.prototype == "C15")
    assert (laves.estimate > 0, laves.energy, laves.interval_held) == (True, pytest.approx(-103, abs=15), False)
    (alloy,) = result.alloys
    assert alloy.before_dft.single_phase_from is not None
    assert (alloy.single_phase_from, max(alloy.decomposes_to, key=alloy.decomposes_to.get)) == (None, "TaV2 (C15)")
    assert (alloy.before_dft.single_phase, alloy.single_phase) == (None, False)
    assert not any(audit_workflow(node).faults.values())
    assert workflow_record(judged()).alloys[0].drive_dft == pytest.approx(alloy.drive_dft)
    assert {row["uuid"] for row in superseded()} == {earlier.uuid}


@pytest.fixture(scope="module")
def screen(cli, tensornet, tmp_path_factory):
    """The DFT reference has no Ca."""
    out = tmp_path_factory.mktemp("screen")
    cli("screen", "--elements", "Ca,Mg", "--lattice", "fcc", "--model", tensornet, "--protocol", "quick", "--out", out)
    return out / "alloy_screen_results.json"


def test_a_screen_is_scored_with_dft(cli, screen, tmp_path):
    command = ["score", screen, "Ca0.5Mg0.5", "--json"]
    (plain,) = json.loads(cli(*command).stdout)
    options = ["--dft-budget", 1, "--dft-protocol", "quick", "--out", tmp_path / "dft", "--dft"]
    (checked,) = json.loads(cli(*command, *options).stdout)
    computed = json.loads((tmp_path / "dft" / "phases.json").read_text())
    assert all(row["n_scf"] for row in computed["dft"])
    assert checked["drive"] == plain["drive"]
    assert checked["drive_dft"] == pytest.approx(computed["alloys"][0]["drive_dft"])
    assert checked["drive_dft"] != plain["drive_dft"]
    cli("verify", tmp_path / "dft" / "phases.json")


def test_an_elements_dft_constants_correct_its_alloys(cli, screen, tensornet):
    """No shipped value is for fcc Mg."""
    request = DftRequest(overrides={"metal_spacing": 0.2})
    builder = ElasticWorkChain.get_builder_from_protocol(
        model=tensornet, structures=bulk("Mg", "fcc", 4.5), dft=request
    )
    (magnesium,) = workflow_record(launch.run(builder)).computed
    (row,) = json.loads(cli("score", screen, "Mg", "--elastic", "--json").stdout)
    expected = cubic_constants(np.array(magnesium.dft.elastic_tensor_ieee))
    assert row["corrected_constants"] == pytest.approx(expected, abs=0.5)
    assert cubic_constants(np.array(row["elastic_tensor"])) != pytest.approx(expected, abs=0.5)
