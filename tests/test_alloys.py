"""The screen's science, with no model and no engine."""

import numpy as np
import pytest
import spglib
from ase import Atoms
from hypothesis import given
from hypothesis import strategies as st

from aiida_lupine.alloys import lattices
from aiida_lupine.alloys.compositions import Region, as_mapping, formula, round_to_counts
from aiida_lupine.alloys.drive import ideal_entropy
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.generator import propose
from aiida_lupine.alloys.hull import Hull
from aiida_lupine.alloys.phases import competing_phases
from aiida_lupine.alloys.polynomials import monomials
from aiida_lupine.alloys.relaxation import FAMILIES, RelaxationModel, misfit_squared
from aiida_lupine.correction.leverage import LinearFit, leverage_sigma, quadratic_form
from aiida_lupine.errors import InputError
from aiida_lupine.readers.compositions import parse_composition
from aiida_lupine.workchains.screen_inputs import DEFAULT_ELEMENTS

EIGHT = list(DEFAULT_ELEMENTS)
seeds = st.integers(0, 10**6)


def clusters_for(elements, lattice="bcc"):
    return Clusters(elements, lattice, lattices.LATTICES[lattice].cutoffs)


def random_cells(clusters, count, repeats, random):
    cell = lattices.lattice_cell(clusters.lattice, repeats)
    counts = round_to_counts(Region.of(clusters.elements).sample(random, count), len(cell))
    rows = clusters.numbers[lattices.random_decorations(counts, random)]
    return [Atoms(row, cell.positions, cell=cell.cell, pbc=True) for row in rows]


def test_the_notes_arithmetic():
    assert leverage_sigma(np.array([3.3, 5.9]), 24.5, 0.17).round().tolist() == [108, 144]
    assert leverage_sigma(np.array(0.17), 30, 0.17, floor=18.9).round() == 35


def test_344_parameters_need_54_atom_cells():
    clusters, random = clusters_for(EIGHT), np.random.default_rng(0)
    assert len(clusters) == 344
    clusters.check_rank(clusters.vectors(random_cells(clusters, 700, 3, random)), "free")
    with pytest.raises(InputError, match="rank 316 of 344"):
        clusters.check_rank(clusters.vectors(random_cells(clusters, 700, 2, random)), "free")


@given(seeds, st.sampled_from([0.0, 0.7]))
def test_leave_one_out_errors_equal_refits(seed, ridge):
    random = np.random.default_rng(seed)
    design, targets = random.normal(size=(12, 4)), random.normal(size=12)
    without = LinearFit.of(design[1:], targets[1:], ridge)
    assert LinearFit.of(design, targets, ridge).held_out_errors[0] == pytest.approx(
        targets[0] - design[0] @ without.coefficients
    )
    inverse = np.linalg.inv(design[1:].T @ design[1:] + ridge * np.eye(4))
    assert without.leverage(design[:1])[0] == pytest.approx(design[0] @ inverse @ design[0])


@pytest.mark.parametrize("lattice", lattices.LATTICES)
def test_the_random_alloys_cluster_vector_is_a_large_random_cells(lattice):
    clusters, random = clusters_for(["Mo", "Ta", "V"], lattice), np.random.default_rng(0)
    x, cell = np.array([[0.5, 0.3, 0.2]]), lattices.lattice_cell(lattice, 15)
    cell.numbers = clusters.numbers[lattices.random_decorations(round_to_counts(x, len(cell)), random)[0]]
    assert monomials(x) @ clusters.random_alloy() == pytest.approx(clusters.vectors([cell]), abs=0.015)
    assert monomials(np.eye(3)) @ clusters.random_alloy() == pytest.approx(clusters.corners)


def test_pinned_corners_are_exact_whatever_the_labels():
    clusters, random = clusters_for(["Mo", "Ta", "V"]), np.random.default_rng(0)
    vectors, noise = clusters.vectors(random_cells(clusters, 120, 3, random)), random.normal(0, 50, 120)
    pinned, free = (clusters.fit(vectors, noise, corners) for corners in ("pinned", "free"))
    assert pinned.corner_errors == pytest.approx(0, abs=1e-9)
    assert quadratic_form(monomials(np.eye(3)), pinned.leverage) == pytest.approx(0, abs=1e-9)
    assert np.abs(free.corner_errors).max() > 1


@given(seeds, st.sampled_from(FAMILIES))
def test_the_relaxation_model_is_exact_at_the_corners_and_recovers_k(seed, family):
    random = np.random.default_rng(seed)
    anchors, edges, x = random.uniform(0, 500, 4), random.uniform(3, 3.6, 4), random.dirichlet(np.ones(4), 90)
    noisy = RelaxationModel.fit(x, random.normal(0, 100, 90), anchors, edges, family)
    assert noisy.predict(np.eye(4)) == pytest.approx(anchors, abs=1e-3)
    exact = RelaxationModel.fit(x, x @ anchors - 4.94 * misfit_squared(x, edges), anchors, edges, "misfit")
    assert exact.misfit == pytest.approx(4.94)


