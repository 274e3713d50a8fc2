"""Jobs that go wrong on this machine. tests/cluster does the same through SLURM, SSH and the daemon."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import ase.io
import pytest
from aiida import orm
from aiida.manage import get_config
from aiida.manage.caching import enable_caching
from ase.build import bulk

from aiida_lupine import launch
from aiida_lupine.calculations.options import job_options
from aiida_lupine.queries.results import case_query
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.workchains.benchmark import BenchmarkWorkChain
from aiida_lupine.workchains.elastic import ElasticWorkChain

METALS = ("Cu", "Ag", "Ni", "Pt")
_steps = itertools.count(300)


@pytest.fixture(scope="module")
def campaign(profile, emt):
    """Each call has settings of its own, so it reuses nothing, unless it is given the `steps` of another."""

    def run(code=None, steps=None, model=emt, **execution):
        overrides = {"task": {"max_steps": steps or next(_steps)}}
        builder = ElasticWorkChain.get_builder_from_protocol(
            code, model, [bulk(metal) for metal in METALS], overrides=overrides, **{"max_jobs": 1} | execution
        )
        node = launch.run(builder)
        jobs = sorted((n for n in node.called_descendants if n.process_label == "WorkerJob"), key=lambda job: job.pk)
        return workflow_results(node), jobs

    return run


def shear_moduli(result):
    return [entry.get("g_vrh") for entry in result["structures"]]


def sizes(jobs):
    return [len(job.inputs.structures.task_0) for job in jobs]


@pytest.fixture(scope="module")
def undisturbed(emt_potential, compute):
    from aiida_lupine.geometry.frames import Frame
    from aiida_lupine.records.tasks import ElasticTask
    from aiida_lupine.workchains.protocols import load_protocol
    from aiida_lupine.worker.elastic import elastic

    task = ElasticTask(**load_protocol("elastic", "default")["task"])
    runs = compute(emt_potential, {m: elastic(Frame.from_atoms(bulk(m)), task, emt_potential) for m in METALS})
    return pytest.approx([runs[metal].value.g_vrh for metal in METALS], abs=0.05)


@pytest.mark.parametrize(
    "damage",
    [
        "truncate -s -40 results-0.jsonl",
        """sed -i -E '$ s/"k_vrh":[0-9.]+/"k_vrh":NaN/' results-0.jsonl""",
        "sed -i '$ d' results-0.jsonl; kill -9 $$",
    ],
)
def test_only_the_damaged_case_is_computed_again(campaign, generate_code, undisturbed, tmp_path, damage):
    result, jobs = campaign(generate_code(after=f"if mkdir {tmp_path}/once; then {damage}; fi"))
    assert (shear_moduli(result), sizes(jobs)) == (undisturbed, [4, 1])
    assert not any(audit_workflow(result["provenance"]["workflow_uuid"]).faults.values())


def test_a_case_that_crashes_the_worker_is_cornered(campaign, generate_code):
    crash = """if grep -q '"numbers":.78.' job.json; then sed -i '2,$ d' results-0.jsonl; kill -SEGV $$; fi"""
    result, jobs = campaign(generate_code(after=crash))
    assert [entry["status"] for entry in result["structures"]] == ["ok", "ok", "ok", "failed"]
    assert "the job ended before" in result["structures"][3]["reason"]
    assert len(jobs) <= 7


def test_a_worker_that_cannot_start_says_why_and_is_not_cached(campaign, generate_code, undisturbed, tmp_path):
    code, steps = (
        generate_code(before=f"test -e {tmp_path}/mended || {{ echo 'No module named x' >&2; exit 1; }}"),
        next(_steps),
    )
    with enable_caching():
        result, jobs = campaign(code, steps, cases_per_job=2)
        assert all("No module named x" in entry["reason"] for entry in result["structures"])
        assert len(jobs) == 2
        (tmp_path / "mended").touch()
        assert shear_moduli(campaign(code, steps, cases_per_job=2)[0]) == undisturbed


def test_a_failed_case_is_not_cached(profile, emt):
    with enable_caching():
        for _ in range(2):
            node = launch.run(ElasticWorkChain.get_builder_from_protocol(None, emt, bulk("Cu", "sc", 6.3)))
    (job,) = (each for each in node.called_descendants if each.process_label == "WorkerJob")
    assert (job.exit_status, job.base.caching.is_created_from_cache) == (420, False)


@pytest.fixture(scope="module")
def undisturbed_checkpoint(campaign, checkpoint):
    """This run also leaves the weights on the computer."""
    return pytest.approx(shear_moduli(campaign(model=checkpoint)[0]), abs=0.05)


@pytest.mark.parametrize("change", ["echo >> weights/state.pt", "rm weights/*"])
def test_weights_that_changed_on_the_computer_are_sent_again(
    campaign, generate_code, checkpoint, undisturbed_checkpoint, change
):
    code = generate_code(before=f"if test -L weights; then {change}; fi")
    result, jobs = campaign(code, model=checkpoint, cases_per_job=2)
    assert all(shear_moduli(result))
    assert shear_moduli(result) == undisturbed_checkpoint
    assert [job.exit_status for job in jobs] == [221, 0, 0]
    assert [job.exit_status for job in campaign(model=checkpoint)[1]] == [0]


def test_weights_that_only_the_worker_sees_may_not_change(campaign, generate_code, tmp_path):
    other = """sed -i -E 's/"model_sha256":"./"model_sha256":"x/' results-0.jsonl"""
    code, steps = generate_code(after=f"if mkdir {tmp_path}/once; then {other}; fi"), next(_steps)
    result, _ = campaign(code, steps, cases_per_job=2)
    assert ["weights changed" in entry.get("reason", "") for entry in result["structures"]] == [
        True,
        True,
        False,
        False,
    ]
    result, jobs = campaign(code, steps)
    assert (sizes(jobs), all(shear_moduli(result))) == ([2], True)


def test_a_worker_of_another_version_refuses(campaign, generate_code):
    result, jobs = campaign(
        generate_code(before="""sed -i 's/"algorithm_version":[0-9]*/"algorithm_version":0/' job.json""")
    )
    assert "install the same release" in result["structures"][0]["reason"]
    assert len(jobs) == 1


def test_a_job_uses_its_cores_and_keeps_a_module_name_as_text(campaign, generate_code, undisturbed, tmp_path):
    code = generate_code(after=f"cp results-*.jsonl {tmp_path}")
    result, _ = campaign(code, options=job_options(cores=2, modules=[f"$(touch {tmp_path}/ran)"]))
    assert shear_moduli(result) == undisturbed
    assert len(list(tmp_path.glob("results-*.jsonl"))) == 2
    assert not (tmp_path / "ran").exists()


def test_each_model_can_have_its_own_code(profile, generate_code, emt, checkpoint):
    own = generate_code()
    builder = BenchmarkWorkChain.get_builder_from_protocol(
        None, [emt, checkpoint], "Ag,Ni,Pd", codes={checkpoint: own}, overrides={"task": {"max_steps": next(_steps)}}
    )
    jobs = [node for node in launch.run(builder).called_descendants if node.process_label == "WorkerJob"]
    assert {job.inputs.model.label: job.inputs.code.pk == own.pk for job in jobs} == {emt: False, checkpoint: True}


def test_ctrl_c_keeps_the_finished_cases_and_the_same_command_continues(profile, emt, cli, tmp_path):
    crystals = [bulk("Cu", cubic=True) for _ in range(40)]
    for seed, crystal in enumerate(crystals):  # With no symmetry, each takes long enough to be interrupted.
        crystal.symbols = "Cu2AuPt"
        crystal.rattle(0.05, seed=seed)
    ase.io.write(tmp_path / "many.extxyz", crystals)
    arguments = ["elastic", str(tmp_path / "many.extxyz"), "--model", emt, "--max-jobs", "1", "--json"]
    scratch, before = Path(get_config().dirpath, "scratch"), case_query().count()
    earlier = set(scratch.rglob("results-0.jsonl"))
    with subprocess.Popen(
        [sys.executable, "-m", "aiida_lupine", *arguments], stderr=subprocess.PIPE, text=True, process_group=0
    ) as run:
        while not any(file.read_text().count("\n") > 3 for file in set(scratch.rglob("results-0.jsonl")) - earlier):
            assert run.poll() is None
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
        assert "the same command continues" in run.communicate(timeout=60)[1]
    assert 3 <= case_query().count() - before < 40
    assert all(entry["status"] == "ok" for entry in json.loads(cli(*arguments).stdout))
    assert case_query().count() - before == 40
    assert not orm.QueryBuilder().append(orm.ProcessNode, filters={"attributes.process_state": "waiting"}).count()
