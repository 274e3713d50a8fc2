"""Which compositions to label next."""

import numpy as np

from aiida_lupine.alloys.polynomials import monomials
from aiida_lupine.arrays import Floats

UNCERTAIN_WEIGHT = 5.0


def choose_batch(pool: Floats, leverage_form: Floats, uncertain: np.ndarray, count: int) -> list[int]:
    """The rows of `pool` that together most lower its summed leverage, where uncertain rows count five times.

    Leverage does not depend on the labels, so each pick is made as if the earlier ones were labelled already. That
    keeps a batch from asking one question many times.
    """
    terms, form = monomials(pool), leverage_form.copy()
    interest = (terms.T * np.where(uncertain, UNCERTAIN_WEIGHT, 1.0)) @ terms
    chosen: list[int] = []
    for _ in range(min(count, len(pool))):
        influence = terms @ form
        damping = 1 + np.einsum("ij,ij->i", influence, terms)
        gains = np.einsum("ij,ij->i", influence @ interest, influence) / damping
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        form -= np.outer(influence[best], influence[best]) / damping[best]
    return chosen
