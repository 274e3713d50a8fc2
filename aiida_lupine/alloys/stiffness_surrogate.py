"""Moduli (GPa) at any composition, from the elastic constants of a few dozen cells."""

import numpy as np

from aiida_lupine.alloys.compositions import Region, round_to_counts
from aiida_lupine.alloys.design import draw
from aiida_lupine.alloys.lattices import LATTICES, quasirandom_decorations
from aiida_lupine.alloys.stiffness import corrected
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.correction.leverage import LinearFit, leverage_sigma, quadratic_form
from aiida_lupine.errors import InputError
from aiida_lupine.records.moduli import ElementErrors, ModuliSurrogate

REPEATS = {"bcc": 3, "fcc": 2}
"""Conventional cells per edge: 54 and 32 atoms."""
_FEWEST_CELLS, _CELLS_PER_TERM = 24, 2
_SPARE_CELLS = 3
_RIDGE = 1e-4  # It leaves the fit alone, but gives a large leverage where no cell stayed on the lattice.


def _terms(x: Floats, has_pairs: bool) -> Floats:
    first, second = np.triu_indices(x.shape[1], 1)
    return np.hstack([x, 4 * x[:, first] * x[:, second]]) if has_pairs else x


def training_cells(elements: list[str], lattice: str, seed: int) -> Ints:
    """Quasirandom decorations (element indices) from the whole system."""
    random, repeats = np.random.default_rng(seed), REPEATS[lattice]
    count = max(_FEWEST_CELLS, _CELLS_PER_TERM * _terms(np.eye(len(elements)), True).shape[1])
    counts = round_to_counts(draw(Region.of(elements), random, count), LATTICES[lattice].atoms_per_cube * repeats**3)
    return quasirandom_decorations(counts, lattice, repeats, random)


def fit_surrogate(elements: list[str], x: Floats, modes: Floats, errors: ElementErrors) -> ModuliSurrogate:
    """Linear in the fractions `x`, with pair terms if leave-one-out prefers them."""
    fits = {
        has_pairs: [LinearFit.of(design, column, _RIDGE) for column in modes.T]
        for has_pairs in (False, True)
        if len(x) >= (design := _terms(x, has_pairs)).shape[1] + _SPARE_CELLS
    }
    if not fits:
        raise InputError(f"only {len(x)} cells kept their lattice and gave elastic constants: too few to fit moduli")
    has_pairs = min(fits, key=lambda each: sum(fit.held_out_rmse**2 for fit in fits[each]))
    chosen = fits[has_pairs]
    return ModuliSurrogate(
        elements=elements,
        has_pairs=has_pairs,
        coefficients=np.column_stack([fit.coefficients for fit in chosen]),
        covariance=chosen[0].covariance,
        held_out_rmse=[fit.held_out_rmse for fit in chosen],
        ordinary_leverage=float(np.median(chosen[0].leverage(_terms(x, has_pairs)))),
        n_cells=len(x),
        errors=errors,
    )


def predict_modes(surrogate: ModuliSurrogate, x: Floats) -> tuple[Floats, Floats]:
    """K, C' and C44, corrected at the elements, and their sigmas against DFT."""
    terms = _terms(x, surrogate.has_pairs)
    leverage = quadratic_form(terms, surrogate.covariance)[:, None]
    sigmas = leverage_sigma(leverage, np.array(surrogate.held_out_rmse), surrogate.ordinary_leverage)
    return corrected(terms @ surrogate.coefficients, sigmas, x, surrogate.elements, surrogate.errors)
