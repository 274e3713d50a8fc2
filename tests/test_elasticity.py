import numpy as np
import pytest
from ase.build import bulk
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core.elasticity import ElasticTensor, Strain
from scipy.spatial.transform import Rotation

from aiida_lupine.elasticity.strains import deformation_gradient, independent_directions, unit_strain
from aiida_lupine.elasticity.symmetry import find_symmetry
from aiida_lupine.elasticity.tensor import fit_tensor

CRYSTALS = {
    "cubic": bulk("Cu", cubic=True),
    "supercell": bulk("Mo", cubic=True).repeat((1, 1, 2)),
    "hexagonal": bulk("Mg"),
    "tetragonal": bulk("In"),
    "rhombohedral": bulk("Bi"),
    "triclinic": bulk("Cu", cubic=True),
}
CRYSTALS["triclinic"].rattle(0.1, seed=1)


def rotations_of(atoms):
    return find_symmetry(atoms.cell.array, atoms.get_scaled_positions(), atoms.numbers, 1e-3).rotations


@pytest.mark.parametrize(("name", "count"), [("cubic", 2), ("supercell", 2), ("hexagonal", 3), ("triclinic", 6)])
def test_symmetry_skips_equivalent_directions(name, count):
    assert len(independent_directions(rotations_of(CRYSTALS[name]))) == count


@given(st.sampled_from(sorted(CRYSTALS)), st.integers(0, 10**6), st.booleans())
def test_the_fit_recovers_any_allowed_tensor_in_any_frame(name, seed, rotated):
    random = np.random.default_rng(seed)
    atoms = CRYSTALS[name].copy()
    if rotated:
        atoms.set_cell(atoms.cell @ Rotation.random(rng=random).as_matrix(), scale_atoms=True)
    rotations = rotations_of(atoms)
    matrix = random.uniform(0, 100, (6, 6))
    generic = np.array(ElasticTensor.from_voigt(matrix + matrix.T))
    true = np.einsum("nia,njb,nkc,nld,abcd->ijkl", *[rotations] * 4, generic, optimize=True) / len(rotations)
    strains = np.array(
        [
            sign * 0.01 * unit_strain(direction.index)
            for direction in independent_directions(rotations)
            for sign in ((1, -1) if direction.both_signs else (1,))
        ]
    )
    stresses = np.einsum("ijkl,nkl->nij", true, strains) + 0.3 * np.eye(3)
    assert fit_tensor(strains, stresses, rotations) == pytest.approx(np.array(ElasticTensor(true).voigt), abs=1e-6)


def test_too_few_strains_are_refused():
    strains = np.array([0.01 * unit_strain(0), -0.01 * unit_strain(0)])
    with pytest.raises(ValueError, match="span only 3"):
        fit_tensor(strains, strains, rotations_of(CRYSTALS["cubic"]))


@pytest.mark.parametrize("index", range(6))
def test_deformations_are_pymatgens(index):
    strain = 0.06 * unit_strain(index)
    assert deformation_gradient(strain) == pytest.approx(np.array(Strain(strain).get_deformation_matrix()))
