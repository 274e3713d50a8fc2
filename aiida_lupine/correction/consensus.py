"""One value of K and of G (GPa) from several models' values, with a 90% interval.

The weights minimise the error of the weighted mean on held-out predictions, so models that err together share one.
On each crystal, a model whose own interval is wide there counts for less.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from aiida_lupine.arrays import Floats
from aiida_lupine.correction.calibration import moduli_of
from aiida_lupine.correction.intervals import compress, expand, interval_factor
from aiida_lupine.records.comparison import Consensus, ConsensusScore, JudgedCrystal, ModelResult

_UNCORRECTED_WIDTH = 0.5  # Compressed, for a model that has no interval. Its fitted weight makes up for the guess.
_NARROWEST = 1e-3
_INVERSE_VARIANCE = 2.0  # The power of the widths that a fit starts from, and is drawn towards.
_PULL = 0.25  # Towards equal trust, in units of one crystal's typical error.
_SMOOTHING = 0.5  # GPa, which rounds the corner of the absolute error.

Results = Mapping[str, ModelResult]


class _Opinions(NamedTuple):
    """On one modulus, compressed. A row is a crystal, and a column a model."""

    values: Floats
    widths: Floats
    given: np.ndarray

    def take(self, rows: np.ndarray) -> "_Opinions":
        return _Opinions(*(each[rows] for each in self))


def has_answer(results: Results) -> bool:
    return any(each.best for each in results.values())


def _opinions(crystals: Sequence[Results], names: Sequence[str], modulus: int) -> _Opinions:
    shape = len(crystals), len(names)
    found = _Opinions(np.zeros(shape), np.full(shape, _UNCORRECTED_WIDTH), np.zeros(shape, dtype=bool))
    for place in np.ndindex(shape):
        result = crystals[place[0]][names[place[1]]]
        if best := result.best:
            found.values[place], found.given[place] = compress(moduli_of([best]))[0, modulus], True
        if result.calibrated:
            low, high = compress(np.array((result.calibrated.k_interval90, result.calibrated.g_interval90)[modulus]))
            found.widths[place] = max((high - low) / 2, _NARROWEST)
    return found


def _combine(opinions: _Opinions, parameters: Floats) -> tuple[Floats, Floats, Floats]:
    """The weights, the mean and the scale of its error. `parameters` are each model's trust, and the widths' power."""
    logits = parameters[:-1] - (_INVERSE_VARIANCE + parameters[-1]) * np.log(opinions.widths)
    weights = softmax(np.where(opinions.given, logits, -np.inf), axis=1)
    mean = (weights * opinions.values).sum(axis=1)
    variance = (weights * (opinions.widths**2 + (opinions.values - mean[:, None]) ** 2)).sum(axis=1)
    return weights, mean, np.sqrt(variance)


def _fit(opinions: _Opinions, truth: Floats) -> Floats:
    start = np.zeros(opinions.values.shape[1] + 1)
    if not len(truth):
        return start

    def errors(parameters: Floats) -> Floats:
        return np.hypot(expand(_combine(opinions, parameters)[1]) - truth, _SMOOTHING)

    typical = errors(start).mean()
    best = minimize(lambda each: errors(each).sum() / typical + _PULL * each @ each, start, jac="3-point")
    return np.round(best.x, 3)  # So that another machine's rounding gives the same weights.


def _factor(opinions: _Opinions, truth: Floats, folds: np.ndarray) -> float | None:
    """On the scale, to cover 90% of the errors of weights that were fitted to other folds."""
    if len(truth) < 2:
        return None
    scores = np.zeros(len(truth))
    for fold in set(folds):
        own = folds == fold
        _, mean, scale = _combine(opinions.take(own), _fit(opinions.take(~own), truth[~own]))
        scores[own] = np.abs(mean - compress(truth[own])) / scale
    return interval_factor(scores)


def consensus_of(crystals: Sequence[Results], judged: Sequence[JudgedCrystal]) -> list[Consensus | None]:
    """For each crystal's results, by model. All that is fitted comes from the held-out predictions in `judged`."""
    answered = [place for place, each in enumerate(crystals) if has_answer(each)]
    if not answered:
        return [None] * len(crystals)
    names, known = sorted(crystals[0]), [row for row in judged if has_answer(row.models)]
    truths, folds = moduli_of([row.reference for row in known]).reshape(-1, 2), np.array([row.fold for row in known])
    fields: dict[int, dict[str, object]] = {place: {} for place in answered}
    for modulus, letter in enumerate("kg"):
        seen, truth = _opinions([row.models for row in known], names, modulus), truths[:, modulus]
        asked, factor = _opinions([crystals[place] for place in answered], names, modulus), _factor(seen, truth, folds)
        for place, weights, mean, scale in zip(answered, *_combine(asked, _fit(seen, truth)), strict=True):
            ends = None if factor is None else mean + min(factor * scale, 5) * np.array([-1, 1])
            fields[place] |= {
                f"{letter}_vrh": float(expand(mean)),
                f"{letter}_interval90": None if ends is None else expand(ends).clip(min=0).tolist(),
                f"{letter}_weights": dict(zip(names, weights.tolist(), strict=True)),
            }
    return [Consensus.from_dict(fields[place]) if place in fields else None for place in range(len(crystals))]


def with_held_out_consensus(judged: Sequence[JudgedCrystal]) -> list[JudgedCrystal]:
    """Fold by fold, each with the weights and the interval's scale that the others give."""
    rows = []
    for fold in sorted({row.fold for row in judged}):
        own, others = [row for row in judged if row.fold == fold], [row for row in judged if row.fold != fold]
        found = consensus_of([row.models for row in own], others)
        rows += [JudgedCrystal.of(row, consensus=each) for row, each in zip(own, found, strict=True)]
    return rows


def _coverage(intervals: Sequence[list[float] | None], truth: Floats) -> float | None:
    inside = [ends[0] <= value <= ends[1] for ends, value in zip(intervals, truth, strict=True) if ends]
    return float(np.mean(inside)) if inside else None


def score_consensus(judged: Sequence[JudgedCrystal]) -> ConsensusScore | None:
    found = [row.consensus for row in judged if row.consensus]
    if not found:
        return None
    truth = moduli_of([row.reference for row in judged if row.consensus])
    bulk, shear = np.abs(moduli_of(found) - truth).mean(axis=0)
    return ConsensusScore(
        n_crystals=len(found),
        k_mae=bulk,
        g_mae=shear,
        k_coverage90=_coverage([each.k_interval90 for each in found], truth[:, 0]),
        g_coverage90=_coverage([each.g_interval90 for each in found], truth[:, 1]),
    )
