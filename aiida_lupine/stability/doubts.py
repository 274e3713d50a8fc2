"""Which of the model's energies are most worth a DFT calculation, and what DFT makes of them (meV/atom)."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.stats import norm

from aiida_lupine.alloys.compositions import fractions_of
from aiida_lupine.alloys.phases import elemental_name
from aiida_lupine.arrays import Floats
from aiida_lupine.records.base import NINETY_PERCENT
from aiida_lupine.records.cases import Failure
from aiida_lupine.records.dft import DftEnergy
from aiida_lupine.records.stability import (
    SOLUTIONS,
    Compound,
    DftPlan,
    DftValue,
    Doubt,
    ResolvedDoubt,
    Thermodynamics,
    Verdict,
)
from aiida_lupine.stability.anchoring import estimate_sigma

if TYPE_CHECKING:
    from aiida_lupine.stability.verdict import Judge

_TAILS = 2.0  # A model's largest errors are far larger than its sigma suggests.
_LEAST_WORTH = 0.5
_SAME_ENERGY = 1.0


def distinct(compounds: Mapping[str, Compound]) -> dict[str, Compound]:
    """Several prototypes relax to one structure, and so to one energy. Of those the lowest is kept."""
    kept: dict[str, Compound] = {}
    for label, each in sorted(compounds.items(), key=lambda item: item[1].formation):
        alike = (other for other in kept.values() if other.formula == each.formula)
        if all(each.formation - other.formation > _SAME_ENERGY for other in alike):
            kept[label] = each
    return kept


def _worth(judge: "Judge", x: Floats, temperature: float, phases: Floats, energies: Floats, sigmas: Floats) -> Floats:
    """For each of the `phases`: by how much its error is expected to carry it across the alloy's tangent plane,
    times the largest share of the alloy that it can take."""
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.where(phases > 0, x / phases, np.inf).min(axis=1)
    spread = _TAILS * sigmas
    distance = np.abs(energies - phases @ judge.potentials(x, temperature)) / spread
    return shares * spread * (norm.pdf(distance) - distance * norm.sf(distance))


def _gap_doubts(system: Thermodynamics, element: str) -> dict[str, Doubt]:
    index = system.elements.index(element)
    return {
        elemental_name(element, lattice): Doubt(
            formula={element: 1}, phase=lattice, estimate=gap, sigma=system.gap_sigmas[:, index].max()
        )
        for lattice, gap in zip(SOLUTIONS, system.gaps[:, index], strict=True)
    }


def plan(
    judge: "Judge",
    alloys: Sequence[tuple[Mapping[str, float], Verdict]],
    temperature: float,
    compounds: Mapping[str, Compound],
    budget: int,
) -> DftPlan:
    """The `budget` compounds and elements that are worth most, summed over the judged `alloys`.

    An alloy is weighed at the `temperature` (K) or, if that is zero, where it becomes single-phase or melts.
    """
    system = judge.system
    unlisted = {
        each: sigma for each, sigma in zip(system.elements, system.gap_sigmas.max(axis=0), strict=True) if sigma
    }
    rivals = {**compounds, **{each: Compound(formula={each: 1}, formation=0) for each in unlisted}}
    if not rivals:
        return DftPlan(doubts={}, anchors={})
    phases = fractions_of([each.composition for each in rivals.values()], system.elements)
    energies = np.array([each.formation for each in rivals.values()])
    sigmas = np.array([*map(estimate_sigma, compounds.values()), *unlisted.values()])
    worth = np.zeros(len(rivals))
    for composition, verdict in alloys:
        deciding = temperature or verdict.single_phase_from or verdict.melting_estimate or 0.0
        worth += _worth(judge, fractions_of([composition], system.elements)[0], deciding, phases, energies, sigmas)
    chosen = [
        list(rivals)[index]
        for index in np.argsort(-worth.round(6), kind="stable")[:budget]
        if worth[index] > _LEAST_WORTH
    ]
    doubts, anchors = {}, {}
    for label in (each for each in chosen if each in compounds):
        found = compounds[label]
        doubts[label] = Doubt.of(found, phase="compound", estimate=found.formation, sigma=estimate_sigma(found))
    for element in sorted({element for label in chosen for element in rivals[label].formula}):
        if element in unlisted:
            doubts |= _gap_doubts(system, element)
        else:
            gaps = system.gaps[:, system.elements.index(element)]
            anchors[elemental_name(element, SOLUTIONS[gaps.argmin()])] = float(gaps.min())
    return DftPlan(doubts=doubts, anchors=anchors)


def _per_atom(outcome: DftEnergy) -> float:
    return 1e3 * outcome.energy / outcome.n_atoms


def _ground_state(element: str, planned: DftPlan, outcomes: Mapping[str, DftEnergy | Failure]) -> float | Failure:
    """The element's energy in this code, with these pseudopotentials and cutoffs."""
    labels = [label for lattice in SOLUTIONS if (label := elemental_name(element, lattice)) in outcomes]
    energies = []
    for label in labels:
        if isinstance(outcome := outcomes[label], Failure):
            return Failure(reason=f"{label.replace('_', ' ')}: {outcome.reason}")
        energies.append(_per_atom(outcome) - planned.anchors.get(label, 0.0))
    return min(energies)


def resolved(planned: DftPlan, outcomes: Mapping[str, DftEnergy | Failure]) -> list[ResolvedDoubt]:
    """Each doubt with DFT's value, measured from DFT's own elements, or with the reason why it has none."""
    rows = []
    for label, doubt in sorted(planned.doubts.items()):
        shares, outcome = Compound(formula=doubt.formula, formation=0).composition, outcomes[label]
        grounds = [_ground_state(element, planned, outcomes) for element in shares]
        if failure := next((each for each in (outcome, *grounds) if isinstance(each, Failure)), None):
            rows.append(ResolvedDoubt.of(doubt, reason=failure.reason))
            continue
        assert isinstance(outcome, DftEnergy)
        energy = _per_atom(outcome) - float(np.dot(list(shares.values()), np.array(grounds)))
        held = bool(abs(energy - doubt.estimate) <= NINETY_PERCENT * doubt.sigma)
        rows.append(ResolvedDoubt.of(outcome, doubt, energy=energy, interval_held=held))
    return rows


def values_of(rows: Collection[ResolvedDoubt]) -> list[DftValue]:
    return [DftValue.of(row) for row in rows if row.energy is not None]
