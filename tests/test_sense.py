"""Results that mean nothing fail or are flagged, and one crystal has one IEEE tensor."""

from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc111, fcc211, graphene, make_supercell, molecule, mx2, nanotube
from ase.spacegroup import crystal
from pymatgen.core.tensors import Tensor
from pymatgen.io.ase import AseAtomsAdaptor
from scipy.spatial.transform import Rotation

from aiida_lupine.elasticity.fit import flags_of
from aiida_lupine.elasticity.ieee import in_ieee_frame
from aiida_lupine.elasticity.moduli import rotated
from aiida_lupine.elasticity.symmetry import find_symmetry
from aiida_lupine.errors import CaseError
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.tasks import ElasticTask, RelaxTask
from aiida_lupine.workchains.protocols import load_protocol
from aiida_lupine.worker.cells import relax_structure
from aiida_lupine.worker.checks import check_relaxed, check_start
from aiida_lupine.worker.elastic import elastic
from aiida_lupine.worker.saddle import lowest_curvature

SKEW = [[1, 1, 0], [0, 1, 1], [1, 1, 1]]


class AnyModel:
    def __init__(self, cutoff):
        self.cutoff = cutoff

    def element_indices(self, numbers):
        return numbers


def fault(name):
    return ase.io.read(Path(__file__).parent / "faults" / "sense" / f"{name}.vasp")


def boxed(atoms, gap, axis=(0, 1, 2)):
    atoms.center(vacuum=gap / 2, axis=axis)
    atoms.pbc = True
    return atoms


def scaled(atoms, factor):
    atoms = atoms.copy()
    atoms.set_cell(atoms.cell * factor, scale_atoms=True)
    return atoms


def hexagonal(symbols, sites, a, c, group=194):
    return crystal(symbols, sites, spacegroup=group, cellpar=[a, a, c, 90, 90, 120])


def graphite(c):
    return hexagonal("CC", [(0, 0, 1 / 4), (1 / 3, 2 / 3, 1 / 4)], 2.46, c)


@pytest.fixture
def run(compute, potential):
    def one(atoms, **changes):
        task = ElasticTask(**load_protocol("elastic", "default")["task"] | changes)
        return compute(potential, {"": elastic(Frame.from_atoms(atoms), task, potential)})[""]

    return one


NOT_BULK = [
    (boxed(fcc111("Cu", (1, 1, 4)), 5, 2), "slabs"),
    (boxed(fcc211("Pt", (3, 1, 3)), 8, 2), "slabs"),
    (boxed(graphene(), 5.5, 2), "sheets"),
    (boxed(mx2(), 6, 2), "sheets"),
    (boxed(nanotube(4, 4), 6, (0, 1)), "wires"),
    (boxed(molecule("C6H6"), 6), "molecules"),
    (boxed(molecule("C60"), 7), "molecules"),
]
BULK = {
    "graphite": graphite(6.7),
    "graphite by PBE": graphite(8.8),
    "MoS2": hexagonal(["Mo", "S"], [(1 / 3, 2 / 3, 1 / 4), (1 / 3, 2 / 3, 0.621)], 3.16, 12.3),
    "h-BN": hexagonal("BN", [(1 / 3, 2 / 3, 1 / 4), (1 / 3, 2 / 3, 3 / 4)], 2.5, 6.66),
    "dry ice": crystal("CO", [(0, 0, 0), (0.1185,) * 3], spacegroup=205, cellpar=5.62),
    "sodalite": crystal(["Si", "O"], [(1 / 4, 1 / 2, 0), (0, 0.3526, 0.3526)], spacegroup=229, cellpar=8.96),
    "argon": bulk("Ar"),
    "uranium": crystal("U", [(0, 0.1025, 1 / 4)], spacegroup=63, cellpar=[2.85, 5.87, 4.96, 90, 90, 90]),
}


@pytest.mark.parametrize("cutoff", [4.5, 12])
@pytest.mark.parametrize(("atoms", "shape"), NOT_BULK)
def test_vacuum_is_found_in_any_cell_and_with_any_cutoff(atoms, shape, cutoff):
    for each in (atoms, make_supercell(atoms, SKEW), atoms.repeat((1, 2, 2))):
        with pytest.raises(CaseError, match=f"not a bulk crystal.*{shape}"):
            check_start(Frame.from_atoms(each), AnyModel(cutoff))


@pytest.mark.parametrize("name", BULK)
def test_layered_molecular_and_porous_crystals_are_sound(name):
    frame = Frame.from_atoms(make_supercell(BULK[name], SKEW))
    for factor in (0.9, 1, 1.2):
        start = frame.moved(factor * frame.lattice)
        check_start(start, AnyModel(6))
        check_relaxed(frame, start, AnyModel(6))


@pytest.mark.parametrize(
    ("relaxed", "start", "cause"),
    [
        *((scaled(bulk(element), 0.7), bulk(element), "collapsed") for element in ("Al", "Si", "Au", "W")),
        (Atoms("W2", [[0, 0, 0], [1.4, 0, 0]], cell=[3.2] * 3, pbc=True), bulk("W", cubic=True), "collapsed"),
        (scaled(bulk("Cu"), 1.7), bulk("Cu"), "torn apart"),
        (BULK["dry ice"], scaled(BULK["dry ice"], 0.75), "torn apart"),
        (boxed(graphene(), 5.5, 2), boxed(graphene(), 3.4, 2), "torn apart"),
    ],
)
def test_an_unsound_result_fails(relaxed, start, cause):
    with pytest.raises(CaseError, match=cause):
        check_relaxed(Frame.from_atoms(relaxed), Frame.from_atoms(start), AnyModel(6))


