"""The ordering task. It carries the expansion, and the model only relaxes a few cells."""

import numpy as np

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import edge_of, lattice_cell, left_lattice
from aiida_lupine.alloys.relaxed_order import scaled
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.base import Potential
from aiida_lupine.potentials.fused.cache import compiled_code_kept
from aiida_lupine.records.cases import OrderingValues, RelaxedDecorationsValues
from aiida_lupine.records.tasks import DecorationsTask, OrderingTask
from aiida_lupine.worker.batching import Routine
from aiida_lupine.worker.cells import decorations

with compiled_code_kept("monte_carlo"):
    from aiida_lupine.alloys.ordering import SAMPLE_REPEATS, find_transition, random_and_ordered


def ordering(frame: Frame, task: OrderingTask, potential: Potential) -> Routine[OrderingValues]:
    clusters, parameters = Clusters(task.elements, task.lattice, task.cutoffs), np.array(task.parameters)
    found = find_transition(
        clusters, parameters, frame.numbers, task.repeats, task.temperatures, task.sweeps, task.seed
    )
    if task.fmax and found.ordering_temperature:
        edge = edge_of(task.lattice, frame.volume / len(frame))
        sites = Frame.from_atoms(lattice_cell(task.lattice, SAMPLE_REPEATS, edge))
        numbers = random_and_ordered(clusters, parameters, frame.numbers, found.ordering_temperature, task.seed)
        cells = yield from decorations(list(map(sites.decorated, numbers)), DecorationsTask(fmax=task.fmax), potential)
        assert isinstance(cells, RelaxedDecorationsValues)
        rigid, relaxed = (np.subtract(*np.split(energies, 2)) for energies in (cells.energy, cells.relaxed_energy))
        if (rigid > 0).all() and cells.converged.all() and not left_lattice(cells.distortion, cells.displacement).any():
            found = scaled(found, rigid, relaxed, task.temperatures[0])
    return OrderingValues.of(found, n_atoms=len(frame))
