"""The guiding of DFT, with one model standing in for DFT and another, or a spoilt one, as the guide."""

import numpy as np
import pytest
from ase.build import bulk
from ase.data import chemical_symbols
from ase.spacegroup import crystal
from ase.units import GPa
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aiida_lupine.dft import coordinates
from aiida_lupine.dft.cells import first_task, main_task, primitive, refusal
from aiida_lupine.dft.guiding import Request, advance
from aiida_lupine.dft.straining import combined_strains
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.records.cases import Failure
from aiida_lupine.records.dft import DftSettings, ScfValues
from aiida_lupine.workchains.elastic import elastic_task
from aiida_lupine.workchains.protocols import load_protocol
from aiida_lupine.worker.elastic import elastic
from aiida_lupine.worker.hessian import hessian
from aiida_lupine.worker.relax import relax

CRYSTALS = {
    "Mo": bulk("Mo", cubic=True),
    "Si": bulk("Si"),
    "AlN": bulk("AlN", "wurtzite", a=3.11, c=4.98, u=0.382),
    "FeS2": crystal(["Fe", "S"], [(0, 0, 0), (0.385,) * 3], spacegroup=205, cellpar=[5.42] * 3 + [90] * 3),
    "SnO2": crystal(["Sn", "O"], [(0, 0, 0), (0.307, 0.307, 0)], spacegroup=136, cellpar=[4.8, 4.8, 3.2, 90, 90, 90]),
    "Al2O3": crystal(
        ["Al", "O"], [(0, 0, 0.352), (0.306, 0, 0.25)], spacegroup=167, cellpar=[4.8, 4.8, 13.1, 90, 90, 120]
    ),
    "FeB": crystal(
        ["Fe", "B"], [(0.177, 0.25, 0.125), (0.036, 0.25, 0.61)], spacegroup=62, cellpar=[5.4, 3, 4, 90, 90, 90]
    ),
}


def dft_settings(goal="tensor", **changes):
    cutoffs = {element: [30.0, 240.0] for element in chemical_symbols if element != "W"}
    fixed = {"goal": goal, "which": "all", "most_atoms": 20, "cutoffs": cutoffs}
    return DftSettings.from_dict(load_protocol("dft", "default")["settings"] | fixed | changes)


def scf(evaluation, **changes):
    plain = {"gap": 0, "moment": 0, "absolute_moment": 0, "core_seconds": 1} | changes
    return ScfValues(
        energy=evaluation.energy, forces=evaluation.forces.tolist(), stress=(evaluation.stress / GPa).tolist(), **plain
    )


def guided(start, guide, truth, chosen, changes=lambda done: {}):
    done = []
    while isinstance(step := advance(start, guide, chosen, done), Request):
        done += [scf(each, **changes(done)) for each in truth.evaluate(step.cells)]
    return step


@pytest.fixture
def value(compute):
    def run(potential, routine):
        ended = compute(potential, {"only": routine})["only"]
        assert ended.reason is None
        return ended.value

    return run


def assert_close(found, expected):
    assert (np.abs(np.subtract(found, expected)) < np.maximum(3, 0.03 * np.abs(expected))).all()


@pytest.mark.parametrize("name", CRYSTALS)
def test_one_model_guides_another_to_its_tensor_in_any_frame(name, potential, shared, value):
    truth, given_cell = load_calculator("nequix-oam-1").potential, Frame.from_atoms(CRYSTALS[name])
    turned = given_cell.moved(given_cell.lattice @ Rotation.random(random_state=1).as_matrix())
    start = value(potential, relax(turned, 0.001, 500)).frame
    guide = value(potential, hessian(primitive(start).cell, potential)).hessian
    found, plain = guided(start, guide, truth, dft_settings()), value(truth, elastic(turned, elastic_task(), truth))
    assert_close(found.elastic_tensor, plain.elastic_tensor)
    assert_close(found.elastic_tensor_ieee, plain.elastic_tensor_ieee)
    assert found.n_scf <= (8 if plain.space_group >= 195 else 24)


@pytest.fixture(scope="module")
def ordered_hcp(emt_potential, compute):
    """Hexagonal, with a free coordinate and ions that move under strain."""
    cell = [5.3, 5.3, 4.3, 90, 90, 120]
    atoms = crystal(["Au", "Cu"], [(1 / 3, 2 / 3, 0.25), (5 / 6, 2 / 3, 0.25)], spacegroup=194, cellpar=cell)
    plain = compute(emt_potential, {0: elastic(Frame.from_atoms(atoms), elastic_task(), emt_potential)})[0].value
    start = Frame.from_geometry(plain.relaxed)
    return start, compute(emt_potential, {0: hessian(primitive(start).cell, emt_potential)})[0].value.hessian, plain


