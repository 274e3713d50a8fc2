"""A PostgreSQL profile with a running daemon, and a SLURM computer that it reaches over SSH."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from services import Cluster


@pytest.fixture(scope="session")
def cluster():
    if os.geteuid() != 0 or not Path("/usr/sbin/slurmctld").exists():
        pytest.fail("the cluster test needs root and Debian's packages; run `make test-cluster`")
    services = Cluster(Path(tempfile.mkdtemp(prefix="lupine-cluster-")))
    try:
        services.start()
        yield services
    finally:
        services.shut_down()
        shutil.rmtree(services.folder, ignore_errors=True)


@pytest.fixture(scope="session")
def profile(cluster):
    from aiida import orm
    from aiida.manage import configuration, get_manager
    from aiida.plugins import BrokerFactory

    os.environ["HOME"] = str(cluster.folder)
    config = configuration.get_config(create=True)
    database = {
        "hostname": "127.0.0.1",
        "port": cluster.ports["postgres"],
        "name": "postgres",
        "username": "postgres",
        "password": "test",
    }
    configuration.create_profile(
        config,
        name="cluster",
        email="aiida@localhost",
        storage_backend="core.psql_dos",
        storage_config={f"database_{k}": v for k, v in database.items()}
        | {"repository_uri": (cluster.folder / "files").as_uri()},
        broker_backend="core.zeromq",
        broker_config=BrokerFactory("core.zeromq").get_default_config(),
    )
    config.set_default_profile("cluster")
    # A real cluster keeps AiiDA's defaults; here they would only make the test wait.
    options = {
        "runner.poll.interval": 1,
        "daemon.timeout": 60,
        "transport.task_retry_initial_interval": 1,
        "transport.task_maximum_attempts": 2,
    }
    for option, value in options.items():
        config.set_option(option, value)
    config.store()
    get_manager().load_profile("cluster")
    computer = orm.Computer(
        "cluster", "cluster", "", "core.ssh_async", "core.slurm", str(cluster.folder / "scratch")
    ).store()
    computer.set_minimum_job_poll_interval(0.5)
    computer.set_default_mpiprocs_per_machine(1)
    computer.configure(host="cluster", safe_interval=0.1, use_login_shell=False)
    yield
    if (client := get_manager().get_daemon_client()).is_daemon_running:
        client.stop_daemon()
    get_manager().reset_profile()


@pytest.fixture(scope="session")
def code(cli, cluster):
    """The worker, under a name that a shell would trip over, with AiiDA out of its reach."""
    blocked = cluster.folder / "no-aiida"
    blocked.mkdir()
    (blocked / "aiida.py").write_text("raise ImportError('the compute node has no AiiDA')")
    python = cluster.folder / """my "python" $(touch ran) 'x'"""
    python.write_text(f'#!/bin/bash\nPYTHONPATH={blocked} exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    return cli("setup", "--computer", "cluster", "--python", python).stdout.strip()
