"""Wall time of each workflow by `verdi run` and from Python, beside its command. Each run has an empty profile."""

import os
import sys
import tempfile
from pathlib import Path

import ase.io
import numpy as np

from aiida_lupine.readers.reference import read_reference
from benchmarks.command import seconds
from benchmarks.common import NEQUIX, TENSORNET, row

SCRIPTS = Path(__file__).resolve().parents[1] / "workchains"
SCREEN = "screen/alloy_screen_results.json"
# The scripts hold the Python that the manual shows.
PYTHON = (
    "import runpy, sys; from aiida_lupine import profile; profile.load_profile(); del sys.argv[0]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def works(folder):
    """By name: the command's arguments, and the script with its own."""
    random, crystals = np.random.default_rng(2), [each.atoms for each in read_reference()]
    one, many = f"{folder}/one.extxyz", f"{folder}/many.extxyz"
    ase.io.write(one, crystals[random.integers(1000)])
    ase.io.write(many, [crystals[n] for n in random.choice(1000, 100, replace=False)])
    metals = ["Cr", "Mo", "Nb", "Ti", "V"]
    alloys = ["".join(f"{e}{x:.3f}" for e, x in zip(metals, xs, strict=True)) for xs in random.dirichlet([4] * 5, 1000)]
    model, models, system = ["--model", TENSORNET], f"{NEQUIX},{TENSORNET}", "Cr,Mo,V,W"
    return {
        "elastic, 1 crystal": (["elastic", one], ["elastic", NEQUIX, one]),
        "elastic, 100 crystals": (["elastic", many], ["elastic", NEQUIX, many]),
        "calibrate, 100 crystals": (["calibrate", *model, "--limit", "100"], ["calibration", TENSORNET, "100"]),
        "compare, 1 crystal": (["compare", one, "--models", models], ["comparison", models, one]),
        "compare, 100 crystals": (["compare", many, "--models", models], ["comparison", models, many]),
        "phases, 1 alloy of five": (["phases", alloys[0], *model], ["phases", TENSORNET, alloys[0]]),
        "phases, 1,000 alloys": (["phases", *alloys, *model], ["phases", TENSORNET, *alloys]),
        "screen, quick": (
            ["screen", *model, "--elements", system, "--protocol", "quick"],
            ["screen", TENSORNET, system, "quick"],
        ),
        "screen, default": (["screen", *model], ["screen", TENSORNET]),
        "refine, 1 round": (["refine", SCREEN, "--rounds", "1"], ["refine", SCREEN, "1"]),
    }


def timed(parent, *command):
    folder, cache = tempfile.mkdtemp(dir=parent), os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    seconds(folder, cache, "aiida-lupine", "setup")
    if SCREEN in command:
        screen = f"screen --model {TENSORNET} --elements Mo,Nb,W --protocol quick --out screen"
        seconds(folder, cache, "aiida-lupine", *screen.split())
    return seconds(folder, cache, *command)


with tempfile.TemporaryDirectory() as scratch:
    for name, (arguments, (script, *rest)) in works(scratch).items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        by_command, given = (
            timed(scratch, "aiida-lupine", *arguments, "--out", "out"),
            [SCRIPTS / f"{script}.py", "out"],
        )
        row(f"{name}, by `verdi run`", "the command", by_command, timed(scratch, "verdi", "run", *given, *rest))
        row(f"{name}, from Python", "the command", by_command, timed(scratch, "python", "-c", PYTHON, *given, *rest))