@settings(max_examples=8)
@given(st.floats(0.3, 3), st.floats(0, 2), st.floats(0.96, 1.04))
def test_a_poor_guide_costs_steps_and_not_accuracy(emt_potential, ordered_hcp, stiffer, coupling, size):
    start, exact, plain = ordered_hcp
    guide = stiffer * exact
    guide[6:, :6] *= coupling
    guide[:6, 6:] *= coupling
    found = guided(start.moved(size * start.lattice), guide, emt_potential, dft_settings())
    assert_close(found.elastic_tensor, plain.elastic_tensor)


def test_clamped_ions_and_an_energy_alone(emt_potential, ordered_hcp, value):
    start, exact, plain = ordered_hcp
    swollen = start.moved(1.02 * start.lattice)
    clamped = value(emt_potential, elastic(start, elastic_task("clamped"), emt_potential)).elastic_tensor
    assert np.abs(np.subtract(clamped, plain.elastic_tensor)).max() > 4
    assert_close(guided(swollen, exact, emt_potential, dft_settings("clamped tensor")).elastic_tensor, clamped)
    found = guided(swollen, 1.3 * exact, emt_potential, dft_settings("energy"))
    assert found.energy / found.n_atoms == pytest.approx(plain.energy / plain.n_atoms, abs=0.002)
    assert found.n_scf <= 3


def test_no_number_comes_from_too_few_steps_or_from_two_magnetic_states(emt_potential, ordered_hcp):
    start, exact, _ = ordered_hcp
    unfinished = guided(start.moved(1.08 * start.lattice), exact, emt_potential, dft_settings(most_steps=1))
    assert "did not converge in 1 steps" in unfinished.reason
    flipped = guided(start, exact, emt_potential, dft_settings(), lambda done: {"absolute_moment": len(done) < 2})
    assert isinstance(flipped, Failure)
    assert "magnetic state" in flipped.reason


@pytest.mark.parametrize(
    ("group", "count"), [(2, 6), (10, 4), (47, 3), (83, 2), (123, 2), (147, 2), (164, 2), (191, 2), (200, 1), (221, 1)]
)
def test_the_fewest_strains_for_each_laue_class(group, count):
    edges = [5, 6, 7] if group < 75 else [5, 5, 7] if group < 195 else [7, 7, 7]
    angles = {2: [80, 85, 100], 10: [90, 100, 90]}.get(group, [90, 90, 120 if 143 <= group < 195 else 90])
    atoms = crystal(["Cu", "Al"], [(0.11, 0.27, 0.38), (0.33, 0.07, 0.19)], spacegroup=group, cellpar=edges + angles)
    assert len(combined_strains(coordinates.operations(primitive(Frame.from_atoms(atoms)).cell))) == count


def test_spin_and_mesh_follow_the_elements_and_the_first_calculation(emt_potential):
    chosen, nickel = dft_settings(), Frame.from_atoms(bulk("Ni"))
    (evaluation,) = emt_potential.evaluate([nickel])
    first = first_task(nickel, chosen)
    magnet, metal, insulator = (
        main_task(nickel, chosen, first, scf(evaluation, **found))
        for found in ({"absolute_moment": 0.6}, {}, {"gap": 2})
    )
    assert [task.spin for task in (first, magnet, metal, insulator)] == [True, True, False, False]
    assert (metal.mesh, insulator.mesh, insulator.smearing) == ([21] * 3, first.mesh, 0)
    for symbols, spin in (("TiAl", False), ("TiO", True), ("AlN", False)):
        assert first_task(Frame.from_atoms(bulk(symbols, "rocksalt", 4.2)), chosen).spin is spin


def test_a_long_centred_cell_is_reduced_and_gets_a_mesh_with_its_symmetry():
    atoms = crystal(["Mo", "Si"], [(0, 0, 0), (0, 0, 1 / 3)], spacegroup=139, cellpar=[3.2, 3.2, 9.6, 90, 90, 90])
    cell = primitive(Frame.from_atoms(atoms)).cell
    assert np.linalg.norm(cell.lattice, axis=1) == pytest.approx([3.2, 3.2, 5.307], abs=1e-3)
    assert len(coordinates.operations(cell)) == 16
    assert first_task(cell, dft_settings()).mesh == [8, 8, 8]


def test_refusals_name_their_cause():
    assert "has no W" in refusal(Frame.from_atoms(bulk("W")), dft_settings())
    assert "27 atoms" in refusal(Frame.from_atoms(bulk("Cu").repeat(3)), dft_settings())
