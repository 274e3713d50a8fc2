"""CPU time to relax ions and cell of 50 random 54-atom alloys to the same tolerance."""

import numpy as np
from matcalc import RelaxCalc

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.worker.batching import run_batched
from aiida_lupine.worker.relax import relax
from benchmarks.common import TENSORNET, cpu_seconds, peer_calculator, random_alloy, row

FMAX = 0.02
CELLS = [random_alloy(3, seed) for seed in range(100, 150)]


def ours(potential):
    routines = [(n, relax(Frame.from_atoms(cell), FMAX, 500)) for n, cell in enumerate(CELLS)]
    energies = {run.label: run.value.evaluation.energy for run in run_batched(potential, routines)}
    return np.array([energies[n] for n in range(len(CELLS))])


def theirs(calculator):
    return np.array([RelaxCalc(calculator, fmax=FMAX).calc(cell)["energy"] for cell in CELLS])


our_seconds, found = cpu_seconds(ours, load_calculator(TENSORNET).potential)
their_seconds, expected = cpu_seconds(theirs, peer_calculator(TENSORNET))
gaps = 1e3 * (found - expected) / 54
notes = f"fmax {FMAX}; our energies minus theirs: {gaps.min():.2f} to {gaps.max():.2f} meV/atom"
row("Relaxing 50 alloy cells of 54 atoms", "matcalc", their_seconds, our_seconds, notes=notes)
