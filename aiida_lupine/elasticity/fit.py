"""The last of three steps: from the stresses at the planned strains to a crystal's elastic values."""

from collections.abc import Sequence

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.ieee import in_ieee_frame
from aiida_lupine.elasticity.moduli import moduli
from aiida_lupine.elasticity.plan import StrainPlan
from aiida_lupine.elasticity.strains import unit_strain
from aiida_lupine.elasticity.symmetry import find_symmetry
from aiida_lupine.elasticity.tensor import fit_tensor
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.cases import ElasticValues, StressSample
from aiida_lupine.records.crystals import Flag
from aiida_lupine.records.tasks import ElasticTask

_NONLINEAR_ABOVE = 0.05


def describe_tensor(crystal: Frame, energy: float, tensor: Floats, task: ElasticTask) -> ElasticValues:
    """A relaxed crystal with its energy (eV), its tensor (GPa) and the moduli that follow."""
    optional = {}
    if task.any_crystal:
        optional["elastic_tensor_ieee"] = in_ieee_frame(tensor, crystal).tolist()
    return ElasticValues.of(
        moduli(tensor),
        n_atoms=len(crystal),
        energy=energy,
        relaxed=crystal.to_geometry(),
        elastic_tensor=tensor.tolist(),
        **optional,
    )


def fit_elastic(
    plan: StrainPlan,
    samples: list[StressSample],
    stress_at_rest: Floats,
    energy: float,
    given: Frame,
    task: ElasticTask,
) -> ElasticValues:
    """Fit the `samples`. The stress (GPa) and energy (eV) are the relaxed crystal's; `given` is it before relaxing."""

    def fit(normal: Sequence[float], shear: Sequence[float]) -> Floats:
        used = [each for each in samples if abs(each.strain) in (shear if each.direction >= 3 else normal)]
        strains = [np.zeros((3, 3)), *(each.strain * unit_strain(each.direction) for each in used)]
        stresses = [stress_at_rest, *(each.stress for each in used)]
        return fit_tensor(np.array(strains), np.array(stresses), plan.rotations)

    tensor = fit(task.normal_strains, task.shear_strains)
    found: dict[str, object] = {"space_group": plan.space_group, "samples": samples}
    if len(set(task.normal_strains)) > 1 or len(set(task.shear_strains)) > 1:
        inner, outer = (fit([end(task.normal_strains)], [end(task.shear_strains)]) for end in (min, max))
        found["nonlinearity"] = np.linalg.norm(outer - inner) / np.linalg.norm(tensor)
    if task.any_crystal:
        tolerance = 10 * task.symprec  # Looser, since files round their coordinates.
        for name, frame in (("space_group_as_given", given), ("space_group", plan.crystal)):
            found[name] = find_symmetry(frame.lattice, frame.fractional, frame.numbers, tolerance).space_group
    if task.small_shear:
        found["small_strain_tensor"] = fit(task.normal_strains, [task.small_shear]).tolist()
    return ElasticValues.of(describe_tensor(plan.crystal, energy, tensor, task), **found)


def flags_of(values: ElasticValues) -> list[Flag]:
    """What a user should know before relying on the tensor."""
    raised: dict[Flag, bool] = {
        "unstable": not values.stable,
        "nonlinear": (values.nonlinearity or 0) > _NONLINEAR_ABOVE,
        "symmetry_changed": values.space_group_as_given not in (None, values.space_group),
        "saddle": bool(values.saddle),
    }
    return [flag for flag, is_raised in raised.items() if is_raised]
