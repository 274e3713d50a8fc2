"""Elastic tensors of any crystal, with real weights and no engine."""

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core.elasticity import ElasticTensor
from scipy.spatial.transform import Rotation

from aiida_lupine.calcfunctions.crystals import flags_of
from aiida_lupine.elasticity.moduli import moduli, rotated
from aiida_lupine.errors import InputError
from aiida_lupine.potentials.frames import Frame
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.readers.structures import as_crystal, read_frames
from aiida_lupine.workchains.protocols import load_protocol
from aiida_lupine.worker.elastic import elastic
from aiida_lupine.worker.protocol import ElasticTask
from aiida_lupine.worker.reference import matcalc_elastic

SI, MG, ZNO = bulk("Si"), bulk("Mg"), bulk("ZnO", "wurtzite", 3.29, c=5.3, u=0.38)
BI = bulk("Bi")


@pytest.fixture
def run(potential, compute):
    def one(atoms, **changes):
        task = ElasticTask(**load_protocol("elastic", "default")["task"] | changes)
        return compute(potential, {"": elastic(Frame.from_atoms(atoms), task, potential)})[""]

    return one


@pytest.fixture
def tensor(run):
    return lambda atoms, key="elastic_tensor", **changes: np.array(run(atoms, **changes).value[key])


def same(first, second, share=0.01):
    return np.abs(first - second).max() < share * np.abs(second).max()


def transformed(atoms, matrix):
    moved = atoms.copy()
    moved.set_cell(atoms.cell @ np.transpose(matrix), scale_atoms=True)
    return moved


