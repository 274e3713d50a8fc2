"""The engine's CPU time for a campaign and for queries with 10,000 results stored, beside a nearly empty profile."""

import os
import tempfile
import time

os.environ["AIIDA_PATH"] = tempfile.mkdtemp()

import gc
import shutil

import psutil
from aiida.manage import get_manager
from ase.build import bulk

from aiida_lupine import launch, profile
from aiida_lupine.queries.results import elastic_results
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.workchains.elastic import ElasticWorkChain
from benchmarks.common import TENSORNET, peak_gigabytes, row


def campaign(element, count, start=launch.run):
    cells = [bulk(element, "bcc", 3.1 + 1e-5 * n) for n in range(count)]
    workflow = start(ElasticWorkChain.get_builder_from_protocol(model=TENSORNET, structures=cells))
    while not workflow.is_terminated:
        time.sleep(1)
    assert workflow.is_finished_ok
    return workflow


def daemon_seconds(element, count):
    (pid,) = get_manager().get_daemon_client().get_worker_info()["info"]
    worker = psutil.Process(int(pid))
    before = sum(worker.cpu_times()[:2])
    campaign(element, count, launch.submit)
    return sum(worker.cpu_times()[:2]) - before


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def best(function, *arguments, **options):
    """One collection of garbage takes longer than a query."""
    return min(timed(function, *arguments, **options)[0] for _ in range(5))


def measure(element, other):
    gc.collect()  # Or it would pay for what the campaign before it left behind.
    seconds, workflow = timed(campaign, element, 100)
    return {
        "A campaign of 100 crystals": seconds,
        "The same through the daemon": daemon_seconds(other, 100),
        "Its results": best(workflow_results, workflow),
        "Its audit": best(audit_workflow, workflow),
        "Listing one element's 100 results": best(elastic_results, element=element),
    }


profile.load_profile(create=True)
try:
    campaign("Li", 1, launch.submit)
    measure("Nb", "V")  # So that no import is timed.
    small = measure("Mo", "Cr")
    fill, _ = timed(campaign, "Ta", 10_000)
    for work, seconds in measure("W", "Fe").items():
        row(f"{work}, 10,000 stored", "ours, 400 stored", small[work], seconds)
finally:
    get_manager().get_daemon_client().stop_daemon()
notes = f"peak memory {peak_gigabytes():.1f} GB"
row("One campaign of 10,000", "ours, of 100", 10 * small["A campaign of 100 crystals"], fill / 10, "ms/crystal", notes)
shutil.rmtree(os.environ["AIIDA_PATH"])
