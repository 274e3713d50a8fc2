"""The ordering task. It needs no potential: the task carries the expansion."""

from typing import Any

import numpy as np

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.ordering import find_transition
from aiida_lupine.potentials.frames import Frame
from aiida_lupine.worker.batching import Routine
from aiida_lupine.worker.protocol import OrderingTask


def ordering(frame: Frame, task: OrderingTask) -> Routine[dict[str, Any]]:
    yield from ()  # A routine that asks for no evaluation.
    clusters = Clusters(task.elements, task.lattice, task.cutoffs)
    found = find_transition(
        clusters, np.array(task.parameters), frame.numbers, task.repeats, task.temperatures, task.sweeps, task.seed
    )
    return found | {"n_atoms": len(frame)}
