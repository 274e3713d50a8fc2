import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import ase.io
import psutil
import pytest
from aiida import orm
from aiida.engine.processes.control import play_processes
from aiida.manage import get_manager
from ase.build import bulk
from services import wait_for

from aiida_lupine import launch
from aiida_lupine.queries.progress import active_jobs, describe_state
from aiida_lupine.queries.results import case_query
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.readers.reference import read_reference
from aiida_lupine.workchains.elastic import ElasticWorkChain

CRYSTALS = [each.atoms for each in read_reference() if 12 <= len(each.atoms) <= 16][:24]
_steps = itertools.count(1000)


def finished(workflow, seconds=400):
    node = orm.load_node(workflow.strip()) if isinstance(workflow, str) else workflow
    while not node.is_terminated:
        assert (seconds := seconds - 0.5) > 0, describe_state(node)
        time.sleep(0.5)
    return node


def jobs_of(node):
    return sorted(
        (each for each in node.called_descendants if each.process_label == "WorkerJob"), key=lambda job: job.pk
    )


def moduli(node):
    return [entry.get(key) for entry in workflow_results(node)["structures"] for key in ("k_vrh", "g_vrh")]


@pytest.fixture(scope="session")
def builder(code, tensornet):
    """The same crystals each time, with settings of their own so that nothing is reused."""

    def build(structures=CRYSTALS, steps=None, **execution):
        overrides = {"task": {"max_steps": steps or next(_steps)}}
        return ElasticWorkChain.get_builder_from_protocol(
            code, tensornet, structures, overrides=overrides, **{"max_jobs": 1} | execution
        )

    return build


@pytest.fixture(scope="session")
def undisturbed(builder):
    return pytest.approx(moduli(finished(launch.submit(builder()))), rel=0.005)


def mid_run(node):
    """Wait until a job has saved a few cases, and return it with the process that computes it."""

    def working():
        for job in active_jobs(node):
            results = Path(job.get_remote_workdir() or "", "results-0.jsonl")
            with contextlib.suppress(FileNotFoundError):  # Not written yet, or cleaned already.
                if results.read_text().count("\n") > 3:
                    return job

    job = wait_for(working)
    (worker,) = (
        process
        for process in psutil.process_iter(["cwd", "cmdline"])
        if process.info["cwd"] == job.get_remote_workdir() and "aiida_lupine.worker" in process.info["cmdline"]
    )
    return job, worker


def assert_kept_and_continued(node, undisturbed):
    first, *later = jobs_of(finished(node))
    assert moduli(node) == undisturbed
    assert len(first.outputs.results) >= 3
    wait_for(lambda: not Path(later[-1].get_remote_workdir()).exists())
    assert [len(job.inputs.structures.task_0) for job in later] == [len(CRYSTALS) - len(first.outputs.results)]
    assert not any(audit_workflow(node).faults.values())
    return first


def test_setup_is_idempotent_and_leaves_the_polling_alone(code, cli, cluster):
    stored = orm.load_code(code)
    assert cli("setup", "--computer", "cluster", "--python", stored.filepath_executable).stdout.strip() == code
    assert orm.load_code(code).pk == stored.pk
    assert (stored.computer.get_minimum_job_poll_interval(), stored.computer.get_configuration()["safe_interval"]) == (
        0.5,
        0.1,
    )
    assert not list(cluster.folder.rglob("ran"))


def test_a_benchmark_with_one_job_per_element(code, cli, shared, tensornet, tmp_path):
    model = shutil.copytree(shared / "models" / tensornet, tmp_path / """=a "b" $(touch ran) <script>""")
    resources = ["--queue", "long", "--account", "lab", "--walltime", 600, "--memory", 2000, "--max-jobs", 2]
    arguments = [
        "--models",
        model,
        "--elements",
        "Cu,Mo,W",
        "--cases-per-job",
        1,
        "--code",
        code,
        "--submit",
        *resources,
    ]
    node = finished(cli("benchmark", "--out", tmp_path, *arguments).stdout)
    jobs = jobs_of(node)
    script = jobs[0].base.repository.get_object_content("_aiidasubmit.sh")
    assert all(line in script for line in ("--partition=long", "--account=lab", "--time=00:10:00", "--mem=2000"))
    assert "<script>" not in script
    assert len(jobs) == 6
    assert max(sum(other.ctime <= job.ctime < other.outputs.summary.ctime for other in jobs) for job in jobs) == 2
    assert len({job.inputs.nodes.weights.pk for job in jobs}) == 1
    cli("report", node.pk, "--out", tmp_path)
    cli("audit", tmp_path / "mlip_elastic_benchmark_results.json")
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert """"'=a ""b"" $(touch ran) <script>\"""" in cli("results", "--csv").stdout
    row = next(row for row in workflow_results(node)["per_element"] if row["element"] == "Cu")
    assert row["c11"] == pytest.approx(172, abs=1)


