"""The elastic task as matcalc does it: slow, and the yardstick for our own."""

import numpy as np
from matcalc import ElasticityCalc
from matcalc.utils import to_ase_atoms

from aiida_lupine.elasticity.fit import describe_tensor
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.ase_bridge import CalculatorPotential
from aiida_lupine.records.cases import ElasticValues
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.worker.batching import Routine
from aiida_lupine.worker.checks import check_relaxed, check_start
from aiida_lupine.worker.elastic import starting_frame
from aiida_lupine.worker.saddle import with_saddle


def matcalc_elastic(given: Frame, task: ElasticTask, potential: CalculatorPotential) -> Routine[ElasticValues]:
    start = starting_frame(given, task)
    check_start(start, potential)
    result = ElasticityCalc(
        potential.calculator,
        fmax=task.fmax,
        norm_strains=[sign * strain for strain in task.normal_strains for sign in (-1, 1)],
        shear_strains=[sign * strain for strain in task.shear_strains for sign in (-1, 1)],
        relax_deformed_structures=task.relax_ions,
        relax_calc_kwargs={"max_steps": task.max_steps},
        units_GPa=True,
    ).calc(start.to_atoms())
    frame = Frame.from_atoms(to_ase_atoms(result["structure"]))
    check_relaxed(frame, start, potential)
    (at_rest,) = yield [frame]
    tensor = np.array(result["elastic_tensor"].voigt)
    values = describe_tensor(frame, at_rest.energy, (tensor + tensor.T) / 2, task)
    return (yield from with_saddle(values, frame, at_rest.forces, task))
