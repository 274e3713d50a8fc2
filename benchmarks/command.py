"""Wall time of the whole benchmark in a new process and a new profile, beside plain matcalc on all cores."""

import functools
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import METALS, OTHER_MATGL, TENSORNET, peer_calculator, preprint_constants, row

BIN, MODELS = Path(sys.executable).parent, f"{TENSORNET},{OTHER_MATGL}"
SCRIPT = Path(__file__).resolve().parents[1] / "workchains" / "benchmark.py"
PYTHON = f"""
from aiida_lupine import launch, profile
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.reports import write_report
from aiida_lupine.workchains.benchmark import BenchmarkWorkChain
profile.load_profile(create=True)
write_report(workflow_results(launch.run(BenchmarkWorkChain.get_builder_from_protocol(models={MODELS!r}))), "out")
"""
calculator_for = functools.cache(peer_calculator)


def one_case(model, element, supercell):
    return preprint_constants(calculator_for(model), METALS[element].repeat(supercell))


def matcalc_seconds():
    cases = [(TENSORNET, e, 3) for e in METALS] + [(model, e, 1) for model in (TENSORNET, OTHER_MATGL) for e in METALS]
    start = time.perf_counter()
    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.starmap(one_case, cases, chunksize=1)
    return time.perf_counter() - start


def seconds(folder, cache, *command):
    environment = os.environ | {"AIIDA_PATH": folder, "XDG_CACHE_HOME": cache}
    start = time.perf_counter()
    subprocess.run([BIN / command[0], *command[1:]], cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def in_new_profiles(cache, *command, prepare=None):
    """The median of three runs, and the last one's folder."""
    times = []
    for _ in range(3):
        folder = tempfile.mkdtemp(dir=cache)
        if prepare:
            seconds(folder, cache, *prepare)
        times.append(seconds(folder, cache, *command))
    return statistics.median(times), folder


if __name__ == "__main__":
    peer = functools.partial(row, peer=f"matcalc, {os.cpu_count()} cores", theirs=matcalc_seconds())
    cli = ("aiida-lupine", "benchmark", "--models", MODELS, "--out", "out")
    with tempfile.TemporaryDirectory() as cache:
        first = seconds(tempfile.mkdtemp(dir=cache), cache, *cli)
        peer("`benchmark`, first ever", ours=first, notes="also exports the model and compiles")
        usual, folder = in_new_profiles(cache, *cli)
        peer("`benchmark`", ours=usual, notes="new profile")
        peer("`benchmark` again", ours=seconds(folder, cache, *cli), notes="every case reused")
        peer("The same from Python", ours=in_new_profiles(cache, "python", "-c", PYTHON)[0], notes="new profile")
        by_verdi, _ = in_new_profiles(cache, "verdi", "run", SCRIPT, "out", MODELS, prepare=("aiida-lupine", "setup"))
        peer("The same by `verdi run`", ours=by_verdi, notes="empty profile")
