"""Runs that die, commands that meet, and what jobs leave behind."""

import contextlib
import functools
import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

import ase.io
import psutil
import pytest
from aiida import orm
from aiida.engine import ExitCode
from aiida.manage import get_manager
from aiida.transports.plugins.local import LocalTransport
from aiida_shell import ShellCode
from ase.build import bulk

from aiida_lupine import launch
from aiida_lupine.calculations.options import job_options
from aiida_lupine.engine import claims, orphans
from aiida_lupine.engine.foreground import take_over
from aiida_lupine.profile import local_code
from aiida_lupine.queries.workflows import audit_workflow
from aiida_lupine.workchains.elastic import ElasticWorkChain

COMMAND = [sys.executable, "-m", "aiida_lupine"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def newest(kind, **filters):
    return orm.QueryBuilder().append(kind, filters=filters).order_by({kind: {"id": "desc"}}).first(flat=True)


def unsealed_since(node):
    nodes = orm.QueryBuilder().append(orm.ProcessNode, filters={"id": {">=": node.pk}}).all(flat=True)
    return [each for each in nodes if not each.is_sealed]


@pytest.fixture
def stuck_run(generate_code, emt, tmp_path):
    """Start a command whose first job saves two of its three cases, and then computes for ever."""
    pid_file, runs = tmp_path / "pid", []

    def start(edge, **streams):
        hang = f"sed -i '$ d' results-0.jsonl; echo $$ > {pid_file}.new; mv {pid_file}.new {pid_file}; exec sleep 200"
        code = generate_code(after=f"if ! test -e {pid_file}; then {hang}; fi")
        ase.io.write(tmp_path / "three.extxyz", [bulk(metal, a=edge) for metal in ("Pd", "Pt", "Al")])
        arguments = ["elastic", tmp_path / "three.extxyz", "--model", emt, "--code", code.uuid, "--max-jobs", "1"]
        runs.append(subprocess.Popen([*COMMAND, *arguments], **streams))
        wait_for(pid_file.exists)
        job = newest(orm.CalcJobNode)
        return runs[0], arguments, job, job.caller.caller, int(pid_file.read_text())

    yield start
    for run in runs:
        run.kill()
        run.wait()
    take_over()


@pytest.mark.parametrize(("edge", "is_here"), [(3.951, True), (3.952, False)], ids=["here", "through the transport"])
def test_a_killed_run_is_taken_over_and_a_live_one_is_not(stuck_run, cli, monkeypatch, edge, is_here):
    monkeypatch.setattr(orphans, "is_this_machine", lambda _: is_here)
    run, arguments, job, workflow, worker = stuck_run(edge)
    take_over()
    assert is_alive(worker)
    assert not workflow.is_terminated

    run.kill()
    run.wait()
    assert "interrupted" in cli("status", workflow.pk).stdout
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(claims.socket, "gethostname", lambda: "another-host")
        take_over()
    assert not workflow.is_terminated

    assert [entry["status"] for entry in json.loads(cli(*arguments, "--json").stdout)] == ["ok"] * 3
    second = newest(orm.CalcJobNode)
    assert (len(job.outputs.results), len(second.inputs.structures.task_0)) == (2, 1)
    assert not any(audit_workflow(second.caller.caller).faults.values())
    assert workflow.is_killed
    assert not unsealed_since(workflow)
    assert not is_alive(worker)
    assert not Path(job.get_remote_workdir()).exists()
    assert not claims.open_claims()


@pytest.mark.parametrize("is_here", [True, False])
def test_a_process_that_has_a_dead_jobs_id_is_left_alone(profile, tmp_path, monkeypatch, is_here):
    monkeypatch.setattr(orphans, "is_this_machine", lambda _: is_here)
    job = orm.CalcJobNode(computer=local_code().computer)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other, job.computer.get_transport() as transport:
        job.set_job_id(other.pid)
        job.set_remote_workdir(str(tmp_path))
        orphans.stop_orphan(job, transport)
    assert other.returncode == 0


def test_a_closed_terminal_keeps_the_finished_cases(stuck_run):
    window, terminal = pty.openpty()
    not_under_nohup = functools.partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    run, _, job, workflow, worker = stuck_run(3.953, preexec_fn=not_under_nohup, **streams)
    os.close(terminal)
    os.close(window)
    for _ in range(2):
        time.sleep(0.6)  # It draws its bar on the dead terminal meanwhile.
        run.send_signal(signal.SIGHUP)
    run.wait(120)
    assert (len(job.outputs.results), workflow.exit_status) == (2, 310)
    assert not unsealed_since(workflow)
    assert not is_alive(worker)


def test_first_commands_at_once_make_one_profile(tmp_path):
    environment = os.environ | {"AIIDA_PATH": str(tmp_path)}
    runs = [subprocess.Popen([*COMMAND, "setup"], env=environment, stdout=subprocess.PIPE) for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == [b"lupine-worker@localhost\n"] * 2
    (file,) = tmp_path.rglob("database.sqlite")
    with contextlib.closing(sqlite3.connect(file)) as database:
        for table in ("db_dbcomputer", "db_dbnode", "db_dbuser"):
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (1,)


@pytest.fixture
def other_command(profile):
    file = get_manager().get_profile_storage().filepath_database
    with contextlib.closing(sqlite3.connect(file, timeout=0, check_same_thread=False)) as database:
        yield database


def test_a_command_waits_longer_than_aiida_would(other_command):
    other_command.execute("BEGIN EXCLUSIVE")
    threading.Timer(5.5, other_command.commit).start()
    assert orm.QueryBuilder().append(orm.User).count() == 1
    assert other_command.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_transaction_that_reads_before_it_writes_waits(other_command):
    storage = get_manager().get_profile_storage()
    other_command.execute("BEGIN IMMEDIATE")
    threading.Timer(0.3, other_command.commit).start()
    storage.set_global_variable("turn", 1)
    assert storage.get_global_variable("turn") == 1


def test_a_query_that_is_dropped_holds_no_lock(other_command):
    for _ in range(2):
        orm.Int(1).store()
    orm.QueryBuilder().append(orm.Int).count()
    rows = orm.QueryBuilder().append(orm.Int).iterall()
    next(rows)
    rows.close()
    assert other_command.execute("BEGIN EXCLUSIVE").connection.in_transaction


def test_folders_are_cleaned_with_no_login_of_their_own(generate_code, checkpoint, tmp_path, monkeypatch):
    used, get, remove = [], LocalTransport.get, LocalTransport.rmtree
    monkeypatch.setattr(LocalTransport, "get", lambda self, *a, **k: used.append(self) or get(self, *a, **k))
    monkeypatch.setattr(LocalTransport, "rmtree", lambda self, path: self in used and remove(self, path))
    code = generate_code(before=f"if mkdir {tmp_path}/once; then exit 1; fi")
    node = launch.run(ElasticWorkChain.get_builder_from_protocol(code, checkpoint, bulk("Cu", a=3.611)))
    failed, sound = sorted(
        (each for each in node.called_descendants if each.process_label == "WorkerJob"), key=lambda job: job.pk
    )
    assert node.is_finished_ok
    assert Path(failed.get_remote_workdir(), "weights", "state.pt").is_file()
    assert not Path(sound.get_remote_workdir()).exists()
    assert sound.outputs.remote_folder.is_cleaned


@pytest.fixture
def code_under(profile, tmp_path):
    def generate(scheduler):
        computer = orm.Computer(tmp_path.name, "localhost", "", "core.local", scheduler, str(tmp_path / "work")).store()
        computer.configure(safe_interval=0, use_login_shell=False)
        computer.set_minimum_job_poll_interval(0.1)
        return ShellCode(computer=computer, filepath_executable=sys.executable, label="queued").store()

    return generate


@pytest.mark.parametrize(
    ("scheduler", "lines"),
    [
        ("core.sge", ["#$ -pe smp 2"]),
        ("core.lsf", ["#BSUB -n 2", '#BSUB -R "span[hosts=1]"']),
        ("core.pbspro", ["#PBS -l select=1:mpiprocs=1:ncpus=2"]),
        ("core.torque", ["#PBS -l nodes=1:ppn=2"]),
        ("core.slurm", ["#SBATCH --cpus-per-task=2"]),
    ],
)
def test_each_scheduler_gets_resources_that_it_accepts(code_under, checkpoint, monkeypatch, scheduler, lines):
    """AiiDA writes the script. The queue is a stand-in that refuses it, so that nothing is computed."""
    code = code_under(scheduler)
    monkeypatch.setattr(type(code.computer.get_scheduler()), "submit_job", lambda *_: ExitCode(222, "refused"))
    options = job_options(cores=2, parallel_env="smp")
    launch.run(ElasticWorkChain.get_builder_from_protocol(code, checkpoint, bulk("Ni", a=3.511), options=options))
    job = newest(orm.CalcJobNode)
    assert set(lines) <= set(job.base.repository.get_object_content("_aiidasubmit.sh").splitlines())
    assert json.loads(Path(job.get_remote_workdir(), "job.json").read_text())["cores"] == 2
    assert "remote_path" in job.inputs.nodes.weights.base.attributes.all


def test_sge_asks_for_its_parallel_environment(code_under, refuses, emt, tmp_path):
    code = code_under("core.sge")
    refuses(
        "--parallel-env", "benchmark", "--out", tmp_path, "--models", emt, "--elements", "Cu,Ag,Ni", "--code", code.uuid
    )
    refuses("--parallel-env", "setup", "--computer", code.computer.label, "--python", sys.executable)
