"""CPU time for the relaxed-ion tensors of 30 of de Jong's crystals, drawn at random, at the same tolerance."""

import sys

import numpy as np
from matcalc import ElasticityCalc

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.readers.reference import read_reference
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.workchains.protocols import load_protocol
from aiida_lupine.worker.batching import run_batched
from aiida_lupine.worker.elastic import elastic
from benchmarks.common import TENSORNET, cpu_seconds, peer_calculator, row

TASK = ElasticTask(**load_protocol("elastic", "default")["task"])
reference = read_reference()
CRYSTALS = {reference[n].name: reference[n].atoms for n in np.random.default_rng(2027).permutation(len(reference))[:30]}


def ours(potential):
    routines = [(name, elastic(Frame.from_atoms(atoms), TASK, potential)) for name, atoms in CRYSTALS.items()]
    return {run.label: run.value for run in run_batched(potential, routines)}


def theirs(calculator):
    strains = [sign * strain for strain in TASK.normal_strains for sign in (-1, 1)]
    peer = ElasticityCalc(
        calculator,
        fmax=TASK.fmax,
        norm_strains=strains,
        shear_strains=strains,
        relax_deformed_structures=True,
        units_GPa=True,
    )
    results = {}
    for name, atoms in CRYSTALS.items():
        results[name] = peer.calc(atoms.copy())
        gaps = gaps_of(name, results[name])
        print(
            f"matcalc: {name}, {len(atoms)} atoms; K and G differ by {gaps[0]:.1%} and {gaps[1]:.1%}", file=sys.stderr
        )
    return results


def gaps_of(name, result):
    return np.abs(
        [found[name].k_vrh / result["bulk_modulus_vrh"] - 1, found[name].g_vrh / result["shear_modulus_vrh"] - 1]
    )


our_seconds, found = cpu_seconds(ours, load_calculator(TENSORNET).potential)
their_seconds, expected = cpu_seconds(theirs, peer_calculator(TENSORNET))
gaps = np.array([gaps_of(name, result).max() for name, result in expected.items() if found[name].stable])
notes = f"K and G within 2% for {(gaps < 0.02).sum()} of {len(gaps)} stable ones; the worst is {gaps.max():.1%}"
row("Relaxed-ion tensors of 30 crystals", "matcalc", their_seconds, our_seconds, notes=notes)
