"""Fit and judge the deployable correction. A fold is a node of reference moduli (GPa), by crystal."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.correction.calibration import calibrate, crystal_of, moduli_of
from aiida_lupine.correction.validation import usable, validate
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.calibration import Calibration, CrystalPredictions, Fold, Predictor, Protocol
from aiida_lupine.records.cases import ElasticResult
from aiida_lupine.records.tasks import ElasticTask


@calcfunction(revision=1)
def collect_crystals(task: orm.Dict, failures: orm.Dict, **results: orm.Dict) -> orm.Dict:
    """The predictions, with the weights and protocol that made them. No reference value is an ancestor of this."""
    cases = as_records(ElasticResult, results)
    first = next(iter(cases.values()))
    protocol = Protocol.of(as_record(ElasticTask, task), algorithm_version=first.algorithm_version)
    predictions = CrystalPredictions(
        identity=Predictor.of(first, protocol=protocol),
        crystals={label: crystal_of(case) for label, case in cases.items()},
        failures=failures.get_dict(),
    )
    return as_node(predictions)


@calcfunction(revision=1)
def fit_calibration(predictions: orm.Dict, **folds: orm.Dict) -> orm.Dict:
    """Choose the operator and scale its sigma by cross-validation over the given folds, then fit it to all of them."""
    predicted = as_record(CrystalPredictions, predictions)
    pairs = [usable(predicted.crystals, fold) for fold in as_records(Fold, folds).values()]
    crystals, references = zip(*(pair for fold in pairs for pair in fold), strict=True)
    membership = np.repeat(np.arange(len(pairs)), [len(fold) for fold in pairs])
    return as_node(calibrate(crystals, moduli_of(references), membership, predicted.identity))


@calcfunction(revision=1)
def cross_validate(predictions: orm.Dict, **namespaces: Any) -> orm.Dict:
    """Score each of `fits.<fold>` on `folds.<fold>`, which it has not seen."""
    folds, fits = as_records(Fold, namespaces["folds"]), as_records(Calibration, namespaces["fits"])
    return as_node(validate(as_record(CrystalPredictions, predictions).crystals, folds, fits))
