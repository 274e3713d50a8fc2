"""CPU time per atom of energy, forces and stress, one ASE calculator beside the other. Arguments name the models."""

import sys

import numpy as np
from ase.units import GPa

from aiida_lupine.errors import InputError
from aiida_lupine.potentials import load_calculator
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.names import resolve_model
from benchmarks.common import NEQUIX, SEVENNETS, TENSORNET, cpu_seconds, oxide, random_alloy, row, walk

CELLS = random_alloy(3, 0), oxide(2), random_alloy(6, 1), oxide(4), random_alloy(10, 2)
# Its makers' calculator takes 5 GB at 432 atoms.
NEQUIX_CELLS = *(random_alloy(repeats, 0) for repeats in (3, 4, 5, 6)), oxide(2)


def compare(model):
    # As loaded, matgl keeps a training graph, which passes 20 GB at 2,000 atoms. Frozen, it is leaner and faster.
    theirs, ours = load_own_calculator(resolve_model(model)).calculator, load_calculator(model)
    for atoms in NEQUIX_CELLS if model == NEQUIX else CELLS:
        # JAX compiles anew for each size of cell, which is not counted.
        walk(theirs, atoms if model == NEQUIX else CELLS[0], 1), walk(ours, atoms, 1)
        theirs.reset(), ours.reset()  # Or ASE would answer the first timed step from the warm-up's results.
        steps, our_steps = max(1, 200 // len(atoms)), max(2, 2000 // len(atoms))
        their_time, expected = cpu_seconds(walk, theirs, atoms, steps)
        our_time = cpu_seconds(walk, ours, atoms, our_steps)[0]
        forces, stress = (np.abs(a - b).max() for a, b in zip(walk(ours, atoms, steps), expected, strict=True))
        work = f"{model}, {'MgO' if 8 in atoms.numbers else 'alloy'}, {len(atoms)} atoms"
        notes = f"forces within {forces:.0e} eV/A, stress {stress / GPa:.0e} GPa"
        per_atom = 1e3 / len(atoms)
        row(
            work, "makers' calculator", per_atom * their_time / steps, per_atom * our_time / our_steps, "ms/atom", notes
        )


for name in sys.argv[1:] or (TENSORNET, *SEVENNETS, NEQUIX):
    try:
        compare(name)
    except (InputError, ImportError) as error:
        print(f"{name} is left out: {error}", file=sys.stderr)