@pytest.mark.parametrize(
    ("atoms", "expected"),
    [
        (SI, {11: 111.9, 12: 64.0, 44: 51.6}),
        (bulk("MgO", "rocksalt", 4.25), {11: 199.4, 12: 79.4, 44: 102.3}),
        (bulk("Cu"), {11: 171.8, 12: 121.5, 44: 74.9}),
        (ZNO, {11: 172.7, 12: 108.5, 13: 93.5, 33: 174.7, 44: 31.7}),
    ],
)
def test_matcalcs_values(tensor, atoms, expected):
    found = tensor(atoms)
    assert {ij: found[ij // 10 - 1, ij % 10 - 1] for ij in expected} == pytest.approx(expected, abs=1)


def test_clamped_ions_give_matcalcs_stiffer_silicon(tensor, tensornet, compute):
    task = ElasticTask(**load_protocol("elastic", "clamped")["task"])
    own = load_own_calculator(resolve_model(tensornet))
    theirs = compute(own, {"": matcalc_elastic(Frame.from_atoms(SI), task, own)})[""].value["elastic_tensor"]
    assert tensor(SI, relax_ions=False) == pytest.approx(np.array(theirs), abs=0.5)
    assert theirs[3][3] > 90


@given(st.integers(0, 10**6))
def test_moduli_and_rotations_are_pymatgens(seed):
    random = np.random.default_rng(seed)
    root, rotation = random.normal(0, 5, (6, 6)), Rotation.random(rng=random).as_matrix()
    matrix = root @ root.T + 30 * np.eye(6)
    ours, theirs = moduli(matrix), ElasticTensor.from_voigt(matrix)
    for name in ("k_voigt", "k_reuss", "k_vrh", "g_voigt", "g_reuss", "g_vrh", "universal_anisotropy"):
        assert ours[name] == pytest.approx(getattr(theirs, name))
    k, g = ours["k_vrh"], ours["g_vrh"]
    assert (ours["youngs_modulus"], ours["poisson_ratio"]) == pytest.approx(
        (9 * k * g / (3 * k + g), theirs.homogeneous_poisson)
    )
    assert rotated(matrix, rotation) == pytest.approx(np.array(theirs.rotate(rotation).voigt))
    assert moduli(rotated(matrix, rotation)) == pytest.approx(ours)


@pytest.mark.parametrize("atoms", [SI, MG, BI, bulk("In")])
def test_symmetry_changes_only_the_cost(run, atoms):
    on, off = run(atoms), run(atoms, symmetry=False)
    assert same(np.array(on.value["elastic_tensor"]), np.array(off.value["elastic_tensor"]))
    assert on.n_evaluations < off.n_evaluations


@pytest.mark.parametrize("atoms", [MG, ZNO, SI])
def test_a_rotated_crystal_has_the_rotated_tensor_and_the_same_ieee_one(tensor, atoms):
    rotation = Rotation.random(rng=1).as_matrix()
    turned = transformed(atoms, rotation)
    assert same(tensor(turned), rotated(tensor(atoms), rotation))
    assert same(tensor(turned, "elastic_tensor_ieee"), tensor(atoms))


def test_the_choice_of_cell_does_not_matter(tensor):
    for other in (bulk("Si", cubic=True), SI.repeat((2, 1, 1))):
        assert same(tensor(other), tensor(SI), 0.002)
    assert same(tensor(MG.repeat((1, 2, 1))), tensor(MG), 0.005)


@pytest.mark.parametrize("atoms", [SI, ZNO])
def test_noise_and_another_volume_do_not_matter(tensor, atoms):
    rattled = atoms.copy()
    rattled.rattle(1e-5, seed=0)
    for other in (rattled, transformed(atoms, 1.04 * np.eye(3)), transformed(atoms, 0.97 * np.eye(3))):
        assert same(tensor(other), tensor(atoms))


@pytest.mark.parametrize(
    ("atoms", "changes", "cause"),
    [
        (bulk("Cs", "bcc", 6.2), {}, "atom 1 (Cs) has no neighbour inside the model's 5 A cutoff"),
        (bulk("Po", "sc", 3.3), {}, "the model has no parameters for Po"),
        (Atoms("Cu2", [[0, 0, 0], [0.1, 0, 0]], cell=[3, 3, 3], pbc=True), {}, "overlap"),
        (Atoms("Cu", cell=[0.5, 0.5, 0.5], pbc=True), {}, "collapsed"),
        (ZNO, {"max_steps": 2}, "did not converge"),
    ],
)
def test_a_hopeless_structure_fails_with_the_cause(run, atoms, changes, cause):
    assert cause in run(atoms, **changes).reason


def test_flags(run):
    assert flags_of(run(SI).value) == []
    assert "unstable" in flags_of(run(bulk("Mo", "fcc", 4.0)).value)
    assert "nonlinear" in flags_of(run(bulk("Mo"), shear_strains=[0.01, 0.08]).value)
    assert flags_of(run(transformed(bulk("Cu"), np.diag([1, 1, 1.05]))).value) == ["symmetry_changed"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Li2O.cif", ["Li8O4"]),
        ("V2O3.cif", ["O6V4"]),
        ("CuCl.cif", ["Cl8Cu8"]),
        ("MultiStructure.cif", ["Fe4Li4O16P4"] * 2),
        ("Li10GeP2S12_partial_occ.cif", "partial occupancy"),
        ("POSCAR_FePO4_negscale_vasp4", ["Fe4O16P4"]),
        ("POSCAR_ZnO_vasp4", ["O2Zn2"]),
        ("NaCl_results.extxyz", ["Cl4Na4"]),
        ("NaCl_traj_multiframe.xyz", ["Cl4Na4"] * 2),
        ("benzene_no_cell.xyz", "not periodic"),
    ],
)
@pytest.mark.parametrize(
    "saved", [lambda data: data, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n"]
)
def test_structure_files(shared, tmp_path, name, expected, saved):
    path = tmp_path / name
    path.write_bytes(saved((shared / "structures" / name).read_bytes()))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            as_crystal(*read_frames(path))
        return
    crystals = list(map(as_crystal, read_frames(path)))
    assert [crystal.get_chemical_formula() for crystal in crystals] == expected
    assert all(crystal.calc is None for crystal in crystals)
    if "negscale" in name:
        assert crystals[0].get_volume() == pytest.approx(300.7, abs=0.1)
