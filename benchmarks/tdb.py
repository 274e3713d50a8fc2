"""pycalphad's equilibria 25 K below and above our single-phase temperature. The argument is a `phases.json`.

pycalphad samples each phase, and can miss a second solution that has only just formed. Where it sees no change, it
gets more points, and then our compositions to start from. That counts only if its own Gibbs energy falls.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pycalphad
from pycalphad import variables as v

from aiida_lupine.records.stability import PhasesFile
from aiida_lupine.stability.mixtures import equilibrium
from aiida_lupine.stability.tangent import STEP
from aiida_lupine.stability.tdb import tdb_text
from aiida_lupine.stability.verdict import Judge

system = PhasesFile.from_dict(json.loads(Path(sys.argv[1]).read_bytes())).thermodynamics
judge, database, random = Judge(system), pycalphad.Database(tdb_text(system)), np.random.default_rng(0)


def solved(names, x, temperature, **sampling):
    """pycalphad's phases, and their Gibbs energy in J/mol."""
    conditions = {v.T: temperature, v.P: 1e5, v.N: 1, **dict(zip(map(v.X, names[1:]), x[1:], strict=True))}
    found = pycalphad.equilibrium(database, names, list(database.phases), conditions, calc_opts=sampling)
    return [str(name) for name in found.Phase.values.ravel() if name], found.GM.item()


def our_phases(present, x, temperature):
    found = equilibrium(judge.landscapes.of(present), round(temperature / STEP), x)
    points = np.array([point for _, point, _ in found])
    return dict.fromkeys(("BCC_A2", "FCC_A1", "HCP_A3", "LIQUID"), np.vstack([points, x, np.eye(len(x))]).clip(1e-12))


outcomes = Counter()
while outcomes.total() < 30:
    present = np.sort(random.choice(len(system.elements), 2 + outcomes.total() % 4, replace=False))
    x = np.zeros(len(system.elements))
    x[present] = random.dirichlet(np.full(len(present), 5))
    _, onset, end = judge.ranges(x[None])[0, 0]
    if onset < 100 or end < onset + 30:
        continue
    names = [system.elements[index].upper() for index in present]
    (below, energy), (above, _) = (solved(names, x[present], onset + offset) for offset in (-25, 25))
    outcome = "at its default density of points" if below != above else "disagree"
    retries = {
        "with more points": {"pdens": 2000},
        "from our phases' compositions": {"points": our_phases(present, x[present], onset - 25)},
    }
    for how, sampling in retries.items():
        if outcome == "disagree":
            below, lower = solved(names, x[present], onset - 25, **sampling)
            print(names, x[present].round(2), onset, f"{how}: {below}, {lower - energy:+.2f} J/mol")
            outcome = how if below != above and lower < energy else outcome
    outcomes[outcome if len(above) == 1 else "disagree"] += 1
print(f"{30 - outcomes['disagree']} of 30 alloys of two to five elements agree within 25 K:", dict(outcomes))
