"""Elastic tensors of any crystal, with no engine: the rules on EMT, and known values on real weights."""

import functools

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core.elasticity import ElasticTensor
from scipy.spatial.transform import Rotation

from aiida_lupine.elasticity.fit import flags_of
from aiida_lupine.elasticity.moduli import moduli, rotated
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.workchains.protocols import load_protocol
from aiida_lupine.worker.elastic import elastic
from aiida_lupine.worker.reference import matcalc_elastic

SI, MG, ZNO = bulk("Si"), bulk("Mg"), bulk("ZnO", "wurtzite", 3.29, c=5.3, u=0.38)
BI = bulk("Bi")
FCC, HCP = bulk("Cu"), bulk("Cu", "hcp", a=2.54)  # In hcp the ions move under strain.
TETRAGONAL = Atoms("CuPt", scaled_positions=[[0, 0, 0], [0.5, 0.5, 0.5]], cell=[2.75, 2.75, 3.6], pbc=True)
RHOMBOHEDRAL = bulk("Cu", a=3.78).repeat((2, 1, 1))
RHOMBOHEDRAL.symbols = "CuPt"
ACENTRIC = bulk("Cu", "hcp", a=2.65)  # Like wurtzite, it has no centre of inversion.
ACENTRIC.symbols = "CuPt"


@pytest.fixture
def runner(compute):
    def one(potential, atoms, **changes):
        task = ElasticTask(**load_protocol("elastic", "default")["task"] | changes)
        return compute(potential, {"": elastic(Frame.from_atoms(atoms), task, potential)})[""]

    return lambda potential: functools.partial(one, potential)


@pytest.fixture
def run(runner, emt_potential):
    return runner(emt_potential)


@pytest.fixture
def run_real(runner, potential):
    return runner(potential)


def tensor(run, key="elastic_tensor"):
    return np.array(getattr(run.value, key))


def same(first, second, share=0.01):
    return np.abs(first - second).max() < share * np.abs(second).max()


def transformed(atoms, matrix):
    moved = atoms.copy()
    moved.set_cell(atoms.cell @ np.transpose(matrix), scale_atoms=True)
    return moved


