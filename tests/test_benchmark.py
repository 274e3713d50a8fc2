"""The benchmark on the real engine."""

import csv
import io
import itertools
import json
import re

import jsonschema
import pytest
from aiida import orm
from registry_entry import ROOT

from aiida_lupine import launch
from aiida_lupine.calcfunctions import operators
from aiida_lupine.correction import arms
from aiida_lupine.engine.links import calcfunction
from aiida_lupine.errors import InputError
from aiida_lupine.queries.results import case_query
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.readers.targets import SHIPPED_TARGETS
from aiida_lupine.records.files import json_schema
from aiida_lupine.workchains.benchmark import BenchmarkWorkChain

FILE = "mlip_elastic_benchmark_results.json"
THREE = "Ag,Ni,Pd"


@pytest.fixture(scope="module")
def benchmark(cli, tmp_path_factory):
    def run(*arguments, status=0):
        out = tmp_path_factory.mktemp("benchmark")
        cli("benchmark", "--out", out, *arguments, status=status)
        return json.loads((out / FILE).read_text()), out

    return run


@pytest.fixture(scope="module")
def published(shared):
    return shared / "data" / "published_results.json"


@pytest.fixture(scope="module")
def imported(benchmark, published):
    return benchmark("--predictions", published)[0]


@pytest.fixture(scope="module")
def computed(benchmark, checkpoint, emt):
    return benchmark("--models", f"{checkpoint},{emt}", "--elements", THREE, "--repeatability")


@pytest.fixture(scope="module")
def predictions(benchmark, emt):
    """A result file for all of EMT's metals."""
    return benchmark("--models", emt, "--elements", "Ag,Al,Au,Cu,Ni,Pd,Pt")[1] / FILE


@pytest.fixture(scope="module")
def reimported(benchmark, predictions):
    return benchmark("--predictions", predictions)[0]


def row_of(result, arm, element):
    return next(row for row in result["per_element"] if (row["arm"], row["element"]) == (arm, element))


def test_the_preprints_ten_errors(imported):
    expected = {
        arms.RAW: (14.55, 22.55),
        arms.CORRECTED: (63.40, 54.28),
        arms.SUPERCELL: (14.61, 22.63),
        arms.ENSEMBLE: (11.60, 19.89),
        arms.SCALAR_BULK: (19.17, 14.13),
        arms.SCALAR_BULK_SUPERCELL: (19.17, 14.14),
    }
    for arm, errors in expected.items():
        summary = imported["arms"][arm]
        assert (summary["mae_cij_mean"], summary["mae_cij_mean_r2scan"]) == pytest.approx(errors, abs=0.01)
    assert imported["arms"][arms.SHIFT_ONLY]["mae_cij_mean_r2scan"] == pytest.approx(14.55, abs=0.01)
    assert imported["arms"][arms.RAW]["mae_cij_ci95"] == pytest.approx([10, 20], abs=0.3)
    assert imported["equivalence"]["mae_difference"] == pytest.approx(-0.06, abs=0.01)


def test_the_preprints_table_by_element(imported, shared):
    source = (shared / "sources" / "elastic-benchmark-preprint.txt").read_text()
    table = re.findall(r"^\| ([A-Z][a-z]?) \| ((?:[\d.]+ \| ){5})", source, re.MULTILINE)
    assert len(table) == 16
    for element, cells in table:
        order = (arms.RAW, arms.CORRECTED, arms.SCALAR_BULK, arms.SUPERCELL, arms.ENSEMBLE)
        errors = [row_of(imported, arm, element)["mae"] for arm in order]
        assert errors == pytest.approx([float(cell) for cell in cells.split("|")[:5]], abs=0.01)