@pytest.mark.parametrize(
    ("name", "cause"), [("vacuum", "not a bulk crystal"), ("collapse", "collapsed"), ("torn_apart", "torn apart")]
)
def test_both_tasks_fail_with_the_cause(run, compute, potential, name, cause):
    assert cause in run(fault(name)).reason
    relaxing = relax_structure(Frame.from_atoms(fault(name)), RelaxTask(fmax=0.001), potential)
    assert cause in compute(potential, {"": relaxing})[""].reason


def test_a_bad_starting_volume_does_no_harm(run):
    magnesia = bulk("MgO", "rocksalt", 4.25)
    for factor in (0.75, 1.3):
        assert run(scaled(magnesia, factor)).value.k_vrh == pytest.approx(119.4, abs=0.5)


def test_a_saddle_is_flagged_and_keeps_its_moduli(run):
    looked, plain = run(fault("saddle")), run(fault("saddle"), any_crystal=False)
    assert flags_of(looked.value) == ["saddle"]
    assert (looked.value.k_vrh, looked.value.g_vrh) == pytest.approx((146.8, 85.3), abs=0.2)
    assert looked.value.elastic_tensor == plain.value.elastic_tensor
    assert plain.value.saddle is None
    assert plain.n_evaluations < looked.n_evaluations


@pytest.mark.parametrize(
    "atoms",
    [bulk("Cu", "hcp", a=2.54), bulk("Cu", "sc", 2.4).repeat(2), bulk("Cu", "bcc", 2.87).repeat((3, 2, 1))],
)
def test_the_lowest_curvature_is_the_full_hessians(compute, emt_potential, atoms):
    frame = Frame.from_atoms(atoms)
    moves = 0.002 * np.eye(3 * len(frame)).reshape(-1, len(frame), 3) @ np.linalg.inv(frame.lattice)
    ahead, behind = (
        np.array([e.forces.ravel() for e in emt_potential.evaluate([frame.moved(frame.lattice, x) for x in places])])
        for places in (frame.fractional + moves, frame.fractional - moves)
    )
    translations = np.tile(np.eye(3), len(frame))
    expected = np.linalg.eigvalsh((behind - ahead) / 0.004 + 100 * translations.T @ translations)[0]
    (at_rest,) = emt_potential.evaluate([frame])
    found = compute(emt_potential, {"": lowest_curvature(frame, at_rest.forces, 1e-3)})[""].value
    assert found == pytest.approx(expected, abs=0.05)


def test_quartz_has_one_sign(run):
    for name in ("quartz", "quartz_other_cell"):
        values = run(fault(name)).value
        assert values.elastic_tensor_ieee[0][3] == pytest.approx(9.9, abs=0.2)
        assert values.saddle is False


CELLS = [
    *((group, [4.1, 5.3, 6.2, 78, 99, 107]) for group in (1, 2)),
    *((group, [a, 5.3, 6.2, 90, beta, 90]) for group in (4, 7, 9, 12, 14, 15) for a, beta in [(4.1, 104), (9, 118)]),
    (10, [4.1, 5.3, 6.2, 90, 90, 90]),
    *((group, [6.2, b, 5.3, 90, 90, 90]) for group in (19, 38, 62, 63) for b in (4.1, 6.2)),
    *((group, [5.3, 5.3, c, 90, 90, 90]) for group in (75, 82, 88, 123) for c in (4.1, 5.3, 7)),
    *((group, [5.3, 5.3, 7, 90, 90, 120]) for group in (143, 148, 149, 152, 166, 176)),
    (198, [6, 6, 6, 90, 90, 90]),
]


@pytest.mark.parametrize(("group", "cell"), CELLS)
def test_one_crystal_has_one_ieee_tensor(group, cell):
    random = np.random.default_rng(group)
    atoms = crystal("CNO", random.random((3, 3)), spacegroup=group, cellpar=cell)
    frame, root = Frame.from_atoms(atoms), random.normal(0, 5, (6, 6))
    symmetry = find_symmetry(frame.lattice, frame.fractional, frame.numbers, 0.01)
    assert symmetry.space_group == group
    tensor = np.mean([rotated(root @ root.T, rotation) for rotation in symmetry.rotations], axis=0)
    expected = in_ieee_frame(tensor, frame)
    for matrix in (SKEW, np.diag([-1, -1, 1]), np.diag([1, -1, -2]), [[0, 1, 0], [1, 0, 0], [0, 0, 1]], -np.eye(3)):
        other, turn = make_supercell(atoms, matrix), Rotation.random(rng=random).as_matrix()
        other = other[random.permutation(len(other))]
        other.translate(random.random(3))
        other.set_cell(other.cell @ turn.T + random.normal(0, 1e-5, (3, 3)), scale_atoms=True)
        assert in_ieee_frame(rotated(tensor, turn), Frame.from_atoms(other)) == pytest.approx(expected, abs=0.05)
    if cell[0] != cell[2] and (group > 74 or cell[0] != cell[1]) and group != 10:  # pymatgen guesses at equal edges.
        theirs = rotated(tensor, np.array(Tensor.get_ieee_rotation(AseAtomsAdaptor.get_structure(atoms))))
        assert np.abs(expected) == pytest.approx(np.abs(theirs), abs=0.05)
