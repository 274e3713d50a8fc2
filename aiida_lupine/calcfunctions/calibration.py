"""Fit and judge the deployable correction. A fold is a node of reference moduli (GPa), by crystal."""

from functools import lru_cache
from typing import Any

from aiida import orm

from aiida_lupine.correction.calibration import calibrate, crystal_of, moduli_of, training_set
from aiida_lupine.correction.validation import usable, validate
from aiida_lupine.graph.dft_tensors import TENSOR_LABEL
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.reference_nodes import reference_of
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.readers.reference import reference_crystal
from aiida_lupine.records.calibration import Calibration, CrystalPredictions, Fold, Predictor, Protocol, Validation
from aiida_lupine.records.cases import ElasticResult
from aiida_lupine.records.tasks import ElasticTask


@lru_cache(maxsize=1)
def _stored_predictions(uuid: str) -> CrystalPredictions:
    return as_record(CrystalPredictions, orm.load_node(uuid=uuid))


def predictions_in(node: orm.Dict) -> CrystalPredictions:
    """Every fold's fit reads the same stored node, which may hold millions of numbers, so it is parsed once."""
    return _stored_predictions(node.uuid)


@calcfunction(revision=1)
def extend_fold(fold: orm.Dict, **namespaces: Any) -> orm.Dict:
    """The fold with the moduli in each of the user's nodes `moduli.<label>`, which are of `structures.<label>`."""
    added = {
        label: reference_crystal(reference_of(namespaces["structures"][label], node), own=node.label != TENSOR_LABEL)
        for label, node in namespaces["moduli"].items()
    }
    return as_node(Fold(crystals=as_record(Fold, fold).crystals | added))


@calcfunction(revision=3)
def collect_crystals(
    task: orm.Dict, failures: orm.Dict, known: orm.Dict | None = None, **results: orm.Dict
) -> orm.Dict:
    """The predictions, with the weights and protocol that made them. No reference value is an ancestor of this.

    `known` has those that were not computed again.
    """
    earlier = {} if known is None else as_record(CrystalPredictions, known).crystals
    cases = as_records(ElasticResult, results)
    first = next(iter(cases.values()))
    protocol = Protocol.of(as_record(ElasticTask, task), algorithm_version=first.algorithm_version)
    predictions = CrystalPredictions(
        identity=Predictor.of(first, protocol=protocol),
        crystals=earlier | {label: crystal_of(case) for label, case in cases.items()},
        failures=failures.get_dict(),
    )
    return as_node(predictions)


@calcfunction(revision=2)
def fit_calibration(predictions: orm.Dict, validation: orm.Dict | None = None, **folds: orm.Dict) -> orm.ArrayData:
    """Make every choice from the given folds, and fit to all of them. `validation` is only quoted in the result."""
    predicted = predictions_in(predictions)
    pairs = [pair for fold in as_records(Fold, folds).values() for pair in usable(predicted.crystals, fold)]
    crystals, references = zip(*pairs, strict=True)
    calibration = calibrate(training_set(crystals, moduli_of(references)), predicted.identity)
    if validation is not None:
        measured = as_record(Validation, validation)
        on_own = {"measured_on_own": measured.own} if measured.own else {}
        calibration = Calibration.of(calibration, measured=measured.accuracy, **on_own)
    return as_node(calibration)


@calcfunction(revision=2)
def cross_validate(predictions: orm.Dict, **namespaces: Any) -> orm.Dict:
    """Score each of `fits.<fold>` on `folds.<fold>`, which it has not seen."""
    folds, fits = as_records(Fold, namespaces["folds"]), as_records(Calibration, namespaces["fits"])
    return as_node(validate(predictions_in(predictions).crystals, folds, fits))