def test_a_quick_screen(code, cli, tensornet, tmp_path):
    arguments = ["--model", tensornet, "--elements", "Mo,Ta,W", "--protocol", "quick", "--code", code, "--cores", 2]
    node = finished(cli("screen", "--out", tmp_path, *arguments, "--submit").stdout)
    assert workflow_results(node)["candidates"][0]["relaxed_drive"] < -20
    assert {job.get_option("resources")["num_cores_per_mpiproc"] for job in jobs_of(node)} == {2}
    cli("audit", node.pk)


def test_a_campaign_in_the_foreground(code, cli, tensornet, tmp_path):
    ase.io.write(tmp_path / "Si.cif", bulk("Si"))
    (entry,) = json.loads(cli("elastic", tmp_path / "Si.cif", "--model", tensornet, "--code", code, "--json").stdout)
    assert entry["k_vrh"] == pytest.approx(80, abs=1)


def test_scancel(builder, undisturbed, cluster):
    node = launch.submit(builder())
    cluster.run("scancel", mid_run(node)[0].get_job_id())
    assert "CANCELLED" in assert_kept_and_continued(node, undisturbed).exit_message


def test_a_killed_worker(builder, undisturbed):
    node = launch.submit(builder())
    mid_run(node)[1].kill()
    assert "killed" in assert_kept_and_continued(node, undisturbed).exit_message.lower()


def test_an_exceeded_walltime(builder, undisturbed):
    node = launch.submit(builder(options={"max_wallclock_seconds": 60}))
    mid_run(node)[1].suspend()
    first = assert_kept_and_continued(node, undisturbed)
    assert first.exit_status == 120 or "TIME LIMIT" in first.exit_message


def test_a_killed_daemon_worker(builder, undisturbed):
    node = launch.submit(builder())
    mid_run(node)
    for pid in get_manager().get_daemon_client().get_worker_info()["info"]:
        os.kill(int(pid), signal.SIGKILL)
    assert moduli(finished(node)) == undisturbed
    assert len(jobs_of(node)) == 1


def pause_of(node, cli):
    wait_for(lambda: any(job.paused for job in active_jobs(node)), what="a paused job")
    return cli("status", node.pk).stdout


def test_sshd_down_and_back(builder, undisturbed, cluster, cli):
    node = launch.submit(builder())
    mid_run(node)
    cluster.stop("ssh")
    try:
        assert "Connect call failed" in pause_of(node, cli)
    finally:
        cluster.start_sshd()
    play_processes(all_entries=True)
    assert moduli(finished(node)) == undisturbed


def test_a_foreground_run_resumes_a_paused_job_itself(builder, cluster, monkeypatch):
    monkeypatch.setattr("aiida_lupine.engine.foreground._PAUSE_SECONDS", 1)
    made = builder([bulk("Cu")])
    cluster.stop("ssh")

    def mend(node):
        if "ssh" not in cluster.running and any(job.paused for job in active_jobs(node)):
            cluster.start_sshd()

    assert launch.run(made, mend).is_finished_ok
    assert "ssh" in cluster.running


def test_a_full_scratch_folder(builder, undisturbed, cluster, cli):
    computer, small = orm.load_computer("cluster"), cluster.folder / "small"
    usual = computer.get_workdir()
    small.mkdir()
    cluster.run("mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", small)
    try:
        computer.set_workdir(str(small))
        node = launch.submit(builder())
        mid_run(node)
        with pytest.raises(OSError, match="No space"):
            (small / "filler").write_bytes(bytes(2**21))
        assert "is paused" in pause_of(node, cli)
        (small / "filler").unlink()
        play_processes(all_entries=True)
        assert moduli(finished(node)) == undisturbed
        assert len(jobs_of(node)[0].outputs.results) >= 3
    finally:
        computer.set_workdir(usual)
        cluster.run("umount", "--lazy", small)


