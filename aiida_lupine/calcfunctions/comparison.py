"""Compare models. A fold is a node of reference moduli (GPa), by crystal."""

from collections.abc import Mapping
from typing import Any

from aiida import orm

from aiida_lupine.correction.calibration import calibrate, crystal_of
from aiida_lupine.correction.comparison import Entrant, compare, training_from, without_systems
from aiida_lupine.elasticity.fit import flags_of
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.records.calibration import Calibration, Fold, Predictor, Protocol
from aiida_lupine.records.cases import ElasticResult
from aiida_lupine.records.comparison import Answers, ModelCase, ModelRun
from aiida_lupine.records.crystals import Source
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.tasks import ElasticTask

GROUPS = ("crystals", "references")


def _answers(results: Mapping[str, ElasticResult], failures: dict[str, str]) -> Answers:
    cases = {
        label: ModelCase.of(
            crystal_of(each), key=each.key, flags=flags_of(each), core_seconds=each.runtime_seconds * each.cores
        )
        for label, each in results.items()
    }
    return Answers(cases=cases, failures=failures)


@calcfunction(revision=1)
def collect_model(model: ModelData, name: orm.Str, task: orm.Dict, failures: orm.Dict, **namespaces: Any) -> orm.Dict:
    """One model's results, from `crystals.<label>` and `references.<label>`. `failures` has the same two groups."""
    groups = {group: as_records(ElasticResult, namespaces.get(group, {})) for group in GROUPS}
    predictor = None
    if first := next((case for cases in groups.values() for case in cases.values()), None):
        protocol = Protocol.of(as_record(ElasticTask, task), algorithm_version=first.algorithm_version)
        predictor = Predictor.of(first, protocol=protocol)
    answers = {group: _answers(cases, failures[group]) for group, cases in groups.items()}
    return as_node(ModelRun(model=ModelIdentity.of(model.spec, name=name.value), predictor=predictor, **answers))


@calcfunction(revision=1)
def fit_to_folds(run: orm.Dict, **folds: orm.Dict) -> orm.ArrayData:
    """A correction of the model, from these folds alone."""
    results = as_record(ModelRun, run)
    training = training_from(results, as_records(Fold, folds).values())
    return as_node(calibrate(training, Predictor.of(results.predictor)))


@calcfunction(revision=1)
def refit_without(calibration: orm.ArrayData, systems: orm.List) -> orm.ArrayData:
    """The calibration as it would be, every choice included, had it never seen these chemical systems."""
    whole = as_record(Calibration, calibration)
    return as_node(calibrate(without_systems(whole, set(systems.get_list())), Predictor.of(whole)))


@calcfunction(revision=1)
def compare_models(sources: orm.List, basis: orm.Str, **namespaces: Any) -> orm.Dict:
    """From `runs.<model>`, `folds.<fold>`, `fits.<model>.<fold>` and the models' own `calibrations.<model>`."""
    fits, calibrated = namespaces.get("fits", {}), namespaces.get("calibrations", {})
    entrants = [
        Entrant(run, as_records(Calibration, fits.get(label, {})), label in calibrated)
        for label, run in as_records(ModelRun, namespaces["runs"]).items()
    ]
    crystals = [Source.from_dict(each) for each in sources.get_list()]
    return as_node(compare(entrants, as_records(Fold, namespaces["folds"]), crystals, basis.value))