def test_every_key_of_the_published_file_is_kept(imported, published):
    theirs = json.loads(published.read_text())
    for content in (imported, theirs):
        jsonschema.validate(content, json_schema("benchmark"))
    assert set(theirs) <= set(imported)
    assert set(theirs["provenance"]) <= set(imported["provenance"])
    assert all(set(summary) <= set(imported["arms"][arm]) for arm, summary in theirs["arms"].items())
    assert all(set(row) <= set(row_of(imported, row["arm"], row["element"])) for row in theirs["per_element"])
    assert {key: imported["cost_ratios"][key] for key in theirs["cost_ratios"]} == pytest.approx(theirs["cost_ratios"])
    assert {key: imported["claims"][key] for key in theirs["claims"]} == theirs["claims"]


def test_the_preprints_caveats(imported):
    flags = set(imported["caveat_flags"])
    assert {"imported_predictions", "pw91_target", "unshifted_targets", "unstable_tensors"} <= flags
    assert "other_models" not in flags
    assert not any(audit_workflow(imported["provenance"]["workflow_uuid"], imported).faults.values())


def test_caveats_come_from_the_run(computed, reimported):
    ours = set(computed[0]["caveat_flags"])
    assert not {"imported_predictions", "pw91_target", "unshifted_targets"} & ours
    assert "other_models" in ours
    assert {"imported_predictions", "pw91_target", "unshifted_targets"} <= set(reimported["caveat_flags"])


def test_a_run_writes_valid_files_that_report_rebuilds(computed, cli, tmp_path):
    result, out = computed
    jsonschema.validate(result, json_schema("benchmark"))
    assert row_of(result, arms.SUPERCELL, "Pd")["n_atoms"] == 108
    assert len(list(out.glob("figure*.png"))) == 4
    page = (out / "report.html").read_text()
    assert page.count('src="data:image/png') == page.count("src=") == 4
    assert all(row["uuid"] in page for row in result["per_element"])
    cli("report", result["provenance"]["workflow_uuid"], "--out", tmp_path)
    assert json.loads((tmp_path / FILE).read_text()) == result


def test_the_ledger_adds_up_the_cases(computed):
    result, _ = computed
    cases = [orm.load_node(row_of(result, arms.RAW, element)["uuid"]) for element in THREE.split(",")]
    assert result["arms"][arms.RAW]["core_hours"] == pytest.approx(
        sum(case["runtime_seconds"] for case in cases) / 3600
    )
    assert result["jobs"]["job_seconds"] > result["jobs"]["startup_seconds"] > 0


def test_three_seeds_start_apart_and_end_together(computed):
    for spread in computed[0]["repeatability"].values():
        assert len(set(spread["mae"])) == 3
        assert spread["mae_std"] < 0.3


def test_stored_cases_are_reused(computed, benchmark, count_jobs, checkpoint, emt):
    jobs, cases = count_jobs(), case_query().count()
    again, _ = benchmark("--models", f"{checkpoint},{emt}", "--elements", THREE)
    assert (count_jobs(), again["arms"]) == (jobs, computed[0]["arms"])
    benchmark("--models", checkpoint, "--elements", f"{THREE},Pt", "--max-jobs", 1)
    assert case_query().count() == cases + 2
    assert count_jobs() == jobs + 1  # The weights are already on the computer.


def test_one_job_per_case_gives_the_same_numbers(predictions, count_jobs, emt):
    packed, before = json.loads(predictions.read_text()), count_jobs()
    overrides = {"task": {"max_steps": 499}}
    builder = BenchmarkWorkChain.get_builder_from_protocol(
        models=emt, elements=THREE, cases_per_job=1, overrides=overrides
    )
    result = workflow_results(launch.run(builder))
    assert count_jobs() == before + 6
    for arm, element in itertools.product((arms.RAW, arms.SUPERCELL), THREE.split(",")):
        assert row_of(result, arm, element)["mae"] == pytest.approx(row_of(packed, arm, element)["mae"], abs=0.01)


def test_an_alias_counts_once_and_its_name_stays_text(computed, benchmark, copy_checkpoint, checkpoint, emt):
    alias = copy_checkpoint("<script>$(x)$")
    result, out = benchmark("--models", f"{checkpoint},{alias},{emt}", "--elements", THREE)
    assert result["aliases"] == [{"name": alias.name, "same_as": checkpoint}]
    assert result["arms"][arms.ENSEMBLE] == computed[0]["arms"][arms.ENSEMBLE]
    assert "<script>" not in (out / "report.html").read_text()


