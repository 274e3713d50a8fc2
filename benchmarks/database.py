"""The engine's CPU time for a campaign and for queries with 10,000 results stored, beside a nearly empty profile."""

import os
import tempfile
import time

os.environ["AIIDA_PATH"] = tempfile.mkdtemp()

import shutil

from ase.build import bulk

from aiida_lupine import launch, profile
from aiida_lupine.queries.results import elastic_results
from aiida_lupine.queries.workflows import audit_workflow, workflow_results
from aiida_lupine.workchains.elastic import ElasticWorkChain
from benchmarks.common import TENSORNET, peak_gigabytes, row


def campaign(element, first, count):
    cells = [bulk(element, "bcc", 3.1 + 1e-5 * n) for n in range(first, first + count)]
    return launch.run(ElasticWorkChain.get_builder_from_protocol(model=TENSORNET, structures=cells))


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def measure(element):
    seconds, workflow = timed(campaign, element, 0, 100)
    return {
        "A campaign of 100 crystals": seconds,
        "Its results": timed(workflow_results, workflow)[0],
        "Its audit": timed(audit_workflow, workflow)[0],
        "Listing one element's 100 results": timed(elastic_results, element=element)[0],
    }


profile.load_profile(create=True)
measure("Nb")  # So that no import is timed.
small = measure("Mo")
fill, _ = timed(campaign, "Ta", 0, 10_000)
for work, seconds in measure("W").items():
    row(f"{work}, 10,000 stored", "ours, 200 stored", small[work], seconds)
notes = f"peak memory {peak_gigabytes():.1f} GB"
row("One campaign of 10,000", "ours, of 100", 10 * small["A campaign of 100 crystals"], fill / 10, "ms/crystal", notes)
shutil.rmtree(os.environ["AIIDA_PATH"])
