"""Errors, intervals, verdicts and costs of the benchmark's arms."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.correction import arms, scoring
from aiida_lupine.elasticity.metals import cubic_prediction
from aiida_lupine.graph.nodes import as_node, as_record, as_records, as_table_node
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.benchmark import ArmRows, ArmScores, Ensemble, Spread, Target
from aiida_lupine.records.cases import ElasticResult, JobSummary
from aiida_lupine.records.settings import AnalysisSettings


@calcfunction(revision=1)
def score_arms(predictions: orm.Dict, ensemble: orm.Dict, **namespaces: Any) -> orm.Dict:
    """The MAE over C11, C12 and C44 against both `targets`, by element and by arm, the `corrected` arms included."""
    rows = as_record(ArmRows, predictions).rows | {arms.ENSEMBLE: as_record(Ensemble, ensemble).rows}
    for corrected in as_records(ArmRows, namespaces["corrected"]).values():
        rows |= corrected.rows
    return as_node(scoring.score(rows, as_records(Target, namespaces["targets"])))


@calcfunction(revision=1)
def bootstrap_arms(scores: orm.Dict, analysis: orm.Dict) -> orm.Dict:
    """The 95% interval of each arm's mean MAE, resampling elements."""
    seed = as_record(AnalysisSettings, analysis).bootstrap_seed
    return as_table_node(
        {arm: scoring.intervals(rows, seed) for arm, rows in as_record(ArmScores, scores).rows.items()}
    )


@calcfunction(revision=1)
def cell_equivalence(scores: orm.Dict, analysis: orm.Dict) -> orm.Dict:
    """Arm A's MAE minus arm C's, paired by element. They are equivalent if its whole interval is inside the margin."""
    return as_node(scoring.equivalence(as_record(ArmScores, scores), as_record(AnalysisSettings, analysis)))


@calcfunction(revision=1)
def cost_ledger(scores: orm.Dict, **jobs: orm.Dict) -> orm.Dict:
    """Core-hours = runtime x cores / 3600, with the model loaded; and the start-up and total time of the `jobs`."""
    return as_node(scoring.ledger(as_record(ArmScores, scores), list(as_records(JobSummary, jobs).values())))


@calcfunction(revision=1)
def error_by_class(scores: orm.Dict) -> orm.Dict:
    """Each arm's mean MAE against PBE within each bonding class."""
    return as_table_node(scoring.class_errors(as_record(ArmScores, scores)))


@calcfunction(revision=1)
def repeatability(**namespaces: Any) -> orm.Dict:
    """The spread of each element's MAE over the cases `runs.<element>.seed_<n>`."""
    targets, spreads = as_records(Target, namespaces["targets"]), {}
    for element, runs in namespaces["runs"].items():
        errors = [cubic_prediction(run).error(targets[element].pbe) for run in as_records(ElasticResult, runs).values()]
        spreads[element] = Spread(mae=errors, mae_std=float(np.std(errors, ddof=1)))
    return as_table_node(spreads)
