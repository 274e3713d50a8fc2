"""pycalphad's equilibria 25 K below and above our single-phase temperature. The argument is a `phases.json`."""

import json
import sys
from pathlib import Path

import numpy as np
import pycalphad
from pycalphad import variables as v

from aiida_lupine.records.stability import PhasesFile
from aiida_lupine.stability.tdb import tdb_text
from aiida_lupine.stability.verdict import Judge

system = PhasesFile.from_dict(json.loads(Path(sys.argv[1]).read_bytes())).thermodynamics
judge, database, random = Judge(system), pycalphad.Database(tdb_text(system)), np.random.default_rng(0)
agreed = []
while len(agreed) < 30:
    present = np.sort(random.choice(len(system.elements), 2 + len(agreed) % 4, replace=False))
    x = np.zeros(len(system.elements))
    x[present] = random.dirichlet(np.full(len(present), 5))
    _, onset, end = judge.ranges(x[None])[0, 0]
    if onset < 100 or end < onset + 30:
        continue
    names = [system.elements[index].upper() for index in present]
    shares = dict(zip(map(v.X, names[1:]), x[present[1:]], strict=True))
    conditions = {v.T: [onset - 25, onset + 25], v.P: 1e5, v.N: 1, **shares}
    found = pycalphad.equilibrium(database, names, list(database.phases), conditions)
    below, above = ([str(name) for name in row if name] for row in found.Phase.values.reshape(2, -1))
    agreed.append(len(above) == 1 and below != above)
    if not agreed[-1]:
        print(names, x[present].round(2), onset, below, above)
print(f"{sum(agreed)} of {len(agreed)} alloys of two to five elements agree within 25 K")
