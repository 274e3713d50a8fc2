"""From several models' results, and corrections that each left out a fold, to their comparison."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aiida_lupine.correction.advice import advise, worth_dft
from aiida_lupine.correction.calibration import assess, moduli_of, training_set
from aiida_lupine.correction.chemistry import system_of
from aiida_lupine.correction.consensus import consensus_of, score_consensus, with_held_out_consensus
from aiida_lupine.correction.ranking import Ranking, system_in
from aiida_lupine.correction.validation import usable
from aiida_lupine.records.calibration import BulkAndShear, Calibration, Fold, TrainingSet
from aiida_lupine.records.comparison import (
    FINAL,
    Answers,
    Basis,
    ComparedCrystal,
    Comparison,
    CorrectedModel,
    Errors,
    JudgedCrystal,
    ModelResult,
    ModelRun,
    ModelScore,
)
from aiida_lupine.records.crystals import Source


class Entrant(NamedTuple):
    run: ModelRun
    fits: Mapping[str, Calibration]
    """By the fold that each may be scored on, and `FINAL`. Where one is missing, the raw values stand."""
    is_calibrated: bool
    """The fits come from the model's own calibration, not from the reference crystals."""


def systems_in(fold: Fold) -> set[str]:
    return {system_in(crystal.formula) for crystal in fold.crystals.values()}


def rows_outside(training: TrainingSet, systems: Collection[str]) -> list[int]:
    return [row for row, composition in enumerate(training.compositions) if system_of(composition) not in systems]


def without_systems(training: TrainingSet, systems: Collection[str]) -> TrainingSet:
    rows = rows_outside(training, systems)
    tables = {name: getattr(training, name)[rows] for name in ("scalars", "features", "raw", "reference")}
    return TrainingSet(compositions=[training.compositions[row] for row in rows], **tables)


def training_from(run: ModelRun, folds: Iterable[Fold]) -> TrainingSet:
    pairs = [pair for fold in folds for pair in usable(run.references.cases, fold)]
    return training_set([crystal for crystal, _ in pairs], moduli_of([reference for _, reference in pairs]))


def _results(answers: Answers, labels: Sequence[str], fit: Calibration | None) -> dict[str, ModelResult]:
    cases = {label: answers.cases[label] for label in labels if label in answers.cases}
    assessments = assess(fit, list(cases.values())) if fit else [None] * len(cases)
    results = {label: ModelResult(status="failed", reason=reason) for label, reason in answers.failures.items()}
    for (label, case), assessment in zip(cases.items(), assessments, strict=True):
        results[label] = ModelResult.of(case, assessment, status="ok" if case.stable else "unstable")
    return results


def _judged(entrants: Mapping[str, Entrant], folds: Mapping[str, Fold]) -> list[JudgedCrystal]:
    rows = []
    for name, fold in folds.items():
        labels = sorted(fold.crystals)
        found = {model: _results(each.run.references, labels, each.fits.get(name)) for model, each in entrants.items()}
        for label in labels:
            results = {model: each[label] for model, each in found.items()}
            rows.append(JudgedCrystal.from_reference(fold.crystals[label], name, results))
    return rows


def _disagreement(results: Mapping[str, ModelResult]) -> BulkAndShear | None:
    answers = [each.raw for each in results.values() if each.raw]
    if len(answers) < 2:
        return None
    bulk, shear = np.ptp(moduli_of(answers), axis=0)
    return BulkAndShear(k_vrh=bulk, g_vrh=shear)


def _compared(entrants: Mapping[str, Entrant], sources: Sequence[Source]) -> list[ComparedCrystal]:
    labels, runs = [source.label for source in sources], [each.run for each in entrants.values()]
    found = {model: _results(each.run.crystals, labels, each.fits.get(FINAL)) for model, each in entrants.items()}
    keys = {case.key for run in runs for case in run.references.cases.values()}
    known = {label for run in runs for label, case in run.crystals.cases.items() if case.key in keys}
    return [
        ComparedCrystal.of(
            source,
            models={model: each[source.label] for model, each in found.items()},
            has_reference=source.label in known,
        )
        for source in sources
    ]


def _cost(name: str, rows: Sequence[JudgedCrystal | ComparedCrystal]) -> float | None:
    timed = [
        {model: each.core_seconds for model, each in row.models.items() if each.status != "failed"} for row in rows
    ]
    working = {model for row in timed for model in row}
    seconds = [row[name] or 0 for row in timed if name in row and len(row) == len(working)]
    return float(np.mean(seconds)) if seconds else None


def _describe(entrant: Entrant) -> CorrectedModel:
    run, final = entrant.run, entrant.fits.get(FINAL)
    source = "calibration" if entrant.is_calibrated else "reference crystals"
    return CorrectedModel.of(
        run.model,
        sha256=run.predictor.model_sha256 if run.predictor else run.model.sha256,
        correction=source if final else "none",
        n_training=final.n_crystals if final else 0,
    )


def _score(
    model: CorrectedModel, errors: Errors, judged: Sequence[JudgedCrystal], crystals: Sequence[ComparedCrystal]
) -> ModelScore:
    statuses = [row.models[model.name].status for row in judged]
    return ModelScore.of(
        model,
        errors,
        n_failed=statuses.count("failed"),
        n_unstable=statuses.count("unstable"),
        n_unanswered=sum(row.models[model.name].status != "ok" for row in crystals),
        core_seconds_per_crystal=_cost(model.name, [*judged, *crystals]),
    )


def conclude(
    models: Sequence[CorrectedModel], judged: Sequence[JudgedCrystal], crystals: Sequence[ComparedCrystal], basis: Basis
) -> Comparison:
    """All that follows from the reference values and each model's result on each crystal."""
    judged = with_held_out_consensus(judged)
    crystals = [
        ComparedCrystal.of(each, consensus=agreed, disagreement=_disagreement(each.models))
        for each, agreed in zip(crystals, consensus_of([each.models for each in crystals], judged), strict=True)
    ]
    ranking, readable = Ranking(judged, [each.name for each in models]), [each for each in crystals if each.formula]
    errors, tests = ranking.errors(), ranking.paired_tests()
    scores = [_score(each, errors[each.name], judged, readable) for each in models]
    return Comparison.of(
        **advise(scores, tests, len(ranking.rows), len(readable), basis)._asdict(),
        basis=basis,
        n_scored=len(ranking.rows),
        models=scores,
        paired_tests=tests,
        by_chemistry=ranking.by_chemistry(),
        consensus=score_consensus(judged),
        worth_dft=worth_dft(crystals),
        structures=crystals,
        references=judged,
    )


def compare(
    entrants: Sequence[Entrant], folds: Mapping[str, Fold], sources: Sequence[Source], basis: Basis
) -> Comparison:
    """`folds` hold the reference values (GPa), and `sources` name the user's crystals."""
    by_name = {each.run.model.name: each for each in entrants}
    return conclude(list(map(_describe, entrants)), _judged(by_name, folds), _compared(by_name, sources), basis)
