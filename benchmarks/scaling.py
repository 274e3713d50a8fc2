"""Time per atom and peak memory as the cell grows, beside our own time at 216 atoms."""

from aiida_lupine.potentials import load_calculator
from benchmarks.common import TENSORNET, cpu_seconds, oxide, peak_gigabytes, row, walk

calculator = load_calculator(TENSORNET)
small = cpu_seconds(walk, calculator, oxide(3), 20)[0] / (20 * 216)
for atoms in (oxide((7, 6, 6)), oxide((14, 14, 13))):
    per_atom = cpu_seconds(walk, calculator, atoms, 3)[0] / (3 * len(atoms))
    notes = f"peak memory {peak_gigabytes():.2f} GB"
    row(f"MgO, {len(atoms)} atoms", "ours at 216 atoms", 1e3 * small, 1e3 * per_atom, "ms/atom", notes)