def test_weights_changed_between_jobs(builder, undisturbed):
    node = launch.submit(builder(cases_per_job=12))
    with Path(mid_run(node)[0].get_remote_workdir(), "weights", "state.pt").open("ab") as weights:
        weights.write(b"changed")
    assert moduli(finished(node)) == undisturbed
    assert [job.exit_status for job in jobs_of(node)] == [0, 221, 0]


def test_the_same_answers_on_sqlite(cli, shell, tmp_path):
    """Everything that the tests above stored, through an archive."""
    shell("verdi", "archive", "create", "--all", tmp_path / "all.aiida")
    shell("aiida-lupine", "setup", AIIDA_PATH=tmp_path)
    shell("verdi", "archive", "import", tmp_path / "all.aiida", AIIDA_PATH=tmp_path)
    questions = [
        [],
        ["--element", "Mo"],
        ["--element", "Si", "--model", "TensorNet-PES-MatPES-PBE-2025.1"],
        ["--arm", "raw-1x1x1"],
        ["--alloys"],
    ]
    for question in questions:
        on_postgres = cli("results", "--csv", *question).stdout
        assert on_postgres.count("\n") > 1
        assert shell("aiida-lupine", "results", "--csv", *question, AIIDA_PATH=tmp_path).stdout == on_postgres
    kinds = {"process_type": {"in": [f"aiida.workflows:lupine.{kind}" for kind in ("benchmark", "screen")]}}
    for node in orm.QueryBuilder().append(orm.WorkChainNode, filters=kinds).all(flat=True):
        (tmp_path / "result.json").write_text(json.dumps(workflow_results(node)))
        shell("aiida-lupine", "audit", tmp_path / "result.json", AIIDA_PATH=tmp_path)


def test_2000_cases_in_100_jobs(builder):
    cells = [bulk("Nb", "bcc", 3.2 + 1e-4 * n) for n in range(2000)]
    orm.load_computer("cluster").set_minimum_job_poll_interval(2)  # So that the overhead is not mostly polling.
    before, daemon = case_query(formula="Nb").count(), get_manager().get_daemon_client()

    def daemon_seconds():
        return sum(sum(psutil.Process(int(pid)).cpu_times()[:2]) for pid in daemon.get_worker_info()["info"])

    def timed(structures, cases_per_job):
        start = daemon_seconds()
        node = finished(launch.submit(builder(structures, cases_per_job=cases_per_job, max_jobs=4)), 2400)
        return node, daemon_seconds() - start

    node, seconds = timed(cells, 20)
    assert (node.exit_status, len(jobs_of(node))) == (0, 100)
    assert len({entry["uuid"] for entry in workflow_results(node)["structures"]}) == 2000
    assert case_query(formula="Nb").count() - before == 2000
    # Twenty jobs of one case each give the second equation.
    per_case = (seconds / 100 - (single := timed(cells[:20], 1)[1] / 20)) / 19
    print(f"\nThe daemon's CPU: {1000 * per_case:.0f} ms per case and {single - per_case:.2f} s per job")


def test_dft_runs_with_mpi_through_slurm_and_the_daemon(cli, code, espresso, emt, tmp_path):
    executable, pseudos = espresso
    as_root = "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm=^slurm"
    orm.load_computer("cluster").set_prepend_text(f"{as_root} PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe")
    cli("setup", "--computer", "cluster", "--dft", executable, "--pseudos", pseudos)
    ase.io.write(tmp_path / "Al.cif", bulk("Al"))
    options = ["--code", code, "--walltime", 600, "--dft-cores", 2, "--dft-protocol", "quick", "--submit", "--dft"]
    node = finished(cli("elastic", tmp_path / "Al.cif", "--model", emt, *options).stdout)
    (crystal,) = workflow_results(node)["structures"]
    assert crystal["dft"]["k_vrh"] == pytest.approx(78, abs=6)
    jobs = [each for each in node.called_descendants if each.process_label == "PwCalculation"]
    assert len(jobs) == crystal["dft"]["n_scf"]
    assert "--ntasks-per-node=2" in jobs[0].base.repository.get_object_content("_aiidasubmit.sh")
    assert re.search(r"MPI processes: +2\n", jobs[0].outputs.retrieved.get_object_content("aiida.out"))
    assert not any(audit_workflow(node).faults.values())
