"""The first of three steps: which strains to apply. Any method can then evaluate them, and `fit` takes the stresses."""

from dataclasses import dataclass

from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.strains import deformation_gradient, independent_directions, unit_strain
from aiida_lupine.elasticity.symmetry import NO_SYMMETRY, find_symmetry
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.tasks import ElasticTask


@dataclass(frozen=True)
class StrainPlan:
    crystal: Frame
    """Relaxed."""
    space_group: int
    rotations: Floats
    """The point group that the fit may use."""
    amounts: dict[int, list[float]]
    """The strains along each Voigt direction that is needed, the smallest first."""

    def strained_lattice(self, direction: int, amount: float) -> Floats:
        return self.crystal.lattice @ deformation_gradient(amount * unit_strain(direction)).T


def plan_strains(crystal: Frame, task: ElasticTask) -> StrainPlan:
    """As few strains of a relaxed crystal as its symmetry allows."""
    symmetry = find_symmetry(crystal.lattice, crystal.fractional, crystal.numbers, task.symprec)
    rotations = (symmetry if task.symmetry else NO_SYMMETRY).rotations
    shears = task.shear_strains + ([task.small_shear] if task.small_shear else [])
    amounts = {}
    for direction in independent_directions(rotations):
        sizes = sorted(set(shears if direction.is_shear else task.normal_strains))
        signs = (1, -1) if direction.both_signs else (1,)
        amounts[direction.index] = [sign * size for size in sizes for sign in signs]
    return StrainPlan(crystal, symmetry.space_group, rotations, amounts)
