"""What is left of a transition on a rigid lattice once the atoms relax. Energies are in any one unit.

Order relieves the strain between atoms of unequal size. Relaxing does that too, so it takes away from what order gains.
"""

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.records.cases import ShortRangeOrder, Transition

_SCALING_ERROR = 0.1  # Of the temperature: an allowance for scaling all interactions alike.


def scaled(rigid: Transition, rigid_gains: Floats, relaxed_gains: Floats, lowest: float) -> Transition:
    """The gains are of the same cells, from random to ordered. Below `lowest` (K) there is no transition."""
    assert rigid.ordering_temperature and rigid.ordering_uncertainty and rigid.short_range_order
    factor = float(relaxed_gains.sum() / rigid_gains.sum())
    temperature, curve = factor * rigid.ordering_temperature, rigid.short_range_order
    if temperature < lowest:
        reason = f"once the atoms relax, no long-range order is left above {lowest:g} K"
        return Transition(
            ordering_temperature=None, ordering_kind=None, ordering_reason=reason, relaxation_factor=factor
        )
    scatter = np.std(relaxed_gains - factor * rigid_gains, ddof=1) / np.sqrt(len(rigid_gains)) / rigid_gains.mean()
    errors = factor * rigid.ordering_uncertainty, scatter * rigid.ordering_temperature, _SCALING_ERROR * temperature
    return Transition.of(
        rigid,
        ordering_temperature=temperature,
        ordering_uncertainty=float(np.linalg.norm(errors)),
        relaxation_factor=factor,
        short_range_order=ShortRangeOrder.of(
            curve,
            temperature=[factor * each for each in curve.temperature],
            energy=[factor * each for each in curve.energy],
        ),
    )
