"""Moduli of cubic solid solutions (GPa), corrected at the elements. Rows of `modes` are K, C' and C44."""

from collections.abc import Mapping, Sequence

import numpy as np

from aiida_lupine.alloys.lattices import departure, left_lattice
from aiida_lupine.arrays import Floats
from aiida_lupine.elasticity.tensor import cubic_bulk_modulus, cubic_constants
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.base import NINETY_PERCENT
from aiida_lupine.records.cases import ElasticValues
from aiida_lupine.records.moduli import AlloyModuli, ElementErrors

MODULI_KEYS = ("k_vrh", "g_vrh", "youngs_modulus", "poisson_ratio", "pugh_ratio")
_INTERVALS = {
    "k_interval90": "k_vrh",
    "g_interval90": "g_vrh",
    "youngs_interval90": "youngs_modulus",
    "pugh_interval90": "pugh_ratio",
}
_BULK, _SHEARS = np.array([1, 0, 0]), np.array([0, 1, 1])
_SOFTEST = 1e-3  # An unstable mode carries no load.
_TRANSFER_ERROR = 0.5  # An alloy may inherit none of its elements' error, or twice it, at two sigma.
_FEWEST_TARGETS = 3
_UNMEASURED_SPREAD = 0.15  # Of the bulk modulus: about the worst element of a universal model.


def modes_of(constants: Floats) -> Floats:
    """From C11, C12 and C44 on the last axis."""
    c11, c12, c44 = np.moveaxis(constants, -1, 0)
    return np.stack([cubic_bulk_modulus(constants), (c11 - c12) / 2, c44], axis=-1)


def constants_of(modes: Floats) -> list[float]:
    bulk, tetragonal, c44 = modes.tolist()
    return [bulk + 4 * tetragonal / 3, bulk - 2 * tetragonal / 3, c44]


def cell_constants(cell: ElasticValues) -> Floats:
    return cubic_constants(np.array(cell.elastic_tensor))


def stayed_on(ideal: Frame, cell: ElasticValues) -> bool:
    return not left_lattice(*departure(ideal, Frame.from_geometry(cell.relaxed)))


def element_errors(model: Mapping[str, Floats], dft: Mapping[str, Sequence[float]]) -> ElementErrors:
    """From C11, C12 and C44 by element. The `model`'s must each have a value in `dft`."""
    elements = sorted(model)
    targets = modes_of(np.reshape([dft[element] for element in elements], (-1, 3)))
    shifts = targets - modes_of(np.reshape([model[element] for element in elements], (-1, 3)))
    bias, spread = np.zeros(3), np.full(3, _UNMEASURED_SPREAD)
    if len(elements) >= _FEWEST_TARGETS:
        shares = shifts / targets[:, :1]
        bias, spread = shares.mean(axis=0), shares.std(axis=0, ddof=1) * np.sqrt(1 + 1 / len(elements))
    return ElementErrors(
        shifts=dict(zip(elements, shifts.tolist(), strict=True)), bias=bias.tolist(), spread=spread.tolist()
    )


def corrected(
    modes: Floats, sigmas: Floats, x: Floats, elements: Sequence[str], errors: ElementErrors
) -> tuple[Floats, Floats]:
    """The modes plus sum x_i (DFT - model), and their sigmas against DFT, from the `sigmas` against the model.

    An element with no target takes the mean error of those that have one, scaled by the alloy's bulk modulus.
    """
    has_target = np.array([element in errors.shifts for element in elements])
    shifts = np.array([errors.shifts.get(element, [0.0] * 3) for element in elements])
    bulk = np.abs(modes[:, :1])
    correction = x @ shifts + (x @ ~has_target)[:, None] * bulk * errors.bias
    # Only the bonds between like atoms with a target were checked against DFT.
    unchecked = 1 - np.square(x) @ has_target
    terms = [sigmas, _TRANSFER_ERROR * correction, unchecked[:, None] * bulk * errors.spread]
    return modes + correction, np.sqrt(np.square(terms).sum(axis=0))


def hill_moduli(modes: Floats) -> dict[str, Floats]:
    """MODULI_KEYS, as `elasticity.moduli` gives them, for many cubic crystals at once."""
    k, tetragonal, c44 = modes.clip(min=_SOFTEST).T
    voigt, reuss = (2 * tetragonal + 3 * c44) / 5, 5 / (2 / tetragonal + 3 / c44)
    g = (voigt + reuss) / 2
    values = (k, g, 9 * k * g / (3 * k + g), (3 * k - 2 * g) / (6 * k + 2 * g), g / k)
    return dict(zip(MODULI_KEYS, values, strict=True))


def with_intervals(modes: Floats, sigmas: Floats) -> list[AlloyModuli]:
    """The two shears err together, as they do at the elements, and the bulk modulus on its own."""
    central = hill_moduli(modes)
    steps = [sign * NINETY_PERCENT * sigmas * which for which in (_BULK, _SHEARS) for sign in (-1, 1)]
    moved = [hill_moduli(modes + step) for step in steps]
    columns = dict(central)
    for name, key in _INTERVALS.items():
        changes = np.array([each[key] - central[key] for each in moved])
        below, above = (np.linalg.norm(side, axis=0) for side in (changes.clip(max=0), changes.clip(min=0)))
        columns[name] = np.column_stack([(central[key] - below).clip(min=0), central[key] + above])
    return [AlloyModuli(**{name: each[row].tolist() for name, each in columns.items()}) for row in range(len(modes))]
