"""`python -m benchmarks.screen ID`: the accuracy and speed figures of a stored default screen, as in the docs."""

import csv
import sys
import time
import tracemalloc
from itertools import combinations
from pathlib import Path

import numpy as np
from ase.formula import Formula

from aiida_lupine import launch, profile
from aiida_lupine.alloys.compositions import Region, as_mapping
from aiida_lupine.queries.graph import load_workflow
from aiida_lupine.queries.screen import SCREEN_KINDS, load_surrogate
from aiida_lupine.queries.workflows import workflow_results
from aiida_lupine.workchains.scoring import ladder_builder, score

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

profile.load_profile()
screen = load_workflow(sys.argv[1], SCREEN_KINDS)
surrogate = load_surrogate(screen)
elements, random = surrogate.elements, np.random.default_rng(101)


def relaxed(compositions):
    return workflow_results(launch.run(ladder_builder(screen, score(screen, compositions))))["candidates"]


million = random.dirichlet(np.ones(len(elements)), 10**6)
start = time.perf_counter()
drives = surrogate.score(million)["conservative"]
seconds = time.perf_counter() - start
tracemalloc.start()
surrogate.score(million)
print(f"A million compositions: {seconds:.1f} s, {tracemalloc.get_traced_memory()[1] / 2**30:.2f} GB")
tracemalloc.stop()

corners = np.eye(len(elements))[np.arange(24) % len(elements)]
minor = random.uniform(0.04, 0.15, (24, 1))
groups = {
    "binary edges": Region.of(elements, most=2).sample(random, 36),
    "near corners": (1 - minor) * corners + minor * Region.of(elements, most=3).sample(random, 24),
    "interior": Region.of(elements, fewest=3).sample(random, 60),
}
rows = relaxed([as_mapping(x, elements) for group in groups.values() for x in group])
errors, sigmas = np.array([(row["drive"] - row["relaxed_drive"], row["sigma"]) for row in rows]).T
names = np.repeat(list(groups), [len(group) for group in groups.values()])
for name in (*groups, "all"):
    e, s = (each[(names == name) | (name == "all")] for each in (errors, sigmas))
    within = [f"{np.mean(np.abs(e) <= k * s):.0%}" for k in (1, 2)]
    print(f"{len(e)} fresh, {name}: RMSE {np.sqrt(np.mean(e**2)):.1f} meV/atom; within one and two sigma: {within}")

for name in ("MoTaW", "MoNbTaW"):
    (row,) = relaxed([name])
    share = np.mean(drives < row["conservative"])
    better = sum(other["conservative"] < row["conservative"] for other in screen.outputs.scores["rows"])
    print(f"{name}: {row['drive']:.1f} +- {row['sigma']:.1f}, relaxed {row['relaxed_drive']:.1f};", end=" ")
    print(f"{better} candidates and {share:.3%} of the million are better")
for size in (3, 4):
    ranked = sorted(
        score(screen, ["".join(each) for each in combinations(elements, size)])["rows"], key=lambda r: r["conservative"]
    )
    print(f"Best of {len(ranked)} equiatomic:", ["".join(sorted(row["composition"])) for row in ranked[:8]])

if DATA.is_dir():
    dft = {
        r["a"] + r["b"]: float(r["hmix_bcc_5050_meV"])
        for r in csv.DictReader((DATA / "chen2023_binary_mixing.csv").open())
    }
    ours = [row["mixing_enthalpy"] for row in relaxed(list(dft))]
    error, correlation = (
        np.abs(np.subtract(ours, list(dft.values()))).mean(),
        np.corrcoef(ours, list(dft.values()))[0, 1],
    )
    print(f"{len(dft)} binaries against DFT: MAE {error:.1f} meV/atom, r = {correlation:.2f}")
    phases, system = screen.outputs.phases["phases"], screen.outputs.system
    ground = dict(zip(elements, system["ground_energies"], strict=True))
    for row in csv.DictReader((DATA / "laves.csv").open()):
        minor, major = sorted(counts := Formula(row["formula"]).count(), key=counts.get)
        name = f"{minor}{major}2_{row['prototype']}"
        if phase := phases.get(name):
            formation = phase["energy"] - sum(x * ground[e] for e, x in phase["composition"].items())
            print(f"{name}: {formation:.0f} against DFT's {float(row['e_form_meV']):.0f} meV/atom")
