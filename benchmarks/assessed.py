"""`phases` against assessed binaries, and its speed. Arguments: the table, and a model."""

import csv
import sys
import time
from pathlib import Path

import numpy as np

from aiida_lupine import launch
from aiida_lupine.profile import load_profile
from aiida_lupine.queries.workflows import workflow_record
from aiida_lupine.stability.verdict import Judge
from aiida_lupine.workchains.phases import PhasesWorkChain

table, model = sys.argv[1:]
with Path(table).open(encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
load_profile(create=True)


def judged(compositions):
    return workflow_record(
        launch.run(PhasesWorkChain.get_builder_from_protocol(model=model, compositions=compositions, max_jobs=1))
    )


right, errors, covered, firm = [], [], [], []
for row, alloy in zip(rows, judged([row["composition"] for row in rows]).alloys, strict=True):
    assessed = float(row["single_phase_from_K"] or "nan")
    right.append(alloy.single_phase == (assessed > 0))
    firm += [right[-1]] * (not alloy.borderline)
    if assessed > 0 and alloy.single_phase_from is not None:
        errors.append(abs(alloy.single_phase_from - assessed))
        covered.append(alloy.single_phase_interval90[0] <= assessed <= alloy.single_phase_interval90[1])
    if not right[-1]:
        print(f"{alloy.formula}: {alloy.single_phase}, from {alloy.single_phase_from} K; assessed {assessed} K")
print(
    f"{sum(right)} of {len(rows)} verdicts right, and {sum(firm)} of the {len(firm)} that are a plain yes or no; "
    f"median error {np.median(errors):.0f} K; "
    f"{sum(covered)} of {len(covered)} covered"
)

judge, random = Judge(judged(["HfMoNbTaTiVWZr"]).thermodynamics), np.random.default_rng(0)
x = random.dirichlet(np.ones(5), 100_000)
x = random.permuted(np.pad(x, ((0, 0), (0, 3))), axis=1)
start = time.perf_counter()
judge.verdicts(x, 1300, in_full=False)
print(f"100,000 verdicts on five of eight elements: {time.perf_counter() - start:.0f} s")
