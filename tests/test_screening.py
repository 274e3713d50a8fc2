"""Which alloys survive a screen, and on which lattice, by the shipped DFT reference alone."""

import numpy as np
import pytest

from aiida_lupine.readers.dft_values import shipped_reference
from aiida_lupine.records.stability import SOLUTIONS, ModelEnergies
from aiida_lupine.stability.anchoring import anchored
from aiida_lupine.stability.reference import part_of
from aiida_lupine.stability.screening import Sieve


@pytest.fixture(scope="module")
def sieve():
    table = shipped_reference()
    nothing = {lattice: {} for lattice in SOLUTIONS}
    no_model = ModelEnergies(lattice_gaps=nothing, mixing=nothing, compounds=[])
    return lambda names, kelvin=None: Sieve(anchored(names.split(), part_of(table, names.split()), no_model), kelvin)


@pytest.mark.parametrize(("names", "lattice"), [("Co Cr Fe Mn Ni", "fcc"), ("Hf Nb Ta Ti Zr", "bcc")])
def test_the_parent_lattice_of_known_alloys(sieve, names, lattice):
    assert sieve(names).parent_lattice(np.full(5, 0.2)) == lattice


def test_an_alloy_survives_only_above_its_gap(sieve):
    x = np.array([[0.5, 0.5]])
    assert [sieve("Nb Zr", kelvin).surviving_lattices(x, "bcc")[0] for kelvin in (300, 1900, None)] == [-1, 0, 0]


def test_survivors_rank_first_and_alloys_with_no_data_last(sieve):
    x = np.array([[0, 0, 0.5, 0.5], [0.5, 0, 0, 0.5], [0, 0.5, 0, 0.5]])
    assert sieve("Cu Mo U W").ranking(x, "bcc").argsort().tolist() == [2, 1, 0]
