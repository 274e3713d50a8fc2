"""A notebook's cells, in a real kernel with a profile of its own."""

import os
import sys
import time

import pytest
from jupyter_client import KernelManager

PATIENCE_SECONDS = 120

FIRST_CELL = """
from aiida import engine, orm
from aiida.plugins import WorkflowFactory
from ase.build import bulk

from aiida_lupine import launch, profile
from aiida_lupine.queries.workflows import workflow_results

profile.load_profile(create=True)

def elastic(*metals, **execution):
    crystals = [bulk(metal) for metal in metals]
    return WorkflowFactory("lupine.elastic").get_builder_from_protocol(model="EMT", structures=crystals, **execution)

def check(node):
    assert node.is_finished_ok, node.exit_message
    assert all(entry["k_vrh"] > 0 for entry in workflow_results(node)["structures"])
"""


class Notebook:
    def __init__(self, manager):
        self.manager = manager
        self.client = manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE_SECONDS)

    def start(self, cell):
        self.client.execute(cell, stop_on_error=False)

    def reply(self):
        return self.client.get_shell_msg(timeout=PATIENCE_SECONDS)["content"]

    def finish(self):
        reply = self.reply()
        assert reply["status"] == "ok", "\n".join(reply["traceback"])

    def run(self, cell):
        self.start(cell)
        self.finish()


@pytest.fixture
def notebook(tmp_path):
    manager = KernelManager(connection_file=str(tmp_path / "kernel.json"))
    # With no folders to look in, the kernel is this Python and not one that the user has installed.
    manager.kernel_spec_manager.kernel_dirs = []
    manager.start_kernel(env=os.environ | {"AIIDA_PATH": str(tmp_path), "IPYTHONDIR": str(tmp_path / "ipython")})
    opened = Notebook(manager)
    yield opened
    opened.client.stop_channels()
    manager.shutdown_kernel(now=True)


def wait_for(path):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_runs_in_any_cell_and_beside_aiidas_own(notebook, shell, tmp_path):
    notebook.run(FIRST_CELL + "check(launch.run(elastic('Cu')))\ncheck(launch.run(elastic('Al')))")
    notebook.run("check(engine.run_get_node(elastic('Ni')).node)")
    notebook.run("import asyncio\nawait asyncio.sleep(0)\ncheck(launch.run(elastic('Pd')))")
    try:
        notebook.run("first = launch.submit(elastic('Ag'))")
        notebook.run("check(launch.run(elastic('Pt')))")
        notebook.run("second = engine.submit(elastic('Au'))")
        notebook.run("engine.await_processes([first, second])\ncheck(first)\ncheck(second)")
    finally:
        shell("verdi", "daemon", "stop", AIIDA_PATH=tmp_path)


def test_interrupting_the_kernel_is_ctrl_c(notebook, tmp_path):
    started, held, python = tmp_path / "started", tmp_path / "held", tmp_path / "python"
    python.write_text(f'#!/bin/bash\n"{sys.executable}" "$@"\ntouch {started}\nsleep {PATIENCE_SECONDS}\n')
    python.chmod(0o755)
    notebook.run(FIRST_CELL)
    notebook.run(f"slow = orm.InstalledCode(profile.local_code().computer, '{python}', label='slow').store()")

    notebook.start("stopped = launch.run(elastic('Cu', 'Al', code=slow, max_jobs=1, cases_per_job=1))")
    wait_for(started)
    notebook.manager.interrupt_kernel()
    notebook.finish()
    notebook.run("""
assert stopped.exit_status == stopped.process_class.exit_codes.ERROR_STOPPED.status
assert all(each.is_terminated for each in stopped.called_descendants)
again = launch.run(elastic("Cu", "Al", max_jobs=1, cases_per_job=1))
check(again)
assert sum(isinstance(each, orm.CalcJobNode) for each in again.called_descendants) == 1
""")

    notebook.start(f"""
import time
from pathlib import Path

def hold(node):
    Path("{held}").touch()
    time.sleep({PATIENCE_SECONDS})

launch.run(elastic("Ni"), hold)
""")
    wait_for(held)
    notebook.manager.interrupt_kernel()
    time.sleep(1)  # Two signals that are pending together count as one.
    notebook.manager.interrupt_kernel()
    assert notebook.reply()["ename"] == "KeyboardInterrupt"
    notebook.run("check(launch.run(elastic('Ni')))")
