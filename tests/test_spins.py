"""The search for antiparallel spins. A model stands in for DFT, with an energy added for each order."""

import numpy as np
import pytest
from ase.build import bulk
from ase.spacegroup import crystal
from test_guiding import assert_close, dft_settings, scf

from aiida_lupine.dft import hessians
from aiida_lupine.dft.cells import may_turn_over, primitive
from aiida_lupine.dft.guiding import Request, advance
from aiida_lupine.dft.spins import antiparallel_orders
from aiida_lupine.elasticity.symmetry import symmetry_dataset
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.structures import to_atoms, to_node
from aiida_lupine.potentials import load_calculator
from aiida_lupine.workchains.elastic import elastic_task
from aiida_lupine.worker.elastic import elastic
from aiida_lupine.worker.hessian import hessian

NIO = bulk("NiO", "rocksalt", 4.18)
MNF2 = crystal(["Mn", "F"], [(0, 0, 0), (0.305, 0.305, 0)], spacegroup=136, cellpar=[4.87, 4.87, 3.31, 90, 90, 90])
LAFEO3 = crystal(["La", "Fe", "O"], [(0, 0, 0), (0.5, 0.5, 0.5), (0.5, 0.5, 0)], spacegroup=221, cellpar=3.93)
FE3O4 = crystal(["Fe", "Fe", "O"], [(0.125,) * 3, (0.5,) * 3, (0.255,) * 3], spacegroup=227, setting=2, cellpar=8.39)


def orders_of(atoms, most_atoms=200):
    cell = primitive(Frame.from_atoms(atoms)).cell
    return antiparallel_orders(cell, may_turn_over(cell, True), 3, most_atoms)


def described(order):
    cell = order.sublattices
    return len(cell), symmetry_dataset(cell.lattice, cell.fractional, cell.numbers, 1e-3).number, abs(order.spins.sum())


@pytest.mark.parametrize(
    ("atoms", "known"),
    [
        (bulk("Cr"), (2, 221, 0)),  # Corners against centres
        (NIO, (4, 166, 0)),  # Sheets along (111)
        (MNF2, (6, 65, 0)),
        (LAFEO3, (10, 225, 0)),  # G-type
        (FE3O4, (14, 227, 2)),  # Tetrahedral against octahedral sites
    ],
    ids=lambda each: each.get_chemical_formula(empirical=True) if hasattr(each, "cell") else "",
)
def test_the_known_order_is_among_those_tried(atoms, known):
    found = list(map(described, orders_of(atoms)))
    assert known in found
    assert len(found) <= 3


def test_equivalent_orders_are_tried_once():
    assert [len(orders_of(each)) for each in (bulk("Cr"), NIO)] == [2, 2]


def test_none_is_tried_without_cause_or_in_too_large_a_cell():
    assert orders_of(bulk("Ni")) == orders_of(bulk("MgO", "rocksalt", 4.2)) == orders_of(NIO, most_atoms=3) == []
    assert not may_turn_over(Frame.from_atoms(NIO), has_moment=False).any()
    assert [len(each.cell) for each in orders_of(MNF2, most_atoms=8)] == [6]


@pytest.mark.parametrize("returns_none", ["true", "false"])
def test_atoms_in_one_place_get_no_order_however_spglib_reports_them(returns_none, monkeypatch):
    monkeypatch.setenv("SPGLIB_OLD_ERROR_HANDLING", returns_none)
    assert orders_of(bulk("Fe") + bulk("Fe")) == []


def test_a_cell_with_many_spins_turns_equivalent_atoms_together():
    atoms = bulk("Fe", cubic=True).repeat(3)
    atoms.symbols[0] = "Al"
    assert [len(each.cell) for each in orders_of(atoms, most_atoms=54)] == [54] * 3


def test_a_node_has_a_kind_for_each_sublattice(profile):
    order = orders_of(NIO)[0]
    node = to_node(order.cell.to_atoms(), spins=order.spins.tolist())
    assert node.get_site_kindnames() == ["Ni", "O", "Ni1", "O"]
    assert to_atoms(node).get_chemical_formula() == "Ni2O2"


@pytest.fixture(scope="module")
def oxide(shared, compute):
    truth = load_calculator("nequix-oam-1").potential
    plain = compute(truth, {0: elastic(Frame.from_atoms(NIO), elastic_task(), truth)})[0].value
    start = Frame.from_geometry(plain.relaxed)
    return truth, start, compute(truth, {0: hessian(primitive(start).cell, truth)})[0].value.hessian, plain


def test_the_guide_of_a_doubled_cell_is_right_for_moves_that_repeat(oxide, compute):
    truth, start, guide, _ = oxide
    exact = compute(truth, {0: hessian(orders_of(start.to_atoms())[0].cell, truth)})[0].value.hessian
    step = np.random.default_rng(0).normal(size=12)
    repeated = np.concatenate([step, step[6:]])
    assert hessians.doubled(guide) @ repeated == pytest.approx(exact @ repeated, rel=0.03, abs=0.3)


@pytest.mark.parametrize(
    ("gain", "mesh_error", "state"),
    [(0.1, 0, "antiferromagnetic"), (0.01, 0.02, "antiferromagnetic"), (-0.01, -0.02, "ferromagnetic")],
)
def test_the_lowest_order_gives_the_tensor_whatever_the_meshes_errors(oxide, gain, mesh_error, state):
    truth, start, guide, plain = oxide
    done = []
    while isinstance(step := advance(start, guide, dft_settings(), done), Request):
        size, is_turned = len(step.cells[0]), bool(step.task.spins)
        shift = size * (mesh_error * (size > 2) - gain * is_turned)
        for each in truth.evaluate(step.cells):
            done.append(scf(each._replace(energy=each.energy + shift), absolute_moment=1, moment=not is_turned))
    assert (step.magnetic_state, step.n_atoms) == (state, 4 if gain > 0 else 2)
    assert_close(step.elastic_tensor, plain.elastic_tensor)
    assert_close(step.elastic_tensor_ieee, plain.elastic_tensor_ieee)
