"""The compiled Monte Carlo against mchammer."""

import functools
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from icet import ClusterExpansion
from mchammer.calculators import ClusterExpansionCalculator
from mchammer.ensembles import CanonicalEnsemble

from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.interactions import interactions_of
from aiida_lupine.alloys.lattices import LATTICES, lattice_cell, pair_counts, shell_pairs
from aiida_lupine.alloys.metropolis import run_sweeps, swap_energy, total_energy
from aiida_lupine.errors import InputError

ELEMENTS = ["Ta", "Mo", "W", "Nb", "V", "Ti", "Zr", "Hf", "Cr", "Fe", "Co", "Ni"]
clusters_for = functools.cache(Clusters)


def alloy(lattice, size, cutoffs, repeats, random):
    """A random expansion and decoration, for us and for mchammer."""
    clusters = clusters_for(tuple(ELEMENTS[:size]), lattice, cutoffs or LATTICES[lattice].cutoffs)
    parameters, cell = random.normal(0, 20, len(clusters)), lattice_cell(lattice, repeats)
    decoration = (random.permutation(len(cell)) % (size + 1) % size).astype(np.uint8)
    cell.numbers = clusters.numbers[decoration]
    calculator = ClusterExpansionCalculator(cell, ClusterExpansion(clusters.space, 1e-3 * parameters))
    return clusters, interactions_of(clusters, parameters, repeats), decoration, cell, calculator


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    lattice=st.sampled_from(["bcc", "fcc"]),
    size=st.integers(2, 5),
    cutoffs=st.sampled_from([None, (1.05,), (1.5, 1.45), (1.05, 0.5)]),
    repeats=st.integers(2, 4),
    seed=st.integers(0, 2**32),
)
@example(lattice="bcc", size=12, cutoffs=None, repeats=3, seed=0)
@example(lattice="fcc", size=12, cutoffs=None, repeats=2, seed=0)
def test_energies_and_swaps_equal_mchammers(lattice, size, cutoffs, repeats, seed):
    random = np.random.default_rng(seed)
    clusters, terms, decoration, cell, calculator = alloy(lattice, size, cutoffs, repeats, random)

    def theirs(each):
        return 1e3 * calculator.calculate_total(occupations=clusters.numbers[each])

    energy = theirs(decoration)
    assert total_energy(terms, decoration) == pytest.approx(energy, abs=1e-7)
    neighbours = random.permutation(shell_pairs(lattice, repeats)[0].T)[:4]
    for first, second in [*neighbours, *random.integers(len(cell), size=(4, 2))]:
        swapped = decoration.copy()
        swapped[[first, second]] = decoration[[second, first]]
        assert swap_energy(terms, decoration, first, second) == pytest.approx(theirs(swapped) - energy, abs=1e-7)
    decorations, energies = run_sweeps(terms, decoration, 2000, 5, random)
    assert energies[-1] == pytest.approx(theirs(decorations[-1]), abs=1e-7)
    assert sorted(decorations[-1]) == sorted(decoration)


@pytest.mark.parametrize(("lattice", "repeats"), [("bcc", 3), ("fcc", 2)])
def test_mean_energy_and_order_agree_with_mchammer(lattice, repeats):
    random, temperature, sweeps = np.random.default_rng(1), 700, 420
    clusters, terms, decoration, cell, calculator = alloy(lattice, 3, None, repeats, random)
    ensemble = CanonicalEnsemble(cell, calculator, temperature, random_seed=0, ensemble_data_write_interval=10**9)
    theirs = []
    for _ in range(sweeps):
        ensemble.run(len(cell))
        theirs.append((ensemble.configuration.occupations == clusters.numbers[:, None]).argmax(axis=0))

    def mean_and_error(decorations):
        """Of the energy and of the unlike first-shell bonds, from 20 blocks."""
        measured = np.array(decorations[20:], int)
        bonds = pair_counts(measured, shell_pairs(lattice, repeats)[0], 3)[:, [0, 0, 1], [1, 2, 2]]
        values = np.column_stack([[total_energy(terms, each) for each in measured], bonds])
        blocks = values.reshape(20, -1, 4).mean(axis=1)
        return blocks.mean(axis=0), blocks.std(axis=0, ddof=1) / np.sqrt(20)

    reference, reference_error = mean_and_error(theirs)

    def gaps(at):
        mean, error = mean_and_error(run_sweeps(terms, decoration, at, 2020, random)[0])
        return np.abs(mean - reference) / np.hypot(error, reference_error)

    assert gaps(temperature).max() < 4
    assert gaps(1.3 * temperature).max() > 4  # The comparison is sharp enough to tell.


def test_a_seed_gives_one_walk():
    _, terms, decoration, *_ = alloy("bcc", 3, None, 3, np.random.default_rng(0))
    first, again, other = (run_sweeps(terms, decoration, 900, 3, np.random.default_rng(s))[0] for s in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


def test_what_cannot_be_sampled_is_refused():
    clusters = Clusters(["Mo", "Ta"], "bcc", [2.05])
    with pytest.raises(InputError, match="reach across"):
        interactions_of(clusters, np.ones(len(clusters)), 2)
    terms = interactions_of(clusters, np.ones(len(clusters)), 3)
    with pytest.raises(ValueError, match="single element"):
        run_sweeps(terms, np.ones(54, int), 300, 1, np.random.default_rng(0))


def test_a_job_keeps_its_kernels_in_the_users_cache_apart_from_the_evaluators(tmp_path):
    code = """
import aiida_lupine.worker.ordering
from aiida_lupine.alloys.metropolis import swap_energy
print(swap_energy.stats.cache_path)
"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    path = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()
    assert [str(each) for each in tmp_path.glob("aiida-lupine/*/monte_carlo/*")] == [path]
