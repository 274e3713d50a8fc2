"""CPU time of arms A and C for the 16 metals, beside matcalc, with the model loaded."""

import numpy as np

from aiida_lupine.elasticity.symmetry import prototype_symmetry
from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.potentials.names import OFFLINE_MODELS
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.workchains.protocols import load_protocol
from aiida_lupine.worker.batching import run_batched
from aiida_lupine.worker.elastic import elastic
from benchmarks.common import METALS, OTHER_MATGL, TENSORNET, cpu_seconds, peer_calculator, preprint_constants, row

TASK = load_protocol("benchmark", "default")["task"]


def ours(potential, supercell):
    prototype_symmetry.cache_clear()  # As in a new job.
    task = ElasticTask(**TASK, supercell=supercell)
    routines = [(element, elastic(Frame.from_atoms(cell), task, potential)) for element, cell in METALS.items()]
    return {run.label: cubic_constants(np.array(run.value.elastic_tensor)) for run in run_batched(potential, routines)}


def theirs(calculator, supercell):
    return {element: preprint_constants(calculator, cell.repeat(supercell)) for element, cell in METALS.items()}


for model, supercell in [*((name, 1) for name in (TENSORNET, OTHER_MATGL, *OFFLINE_MODELS)), (TENSORNET, 3)]:
    our_seconds, found = cpu_seconds(ours, load_calculator(model).potential, supercell)
    their_seconds, expected = cpu_seconds(theirs, peer_calculator(model), supercell)
    gap = max(np.abs(found[element] - expected[element]).max() for element in METALS)
    arm = "A" if supercell == 1 else "C"
    row(f"Arm {arm}, {model}", "matcalc", their_seconds, our_seconds, notes=f"constants within {gap:.2f} GPa")
