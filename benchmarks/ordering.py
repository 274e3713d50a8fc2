"""Monte Carlo trials against mchammer's on the same expansion and cell, and one whole ordering temperature."""

import numpy as np
from icet import ClusterExpansion
from mchammer.calculators import ClusterExpansionCalculator
from mchammer.ensembles import CanonicalEnsemble

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.interactions import interactions_of
from aiida_lupine.alloys.lattices import LATTICES, lattice_cell
from aiida_lupine.alloys.metropolis import run_sweeps
from aiida_lupine.alloys.ordering import find_transition
from benchmarks.common import cpu_seconds, row

ELEMENTS = ["Mo", "Ta", "Nb", "W", "V", "Ti", "Zr", "Hf", "Cr", "Fe", "Co", "Ni"]
REPEATS, TEMPERATURE, PEER_TRIALS, SWEEPS = 6, 1000, 15_000, 1000

for lattice, size in [("bcc", 2), ("bcc", 4), ("bcc", 8), ("bcc", 12), ("fcc", 2), ("fcc", 5)]:
    clusters, random = Clusters(ELEMENTS[:size], lattice, LATTICES[lattice].cutoffs), np.random.default_rng(0)
    parameters = random.normal(0, 10, len(clusters))
    cell = lattice_cell(lattice, REPEATS)
    decoration = random.permutation(len(cell)) % size
    cell.numbers = clusters.numbers[decoration]

    calculator = ClusterExpansionCalculator(cell, ClusterExpansion(clusters.space, 1e-3 * parameters))
    never = {"ensemble_data_write_interval": 10**9, "trajectory_write_interval": 10**9}
    ensemble = CanonicalEnsemble(cell, calculator, TEMPERATURE, random_seed=0, **never)
    ensemble.run(100)
    theirs = cpu_seconds(ensemble.run, PEER_TRIALS)[0] / PEER_TRIALS

    terms = interactions_of(clusters, parameters, REPEATS)
    run_sweeps(terms, decoration, TEMPERATURE, 1, random)
    ours = cpu_seconds(run_sweeps, terms, decoration, TEMPERATURE, SWEEPS, random)[0] / (SWEEPS * len(cell))
    whole, found = cpu_seconds(find_transition, clusters, parameters, cell.numbers, REPEATS, [100, 4000], 200, 0)
    notes = f"the whole search takes {whole:.1f} s and finds {found.ordering_kind or 'no transition'}"
    row(f"A Monte Carlo trial, {size} elements on {lattice}", "mchammer", 1e6 * theirs, 1e6 * ours, "µs", notes)
