"""How well the verdicts rank alloys that were found to be single bcc. Arguments: Borg et al.'s table, and a model."""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from aiida_lupine import launch
from aiida_lupine.alloys.compositions import fractions_of
from aiida_lupine.profile import load_profile
from aiida_lupine.queries.workflows import workflow_record
from aiida_lupine.stability.verdict import Judge
from aiida_lupine.workchains.phases import PhasesWorkChain

table, model = sys.argv[1:]
with Path(table).open(encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
load_profile(create=True)
builder = PhasesWorkChain.get_builder_from_protocol(model=model, compositions=[row["formula"] for row in rows])
result = workflow_record(launch.run(builder))
judge, is_single = Judge(result.thermodynamics), np.array([row["single_bcc"] == "1" for row in rows])
melting = judge.mean_melting(fractions_of([each.composition for each in result.alloys], judge.system.elements))
onsets = np.array([np.inf if each.single_phase_from is None else each.single_phase_from for each in result.alloys])
scores = np.minimum(onsets / melting, 1)
area = mannwhitneyu(scores[~is_single], scores[is_single]).statistic / (is_single.sum() * (~is_single).sum())
print(f"AUC of the single-phase temperature over the melting point, on {len(rows)} alloys: {area:.2f}")
