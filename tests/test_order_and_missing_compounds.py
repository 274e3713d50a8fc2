from itertools import compress

import numpy as np
import pytest
from test_phases import NO_MODEL, TABLE, from_table

from aiida_lupine.alloys.compositions import NON_METALS, fractions_of
from aiida_lupine.records.moduli import AlloyModuli
from aiida_lupine.records.stability import DftReference, Thermodynamics
from aiida_lupine.stability.anchoring import _shaped, anchored
from aiida_lupine.stability.elements import BOLTZMANN
from aiida_lupine.stability.landscape import interaction_knots
from aiida_lupine.stability.reference import part_of
from aiida_lupine.stability.verdict import Judge


@pytest.mark.parametrize("pair", [["Cr", "W"], ["Mo", "Ta"]])
def test_short_range_order_tends_to_its_second_order_term(pair):
    system = Thermodynamics.of(from_table(pair), vibration_share=0)
    random, hot = 4 * system.mixing[0, 0, 1], np.interp(2400, *interaction_knots(system, [0, 1])[0])
    assert hot - random == pytest.approx(-(random**2) / (4 * 8 * BOLTZMANN * 2400), rel=0.02)


def test_vibrations_help_only_a_pair_that_repels():
    def gain(pair):
        system = from_table(pair)
        knots = (interaction_knots(each, [0, 1])[0] for each in (Thermodynamics.of(system, vibration_share=0), system))
        return np.subtract(*(np.interp(2400, *each) for each in knots))

    assert gain(["Cr", "W"]) > 20
    assert gain(["Mo", "Ta"]) == 0


def test_a_compound_that_heat_might_dissolve_gives_no_plain_no():
    def verdicts(pair, share):
        system, x = from_table(pair), np.array([[share, 1 - share]])
        return [Judge(each).verdicts(x, 0)[0] for each in (Thermodynamics.of(system, compound_entropy_sigma=0), system)]

    without, found = verdicts(["Mo", "Ta"], 0.5)
    assert found.single_phase_from == without.single_phase_from
    assert found.single_phase_interval90[0] <= without.single_phase_interval90[0]
    assert found.single_phase_interval90[1] == without.single_phase_interval90[1]
    assert [each.borderline for each in verdicts(["Cr", "Ti"], 0.25)] == [False, True]
    assert [each.borderline for each in verdicts(["Al", "Ni"], 0.5)] == [False, False]


@pytest.mark.parametrize(
    ("stayed", "expected"),
    [
        ((1, 1, 1), [-50, -100, -90]),
        ((1, 1, 0), [-50, -100, -100]),
        ((0, 1, 1), [-60, -100, -90]),
        ((0, 1, 0), [-75, -100, -75]),
    ],
)
def test_only_cells_that_kept_their_lattice_shape_a_pair(stayed, expected):
    assert _shaped(np.array([-50.0, -100, -90]), np.array(stayed, bool)) == pytest.approx(expected)


def test_the_drive_is_that_of_the_random_solution():
    drives = Judge(from_table(["Cr", "W"])).drives(np.array([[0.5, 0.5]]), 0)
    assert (drives.drive[0], drives.missing_sigma[0]) == (pytest.approx(TABLE.equiatomic_mixing["bcc"]["Cr-W"]), 0)


def test_sigma_covers_compounds_that_are_left_out():
    is_out = np.random.default_rng(7).random(len(TABLE.compounds)) < 0.2
    rest, covered = DftReference.of(TABLE, compounds=list(compress(TABLE.compounds, ~is_out))), []
    for compound in list(compress(TABLE.compounds, is_out))[::6]:
        if NON_METALS.isdisjoint(elements := sorted(compound.formula)):
            x = fractions_of([compound.composition], elements)
            ours = Judge(anchored(elements, part_of(rest, elements), NO_MODEL)).drives(x, 0)
            error = abs(ours.drive - Judge(from_table(elements)).drives(x, 0).drive)
            covered.append([error < 2 * ours.sigma, error < 2 * ours.known_sigma])
    with_allowance, without = np.mean(covered, axis=0).ravel()
    assert with_allowance > 0.85 > without


def test_a_table_row_has_the_intervals_of_the_moduli():
    row = AlloyModuli(youngs_modulus=200, youngs_interval90=[150, 260]).cells()
    assert row == {"youngs_modulus": 200, "youngs_interval90_low": 150, "youngs_interval90_high": 260}


@pytest.mark.parametrize("temperature", [None, 700, 1234.5, 2100])
@pytest.mark.parametrize("elements", [["Hf", "Nb", "Ti", "Zr"], ["Al", "Cr", "Fe", "Ni"], ["Ag", "Au", "Cu", "Pd"]])
def test_the_quick_test_of_survival_agrees_with_the_ranges(elements, temperature):
    judge, x = Judge(from_table(elements)), np.random.default_rng(3).dirichlet([0.5] * 4, 300)
    lattices, low, high = np.moveaxis(judge.ranges(x, 1), 2, 0)
    holds = (lattices >= 0) & (True if temperature is None else (low <= temperature) & (temperature <= high))
    best = lattices[np.arange(len(x)), (holds * (1 + (lattices == 0))).argmax(axis=1)]
    assert (judge.single_lattices(x, 1, temperature, 0) == np.where(holds.any(axis=1), best, -1)).all()