@given(seeds, st.integers(2, 6), st.floats(-100, 100))
def test_the_facet_planes_give_the_linear_programs_hull(seed, size, level):
    random = np.random.default_rng(seed)
    unit = np.eye(size)
    compositions = np.vstack([unit, *[(a + 2 * b) / 3 for a in unit for b in unit if a @ b == 0] * 2])
    energies = np.append(np.zeros(size), random.normal(level, 40, len(compositions) - size))
    hull = Hull.below([str(n) for n in range(len(energies))], compositions, energies)
    x = np.vstack([random.dirichlet(np.ones(size), 3), unit[:1]])
    assert hull.energy(x) == pytest.approx([hull.phases_at(each)[0] for each in x], abs=1e-4)


def test_ideal_entropy():
    assert ideal_entropy(np.array([[0.5, 0.5], [1, 0]])) == pytest.approx([0.0861733 * np.log(2), 0], rel=1e-5)


def test_the_competitors_have_their_space_groups_and_sizes():
    phases = competing_phases(["Hf", "Mo"])
    expected = {
        "HfMo2_C14": (194, "Hf4Mo8"),
        "HfMo2_C15": (227, "Hf2Mo4"),
        "MoHf2_C36": (194, "Hf16Mo8"),
        "Hf_omega": (191, "Hf3"),
    }
    for name, (group, content) in expected.items():
        atoms = phases[name]
        found = spglib.get_symmetry_dataset((atoms.cell, atoms.get_scaled_positions(), atoms.numbers)).number
        assert (found, atoms.get_chemical_formula()) == (group, content)
    assert len(competing_phases(EIGHT)) == 8 * 4 + 56 * 3


def test_quasirandom_cells_keep_their_counts_and_lose_their_order():
    counts, random = np.tile([27, 18, 9], (20, 1)), np.random.default_rng(0)
    bonds = lattices.shell_pairs("bcc", 3)[0]

    def disorder(cells):
        return np.abs(lattices.pair_counts(cells, bonds, 3) - 8 * np.outer(counts[0], counts[0]) / 54).mean()

    cells = lattices.quasirandom_decorations(counts, "bcc", 3, random)
    assert (np.sort(cells) == np.repeat(range(3), counts[0])).all()
    assert disorder(cells) < disorder(lattices.random_decorations(counts, random)) / 4


@given(seeds, st.integers(1, 9))
def test_cells_around_a_composition_average_to_it(seed, cells):
    x = np.append(np.random.default_rng(seed).dirichlet(np.ones(4)), 0)
    counts = lattices.counts_around(x, 54, cells)
    assert (counts.sum(axis=1) == 54).all()
    assert counts[:, -1].max() == 0
    assert counts.mean(axis=0) == pytest.approx(54 * x, abs=1 / cells)


def test_the_generator_is_seeded_distinct_diverse_and_bounded():
    best = np.array([0, 0.4, 0, 0.3, 0, 0.1, 0.2, 0])
    region = Region.of(EIGHT, {"Mo": [0.2, 0.5], "Zr": [0, 0], "Ti": [0, 0.05]}, 3, 5)
    found, again, other = (propose(lambda x: np.abs(x - best).sum(axis=1), region, 240, seed) for seed in (0, 0, 1))
    gaps = np.abs(found[:, None] - found).sum(axis=2) / 2 + np.eye(240)
    assert np.array_equal(found, again)
    assert not np.array_equal(found, other)
    assert region.contains(found).all()
    assert gaps.min() >= 0.05
    assert found[0] == pytest.approx(best, abs=0.02)


@pytest.mark.parametrize(
    ("region", "count"),
    [
        (Region.of(["Mo", "W"]), 240),
        (Region.of(EIGHT, {e: [0, 0.14] for e in EIGHT}), 240),
        (Region.of(["Mo", "W"], {"W": [0.5, 0.5]}), 1),
    ],
)
def test_the_generator_fills_narrow_regions(region, count):
    assert len(np.unique(propose(lambda x: x[:, 0], region, 240, 0), axis=0)) == count


@pytest.mark.parametrize(
    "typed", ["Mo0.62Ta0.38", "Mo62 Ta38", "mo62 ta38", "MO62TA38", "Mo:0,62; Ta:0,38", "Ta38%, Mo62%", "Mo62-Ta38"]
)
def test_compositions_as_people_type_them(typed):
    assert as_mapping(parse_composition(typed, EIGHT), EIGHT) == pytest.approx({"Mo": 0.62, "Ta": 0.38})


@pytest.mark.parametrize("typed", ["MoNbTaW", "monbtaw", "Mo-Nb-Ta-W", "W Ta Nb Mo"])
def test_equiatomic_names(typed):
    assert formula(as_mapping(parse_composition(typed, EIGHT), EIGHT)) == "Mo0.25Nb0.25Ta0.25W0.25"


@given(seeds)
def test_a_printed_formula_reads_back(seed):
    x = round_to_counts(Region.of(EIGHT, fewest=1).sample(np.random.default_rng(seed), 1), 1000)[0] / 1000
    assert parse_composition(formula(as_mapping(x, EIGHT)), EIGHT) == pytest.approx(x)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("MoFe", "holds Fe, which is not in this system"),
        ("Mo1.1Ta-0.1", "negative fraction of Ta"),
        ("Mo0Ta0", "add up to 0"),
        ("", "add up to 0"),
        ("(MoTa)2W", "ambiguous"),
        ("MoXx", "unknown element"),
    ],
)
def test_bad_compositions_name_the_cause(typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_composition(typed, EIGHT)
