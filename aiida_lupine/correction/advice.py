"""What a comparison tells its reader to do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aiida_lupine.correction.intervals import compress
from aiida_lupine.records.comparison import Basis, ComparedCrystal, ModelScore, PairedTest, Suggestion

_SIGNIFICANT = 0.05
_MOST_SUGGESTIONS = 10


class Advice(NamedTuple):
    recommended: str
    verdict: str
    recommendation: str


def advise(
    models: Sequence[ModelScore], tests: Sequence[PairedTest], n_scored: int, n_crystals: int, basis: Basis
) -> Advice:
    """The lowest error wins, among the models that gave a stable tensor for any of the user's `n_crystals`."""
    usable = [each for each in models if each.n_unanswered < n_crystals] or models
    best = min(usable, key=lambda each: ((each.k_mae or 0) + (each.g_mae or 0), each.n_unanswered))
    crystals = f"{n_scored} reference crystal{'s' * (n_scored != 1)}{' like yours' * (basis == 'alike')}"
    gaps = f", but it gave no stable tensor for {best.n_unanswered} of your {n_crystals}" if best.n_unanswered else ""
    if not tests:
        sentence = f"Cannot tell from {crystals}, which is too few or too alike; the best guess is {best.name}{gaps}."
        return Advice(best.name, "cannot tell", sentence)
    others = {each.name for each in usable} - {best.name}
    close = [
        name
        for test in tests
        if best.name in (test.first, test.second) and test.p_value >= _SIGNIFICANT
        for name in others & {test.first, test.second}
    ]
    errors = f"{best.k_mae:.1f} GPa in K and {best.g_mae:.1f} GPa in G on {crystals}"
    if close:
        sentence = (
            f"No clear winner: {best.name} has the lowest error, {errors}, yet {' or '.join(close)} may be as good"
        )
        return Advice(best.name, "no clear winner", f"{sentence}{gaps}.")
    why = "is clearly the lowest" if len(usable) == len(models) else "is the lowest of those that work on your crystals"
    return Advice(best.name, "clear", f"Use {best.name}: its mean error, {errors}, {why}{gaps}.")


def _doubt(crystal: ComparedCrystal) -> tuple[float, float, str]:
    """What it is ranked by, and the reason in words."""
    results, consensus = crystal.models.values(), crystal.consensus
    if consensus is None:
        return 2, 0, "no model gave a stable tensor"
    reasons, width = [], 0.0
    if disputed := any(each.status == "unstable" for each in results):
        reasons.append("the models differ on whether it is stable")
    if consensus.k_interval90 and consensus.g_interval90:
        intervals = np.array([consensus.k_interval90, consensus.g_interval90])
        bulk, shear = np.ptp(intervals, axis=1)
        width = float(np.ptp(compress(intervals), axis=1).sum())
        reasons.append(f"its intervals span {bulk:.0f} GPa in K and {shear:.0f} in G")
    if apart := crystal.disagreement:
        reasons.append(f"the models are {apart.k_vrh:.0f} GPa apart in K and {apart.g_vrh:.0f} in G")
    return disputed, width, "; ".join(reasons) or "only one model gave a stable tensor"


def worth_dft(crystals: Sequence[ComparedCrystal]) -> list[Suggestion]:
    """Those without a reference value: first where stability is in doubt, then by the intervals' relative width."""
    doubts = [(_doubt(each), each) for each in crystals if each.formula and not each.has_reference]
    doubts.sort(key=lambda pair: pair[0][:2], reverse=True)
    return [Suggestion.of(crystal, reason=doubt[2]) for doubt, crystal in doubts[:_MOST_SUGGESTIONS]]