def test_a_failed_case_is_named_and_fails_the_audit(computed, benchmark, cli, checkpoint, tmp_path):
    targets = tmp_path / "targets.csv"
    targets.write_text("element,c11,c12,c44\nAg,107,79,42\nNi,275,160,130\nPd,187,147,70\nCs,2.4,2,1.6\n")
    result, out = benchmark("--models", checkpoint, "--targets", targets, status=1)
    assert {case["element"] for case in result["failed_cases"]} == {"Cs"}
    assert {summary["n_cases"] for summary in result["arms"].values()} == {3}
    assert "covers 3 of 4 elements" in (out / "report.html").read_text()
    assert "no parameters for Cs" in case_query(element="Cs", model=checkpoint, failed=True).first(flat=True)["reason"]
    assert "Cs is missing from every arm" in cli("audit", out / FILE, status=1).stdout


def test_the_audit_passes_and_draws(computed, reimported, cli, tmp_path):
    result, out = computed
    assert not any(audit_workflow(reimported["provenance"]["workflow_uuid"], reimported).faults.values())
    cli("audit", out / FILE, "--draw", "raw-1x1x1/Pd", "--to", tmp_path / "Pd.gv")
    assert "WorkerJob" in (tmp_path / "Pd.gv").read_text()
    assert row_of(result, arms.RAW, "Pd")["uuid"][:8] in (tmp_path / "Pd.gv").read_text()


def test_the_audit_fails_on_an_edited_file(computed, cli, tmp_path):
    edited = json.loads(json.dumps(computed[0]))
    edited["arms"][arms.RAW]["mae_cij_mean"] -= 0.01
    (tmp_path / FILE).write_text(json.dumps(edited))
    output = cli("audit", edited["provenance"]["workflow_uuid"], "--file", tmp_path / FILE, status=1).stdout
    assert "arms.raw-1x1x1.mae_cij_mean is" in output


@calcfunction
def relabel(target):
    return orm.Dict(target.get_dict() | {"element": "Xx"})


@pytest.mark.parametrize("disguise", [lambda target: target, relabel])
def test_the_audit_fails_on_a_leaky_fit(computed, checkpoint, monkeypatch, disguise):
    builder = BenchmarkWorkChain.get_builder_from_protocol(models=checkpoint, elements=THREE)
    fit = operators.fit_operators

    def leaky(predictions, held_out, **others):
        return fit(predictions, held_out, **others, **{held_out.value: disguise(builder.targets[held_out.value])})

    monkeypatch.setattr(operators, "fit_operators", leaky)
    node = launch.run(builder)
    monkeypatch.undo()
    faults = {name: len(found) for name, found in audit_workflow(node).faults.items() if found}
    assert faults == {"no fit descends from its held-out target": 3}


def test_the_audit_fails_on_a_wrong_fit_and_an_unmarked_arm(computed, monkeypatch):
    monkeypatch.setattr("aiida_lupine.correction.operators.bulk_alpha", lambda *_: 0.5)
    monkeypatch.setitem(arms.ARMS, arms.CORRECTED, arms.ARMS[arms.CORRECTED]._replace(uses_held_out_reference=False))
    failed = {
        name for name, found in audit_workflow(computed[0]["provenance"]["workflow_uuid"]).faults.items() if found
    }
    assert failed == {
        "every calcfunction recomputes to its stored values",
        "arms that use the held-out reference are marked",
    }


