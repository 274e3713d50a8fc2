"""CPU time per atom of energy, forces and stress, one ASE calculator beside the other."""

import numpy as np
from ase.units import GPa

from aiida_lupine.potentials import load_calculator
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.names import resolve_model
from benchmarks.common import TENSORNET, cpu_seconds, oxide, random_alloy, row, walk

# As loaded, matgl keeps a training graph, which passes 20 GB at 2,000 atoms. Frozen, it is leaner and a little faster.
calculators = load_calculator(TENSORNET), load_own_calculator(resolve_model(TENSORNET)).calculator
for calculator in calculators:
    walk(calculator, oxide(1), 1)
for atoms in (random_alloy(3, 0), random_alloy(6, 1), random_alloy(10, 2), oxide(2), oxide(4), oxide((7, 6, 6))):
    steps = max(1, 1000 // len(atoms))
    (ours, found), (theirs, expected) = (cpu_seconds(walk, calculator, atoms, steps) for calculator in calculators)
    forces, stress = (np.abs(a - b).max() for a, b in zip(found, expected, strict=True))
    per_atom = 1e3 / (steps * len(atoms))
    work = f"One evaluation, {'MgO' if 8 in atoms.numbers else 'alloy'}, {len(atoms)} atoms"
    notes = f"forces within {forces:.0e} eV/A, stress {stress / GPa:.0e} GPa"
    row(work, "matgl", theirs * per_atom, ours * per_atom, "ms/atom", notes)
