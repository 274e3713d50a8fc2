"""The drive: how far a solid solution lies above what it could turn into (meV/atom)."""

import numpy as np
from ase.units import kB

from aiida_lupine.arrays import Floats
from aiida_lupine.errors import InputError
from aiida_lupine.records.alloys import System

HOTTEST = 10_000  # K; tungsten boils at about 6,000.


def check_temperature(temperature: float) -> None:
    if not 0 <= temperature <= HOTTEST:
        raise InputError(f"the temperature must be in kelvin, from 0 to {HOTTEST:,}, not {temperature}")


def ideal_entropy(x: Floats) -> Floats:
    """In meV/atom/K."""
    return -1e3 * kB * (x * np.log(np.where(x > 0, x, 1))).sum(axis=-1)


def drive_of(system: System, x: Floats, enthalpy: Floats | float, hull: Floats | float, temperature: float) -> Floats:
    """The drive at a temperature (K). Negative is favourable.

    `enthalpy` is of mixing, against the relaxed elements on the parent lattice; `hull` is from their ground states.
    """
    return enthalpy + x @ system.lattice_gaps - temperature * ideal_entropy(x) - hull