def test_matcalcs_values(run_real):
    for atoms, expected in [
        (SI, {11: 111.9, 12: 64.0, 44: 51.6}),
        (bulk("MgO", "rocksalt", 4.25), {11: 199.4, 12: 79.4, 44: 102.3}),
        (bulk("Cu"), {11: 171.8, 12: 121.5, 44: 74.9}),
        (ZNO, {11: 172.7, 12: 108.5, 13: 93.5, 33: 174.7, 44: 31.7}),
    ]:
        found = tensor(run_real(atoms))
        assert {ij: found[ij // 10 - 1, ij % 10 - 1] for ij in expected} == pytest.approx(expected, abs=1), atoms


def test_clamped_ions_give_matcalcs_stiffer_silicon(run_real, tensornet, compute):
    task = ElasticTask(**load_protocol("elastic", "clamped")["task"])
    own = load_own_calculator(resolve_model(tensornet))
    theirs = compute(own, {"": matcalc_elastic(Frame.from_atoms(SI), task, own)})[""].value.elastic_tensor
    assert tensor(run_real(SI, relax_ions=False)) == pytest.approx(np.array(theirs), abs=0.5)
    assert theirs[3][3] > 90


@given(st.integers(0, 10**6))
def test_moduli_and_rotations_are_pymatgens(seed):
    random = np.random.default_rng(seed)
    root, rotation = random.normal(0, 5, (6, 6)), Rotation.random(rng=random).as_matrix()
    matrix = root @ root.T + 30 * np.eye(6)
    ours, theirs = moduli(matrix).to_dict(), ElasticTensor.from_voigt(matrix)
    for name in ("k_voigt", "k_reuss", "k_vrh", "g_voigt", "g_reuss", "g_vrh", "universal_anisotropy"):
        assert ours[name] == pytest.approx(getattr(theirs, name))
    k, g = ours["k_vrh"], ours["g_vrh"]
    assert (ours["youngs_modulus"], ours["poisson_ratio"]) == pytest.approx(
        (9 * k * g / (3 * k + g), theirs.homogeneous_poisson)
    )
    assert rotated(matrix, rotation) == pytest.approx(np.array(theirs.rotate(rotation).voigt))
    assert moduli(rotated(matrix, rotation)).to_dict() == pytest.approx(ours)


def check_symmetry(run, atoms):
    on, off = run(atoms), run(atoms, symmetry=False)
    assert same(tensor(on), tensor(off)), atoms
    assert on.n_evaluations < off.n_evaluations, atoms


def check_rotation(run, atoms):
    rotation = Rotation.random(rng=1).as_matrix()
    upright, turned = tensor(run(atoms)), run(transformed(atoms, rotation))
    assert same(tensor(turned), rotated(upright, rotation)), atoms
    assert same(tensor(turned, "elastic_tensor_ieee"), upright), atoms


def check_cells(run, cubic, conventional, hexagonal):
    for other in (conventional, cubic.repeat((2, 1, 1))):
        assert same(tensor(run(other)), tensor(run(cubic)), 0.002), other
    assert same(tensor(run(hexagonal.repeat((1, 2, 1)))), tensor(run(hexagonal)), 0.005)


def check_noise_and_volume(run, atoms):
    rattled, expected = atoms.copy(), tensor(run(atoms))
    rattled.rattle(1e-5, seed=0)
    for other in (rattled, transformed(atoms, 1.04 * np.eye(3)), transformed(atoms, 0.97 * np.eye(3))):
        assert same(tensor(run(other)), expected), other


@pytest.mark.parametrize("atoms", [FCC, HCP, RHOMBOHEDRAL, TETRAGONAL])
def test_symmetry_changes_only_the_cost(run, atoms):
    check_symmetry(run, atoms)


@pytest.mark.parametrize("atoms", [HCP, ACENTRIC, FCC])
def test_a_rotated_crystal_has_the_rotated_tensor_and_the_same_ieee_one(run, atoms):
    check_rotation(run, atoms)


def test_the_choice_of_cell_does_not_matter(run):
    check_cells(run, FCC, bulk("Cu", cubic=True), HCP)


@pytest.mark.parametrize("atoms", [FCC, ACENTRIC])
def test_noise_and_another_volume_do_not_matter(run, atoms):
    check_noise_and_volume(run, atoms)


def test_the_same_rules_hold_for_open_crystals_on_real_weights(run_real):
    for atoms in (SI, MG, BI, bulk("In")):
        check_symmetry(run_real, atoms)
    for atoms in (MG, ZNO, SI):
        check_rotation(run_real, atoms)
    check_cells(run_real, SI, bulk("Si", cubic=True), MG)
    for atoms in (SI, ZNO):
        check_noise_and_volume(run_real, atoms)
    assert flags_of(run_real(SI).value) == []
    assert "unstable" in flags_of(run_real(bulk("Mo", "fcc", 4.0)).value)
    assert "nonlinear" in flags_of(run_real(bulk("Mo"), shear_strains=[0.01, 0.08]).value)


@pytest.mark.parametrize(
    ("atoms", "changes", "cause"),
    [
        (bulk("Cu", "sc", 6.2), {}, "atom 1 (Cu) has no neighbour inside the model's 6 A cutoff"),
        (bulk("Po", "sc", 3.3), {}, "the model has no parameters for Po"),
        (Atoms("Cu2", [[0, 0, 0], [0.1, 0, 0]], cell=[3, 3, 3], pbc=True), {}, "overlap"),
        (Atoms("Cu", cell=[0.5, 0.5, 0.5], pbc=True), {}, "collapsed"),
        (ACENTRIC, {"max_steps": 2}, "did not converge"),
    ],
)
def test_a_hopeless_structure_fails_with_the_cause(run, atoms, changes, cause):
    assert cause in run(atoms, **changes).reason


def test_flags(run):
    assert flags_of(run(FCC).value) == []
    assert "unstable" in flags_of(run(bulk("Cu", "sc", 2.4)).value)
    assert "nonlinear" in flags_of(run(FCC, shear_strains=[0.01, 0.08]).value)
    assert flags_of(run(transformed(bulk("Cu"), np.diag([1, 1, 1.05]))).value) == ["symmetry_changed"]
