"""Errors, intervals, verdicts and costs of the benchmark's arms. Rows are by element; errors are GPa."""

from collections.abc import Mapping, Sequence

import numpy as np

from aiida_lupine.correction import arms
from aiida_lupine.correction.statistics import bootstrap_interval, conformal_quantile
from aiida_lupine.elasticity.metals import bonding_class
from aiida_lupine.elasticity.tensor import cubic_is_stable
from aiida_lupine.records import benchmark as records
from aiida_lupine.records.benchmark import ArmErrors, ArmScores, Prediction, ScoredPrediction, Target
from aiida_lupine.records.cases import JobSummary
from aiida_lupine.records.settings import AnalysisSettings


def _in_order(rows: Mapping[str, ScoredPrediction]) -> list[ScoredPrediction]:
    """By the elements' names, since databases do not keep the order of keys."""
    return [rows[element] for element in sorted(rows)]


def _scored(row: Prediction, target: Target) -> ScoredPrediction:
    stable = cubic_is_stable(*row.constants)
    return ScoredPrediction.of(row, mae=row.error(target.pbe), mae_r2scan=row.error(target.r2scan), stable=stable)


def _errors(arm: str, rows: Mapping[str, ScoredPrediction], targets: Mapping[str, Target]) -> ArmErrors:
    pbe, r2scan = np.array([(row.mae, row.mae_r2scan) for row in _in_order(rows)]).T
    errors = ArmErrors(
        n_cases=len(rows),
        mae_cij_mean=pbe.mean(),
        mae_cij_median=float(np.median(pbe)),
        mae_cij_mean_r2scan=r2scan.mean(),
        mae_cij_median_r2scan=float(np.median(r2scan)),
    )
    misses = np.abs([row.constants - targets[element].pbe for element, row in rows.items()])
    if arm == arms.CORRECTED:
        return ArmErrors.of(errors, conformal_radius_gpa=conformal_quantile(misses.max(axis=1), 0.9))
    if arm == arms.DEPLOYABLE:
        scaled = misses / np.array([row.sigma for row in rows.values()])
        return ArmErrors.of(errors, within_one_sigma=np.mean(scaled <= 1), within_two_sigma=np.mean(scaled <= 2))
    return errors


def score(predictions: Mapping[str, Mapping[str, Prediction]], targets: Mapping[str, Target]) -> ArmScores:
    rows = {
        arm: {element: _scored(row, targets[element]) for element, row in each.items()}
        for arm, each in predictions.items()
    }
    return ArmScores(rows=rows, arms={arm: _errors(arm, each, targets) for arm, each in rows.items()})


def intervals(rows: Mapping[str, ScoredPrediction], seed: int) -> records.ArmIntervals:
    return records.ArmIntervals(
        mae_cij_ci95=bootstrap_interval([row.mae for row in _in_order(rows)], seed),
        mae_cij_ci95_r2scan=bootstrap_interval([row.mae_r2scan for row in _in_order(rows)], seed),
    )


def equivalence(scores: ArmScores, analysis: AnalysisSettings) -> records.Equivalence:
    pairs = list(zip(_in_order(scores.rows[arms.RAW]), _in_order(scores.rows[arms.SUPERCELL]), strict=True))
    differences = [small.mae - large.mae for small, large in pairs]
    interval, margin = bootstrap_interval(differences, analysis.bootstrap_seed), analysis.equivalence_margin_gpa
    return records.Equivalence(
        mae_difference=float(np.mean(differences)),
        mae_difference_ci95=interval,
        largest_cij_difference=max(np.abs(small.constants - large.constants).max() for small, large in pairs),
        margin_gpa=margin,
        equivalent=-margin < interval[0] and interval[1] < margin,
    )


def arm_cost(rows: Sequence[records.Cost]) -> records.ArmCost:
    return records.ArmCost(
        runtime_seconds=sum(row.runtime_seconds for row in rows),
        core_hours=sum(row.runtime_seconds * row.cores for row in rows) / 3600,
    )


def cost_ratios(costs: Mapping[str, records.ArmCost]) -> dict[str, float]:
    return {
        name: costs[costly].core_hours / costs[cheap].core_hours
        for name, (costly, cheap) in arms.COST_RATIOS.items()
        if costly in costs and cheap in costs
    }


def ledger(scores: ArmScores, jobs: Sequence[JobSummary]) -> records.Ledger:
    costs = {arm: arm_cost(_in_order(rows)) for arm, rows in scores.rows.items()}
    times = records.JobTimes(
        n_jobs=len(jobs),
        startup_seconds=sum(job.startup_seconds for job in jobs),
        job_seconds=sum(job.job_seconds for job in jobs),
    )
    return records.Ledger(arms=costs, cost_ratios=cost_ratios(costs), jobs=times)


def class_errors(scores: ArmScores) -> dict[str, records.ClassErrors]:
    classes: dict[str, list[str]] = {}
    for element in sorted(scores.rows[arms.RAW]):
        classes.setdefault(bonding_class(element), []).append(element)
    return {
        name: records.ClassErrors(
            elements=members,
            mae_cij_mean={arm: float(np.mean([rows[e].mae for e in members])) for arm, rows in scores.rows.items()},
        )
        for name, members in classes.items()
    }