def test_results_lists_cases_and_arms(computed, cli, checkpoint):
    rows = csv.DictReader(io.StringIO(cli("results", "--element", "pd", "--model", checkpoint, "--csv").stdout))
    listed = {row["uuid"]: float(row["c11"]) for row in rows}
    raw = row_of(computed[0], arms.RAW, "Pd")
    assert listed[raw["uuid"]] == pytest.approx(raw["c11"])
    assert {orm.load_node(uuid)["model"] for uuid in listed} == {checkpoint}
    assert "r2SCAN" in cli("results", "--arm", arms.SCALAR_BULK, "--element", "Ni").stdout
    assert {node["n_atoms"] for node in case_query(formula="Pd", supercell=3).all(flat=True)} == {108}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--elements", "Cu,Ni,Xx"], "unknown element 'Xx'"),
        (["--elements", "Cu,Ni,Ti"], "no target for Ti"),
        (["--elements", "Cu,Ni,cu"], "at least 3 elements, not 2"),
        (["--models", "Tensornte"], "unknown model Tensornte"),
        (["--models", "no/such/folder"], "not a model folder"),
        (["--models", "offline", "--code", "no@where"], "no single code"),
        (["--targets", ROOT / "LICENSE"], "no header row"),
        (["--predictions", SHIPPED_TARGETS], "is not a lupine.mlip_elastic_benchmark.v1 file"),
    ],
)
def test_bad_input_gets_one_message(refuses, arguments, cause, tmp_path):
    refuses(cause, "benchmark", "--out", tmp_path, *arguments)


def test_a_mistyped_override_is_an_error(profile):
    with pytest.raises(InputError, match="fmx"):
        BenchmarkWorkChain.get_builder_from_protocol(models="offline", overrides={"task": {"fmx": 0.1}})


def test_the_example_scripts(computed, shell, count_jobs, checkpoint, tmp_path):
    before = count_jobs()
    first = shell("verdi", "run", ROOT / "workchains" / "benchmark.py", tmp_path, checkpoint, THREE).stdout
    uuid = json.loads((tmp_path / FILE).read_text())["provenance"]["workflow_uuid"]
    second = shell("verdi", "run", ROOT / "calcfunctions" / "refit_operators.py", uuid, SHIPPED_TARGETS).stdout
    error = f"{computed[0]['arms'][arms.SCALAR_BULK]['mae_cij_mean']:.2f} GPa"
    assert error in first
    assert error in second
    assert count_jobs() == before


def test_the_deployable_arm_ignores_the_scored_elements_target(reimported, benchmark, predictions, tmp_path):
    targets = json.loads(SHIPPED_TARGETS.read_text())
    targets["elements"]["Cu"]["TPBE_0K"] = [300, 100, 10]
    (tmp_path / "targets.json").write_text(json.dumps(targets))
    changed, _ = benchmark("--predictions", predictions, "--targets", tmp_path / "targets.json")
    before, after = (row_of(result, arms.DEPLOYABLE, "Cu") for result in (reimported, changed))
    assert [after[key] for key in ("c11", "c12", "c44", "sigma")] == [
        before[key] for key in ("c11", "c12", "c44", "sigma")
    ]
    assert row_of(changed, arms.DEPLOYABLE, "Ni")["sigma"] != row_of(reimported, arms.DEPLOYABLE, "Ni")["sigma"]
    assert not reimported["arms"][arms.DEPLOYABLE]["uses_held_out_reference"]


def test_real_weights_give_matcalcs_constants(benchmark, cli, shared, tensornet, m3gnet):
    result, out = benchmark("--models", f"{tensornet},{m3gnet}", "--elements", "Mo,Nb,W", "--repeatability")
    reference = json.loads((shared / "data" / "matcalc_reference.json").read_text())[tensornet]
    for element in ("Mo", "Nb", "W"):
        row = row_of(result, arms.RAW, element)
        assert all(row[key] == pytest.approx(reference[element][key], abs=1) for key in ("c11", "c12", "c44"))
    assert row_of(result, arms.SUPERCELL, "Mo")["n_atoms"] == 54
    assert all(spread["mae_std"] < 0.3 for spread in result["repeatability"].values())
    (row,) = csv.DictReader(io.StringIO(cli("results", "--element", "mo", "--model", m3gnet, "--csv").stdout))
    assert float(row["c11"]) == pytest.approx(429.4, abs=1)
    cli("audit", out / FILE)
