"""Monte Carlo and the choice of labels, on models whose answers are known."""

import numpy as np
import pytest
import spglib
from ase.units import kB

from aiida_lupine.alloys.acquisition import choose_batch
from aiida_lupine.alloys.compositions import Region
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import random_decorations
from aiida_lupine.alloys.ordered import ordered_phases
from aiida_lupine.alloys.ordering import find_transition
from aiida_lupine.alloys.polynomials import monomials
from aiida_lupine.alloys.relaxed_order import scaled
from aiida_lupine.correction.leverage import LinearFit

ISING = Clusters(["Mo", "Ta"], "bcc", [0.9])


def ising(coupling, sweeps):
    """Each atom has four bonds of its own, of `coupling` meV."""
    numbers = ISING.numbers[random_decorations(np.array([[216, 216]]), np.random.default_rng(0))[0]]
    return find_transition(ISING, np.array([0, 0, 4.0 * coupling]), numbers, 6, [300, 2000], sweeps, 0)


@pytest.mark.parametrize(("coupling", "kind", "wave"), [(10, "ordering", 1), (-10, "phase separation", 1 / 6)])
def test_the_bcc_ising_transition(coupling, kind, wave):
    found = ising(coupling, 100)
    assert found.ordering_temperature * kB * 1e3 / abs(coupling) == pytest.approx(6.35, rel=0.05)
    assert (found.ordering_kind, found.ordering_wave) == (kind, pytest.approx([wave, 0, 0]))
    coldest, *_, hottest = found.short_range_order.warren_cowley["Mo-Ta"]
    assert -np.sign(coupling) * coldest > 0.5
    assert abs(hottest) < 0.1


@pytest.mark.parametrize(
    ("coupling", "reason"), [(0.5, "no long-range order appears down to 300 K"), (100, "it is still ordered at 2000 K")]
)
def test_a_transition_out_of_range_has_a_reason(coupling, reason):
    found = ising(coupling, 40)
    assert (found.ordering_temperature, found.ordering_reason) == (None, reason)


def test_relaxing_scales_a_transition_or_removes_it():
    rigid, gains = ising(10, 40), np.array([4.0, 5.0])
    halved, unsure, gone = (scaled(rigid, gains, np.array(left), 300) for left in ([2, 2.5], [1, 3.5], [0.5, -0.2]))
    assert halved.ordering_temperature == unsure.ordering_temperature == pytest.approx(rigid.ordering_temperature / 2)
    assert unsure.ordering_uncertainty > 2 * halved.ordering_uncertainty
    assert max(halved.short_range_order.temperature) == pytest.approx(1000)
    assert gone.ordering_temperature is None
    assert "once the atoms relax" in gone.ordering_reason


def test_b2_is_the_ordered_phase_of_a_first_neighbour_attraction():
    phases = ordered_phases(ISING, np.array([0, 0, 40.0]), [[0, 1]])
    b2 = phases["MoTa_ordered"]
    assert spglib.get_symmetry_dataset((b2.cell, b2.get_scaled_positions(), b2.numbers)).number == 221
    assert {"Mo2Ta_ordered", "MoTa5_ordered"} <= set(phases)


@pytest.mark.parametrize("seed", range(3))
def test_a_chosen_batch_teaches_more_than_twice_as_many_random_labels(seed):
    elements, random = ["Mo", "Nb", "Ta", "V"], np.random.default_rng(seed)
    design, pool = (
        monomials(Region.of(elements, {"V": [0, 0.15]}).sample(random, 150)),
        Region.of(elements).sample(random, 1000),
    )
    left_out = monomials(pool[pool[:, 3] > 0.15])

    def fit(rows):
        extended = np.vstack([design, monomials(pool[rows])])
        return LinearFit.of(extended, np.zeros(len(extended)))

    chosen = choose_batch(pool, fit([]).covariance, np.zeros(len(pool), bool), 12)
    assert len(set(chosen)) == 12
    assert fit(chosen).leverage(left_out).mean() < fit(list(range(24))).leverage(left_out).mean()
