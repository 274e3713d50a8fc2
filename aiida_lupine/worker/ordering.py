"""The ordering task. It needs no potential: the task carries the expansion."""

import numpy as np

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.fused.cache import compiled_code_kept
from aiida_lupine.records.cases import OrderingValues
from aiida_lupine.records.tasks import OrderingTask
from aiida_lupine.worker.batching import Routine

with compiled_code_kept("monte_carlo"):
    from aiida_lupine.alloys.ordering import find_transition


def ordering(frame: Frame, task: OrderingTask) -> Routine[OrderingValues]:
    yield from ()  # A routine that asks for no evaluation.
    clusters = Clusters(task.elements, task.lattice, task.cutoffs)
    found = find_transition(
        clusters, np.array(task.parameters), frame.numbers, task.repeats, task.temperatures, task.sweeps, task.seed
    )
    return OrderingValues.of(found, n_atoms=len(frame))
