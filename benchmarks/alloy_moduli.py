"""The elastic rung's Young's modulus against measured bcc alloys. Arguments: the table, and a model."""

import csv
import re
import sys
from pathlib import Path

import numpy as np
from ase.data import atomic_numbers

from aiida_lupine.alloys.lattices import counts_around, edge_of, lattice_cell, quasirandom_decorations
from aiida_lupine.alloys.stiffness import cell_constants, element_errors
from aiida_lupine.calcfunctions.alloy_moduli import targets_on
from aiida_lupine.calcfunctions.rungs.elastic import cubic_average
from aiida_lupine.elasticity.metals import atomic_volume, cubic_cell
from aiida_lupine.elasticity.moduli import moduli
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.readers.compositions import parse_composition
from aiida_lupine.workchains.elastic import elastic_task
from aiida_lupine.worker.batching import run_batched
from aiida_lupine.worker.elastic import elastic

CELLS, REPEATS = 4, 3  # As in a default screen.
table, model = sys.argv[1:]
with Path(table).open(encoding="utf-8") as file:
    rows = [row for row in csv.DictReader(file) if row["lattice"] == "bcc"]
potential = load_calculator(model).potential


def computed(cells):
    routines = [(name, elastic(Frame.from_atoms(cell), elastic_task(), potential)) for name, cell in cells.items()]
    return {run.label: run.value for run in run_batched(potential, routines) if run.value}


def cells_of(formula):
    elements = sorted(set(re.findall("[A-Z][a-z]?", formula)))
    x = np.array(parse_composition(formula, elements))
    cell = lattice_cell("bcc", REPEATS, edge_of("bcc", x @ list(map(atomic_volume, elements))))
    numbers = np.array([atomic_numbers[element] for element in elements])
    for row in quasirandom_decorations(counts_around(x, len(cell), CELLS), "bcc", REPEATS, np.random.default_rng(0)):
        cell.numbers = numbers[row]
        yield cell.copy()


targets = targets_on("bcc")
pure = computed({element: cubic_cell(element, "bcc") for element in targets})
errors = element_errors({element: cell_constants(cell) for element, cell in pure.items()}, targets)
ideal, misses, covered = Frame.from_atoms(lattice_cell("bcc", REPEATS)), [], 0
for row in rows:
    measured = float(row["youngs_modulus_GPa"])
    found = cubic_average(list(computed(dict(enumerate(cells_of(row["formula"])))).values()), ideal, errors)
    if found.elastic_tensor is None:
        print(f"{row['formula']}: {found.elastic_reason}", flush=True)
        misses.append([np.inf, np.inf])
        continue
    own, (low, high) = moduli(np.array(found.elastic_tensor)).youngs_modulus, found.youngs_interval90
    misses.append([abs(own - measured), abs(found.youngs_modulus - measured)])
    covered += low <= measured <= high
    print(
        f"{row['formula']}: measured {measured:.0f}, model {own:.0f}, corrected {found.youngs_modulus:.0f} "
        f"({low:.0f} to {high:.0f}) GPa from {found.n_elastic_cells} cells",
        flush=True,
    )
before, after = np.median(misses, axis=0)
print(f"Median error {before:.1f} GPa as computed, {after:.1f} corrected; {covered} of {len(rows)} covered")
