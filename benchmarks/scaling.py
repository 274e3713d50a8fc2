"""Time per atom and peak memory as the cell grows, beside our own time at 216 atoms. Arguments name the models."""

import multiprocessing
import sys

from aiida_lupine.potentials import load_calculator
from benchmarks.common import NEQUIX, SEVENNETS, TENSORNET, cpu_seconds, oxide, peak_gigabytes, row, walk


def grow(model):
    calculator = load_calculator(model)
    small = cpu_seconds(walk, calculator, oxide(3), 10)[0] / (10 * 216)
    for atoms in (oxide((7, 6, 6)), oxide((14, 14, 13))):
        per_atom = cpu_seconds(walk, calculator, atoms, 2)[0] / (2 * len(atoms))
        notes = f"peak memory {peak_gigabytes():.2f} GB"
        row(f"{model}, MgO, {len(atoms)} atoms", "ours at 216 atoms", 1e3 * small, 1e3 * per_atom, "ms/atom", notes)


for name in sys.argv[1:] or (TENSORNET, *SEVENNETS, NEQUIX):
    # A first use imports torch. It has a process to itself, so that its memory is not counted.
    for step in (load_calculator, grow):
        process = multiprocessing.get_context("fork").Process(target=step, args=(name,))
        process.start()
        process.join()
