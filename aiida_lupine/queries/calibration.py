"""Assemble `calibration.json` from the graph, check it, and find a calibration to apply."""

from collections.abc import Iterator

from aiida import orm

from aiida_lupine.graph.nodes import as_record, as_records, content_of
from aiida_lupine.graph.walks import data_ancestors, inputs_of, outputs_of
from aiida_lupine.queries.crystals import unaccounted
from aiida_lupine.queries.graph import model_of, provenance_of
from aiida_lupine.records.calibration import (
    CalibrationFile,
    CrystalPredictions,
    FailedCrystal,
    Fold,
    Validation,
    calibration_from,
)


def calibration_results(workflow: orm.WorkChainNode) -> CalibrationFile:
    outputs = outputs_of(workflow)
    folds = as_records(Fold, inputs_of(outputs["validation"].creator)["folds"]).values()
    references = {label: crystal for fold in folds for label, crystal in fold.crystals.items()}
    failures = as_record(CrystalPredictions, outputs["predictions"]).failures
    return CalibrationFile(
        provenance=provenance_of(workflow, outputs),
        model=model_of(workflow.inputs.model),
        n_reference=len(references),
        failed_crystals=[FailedCrystal.of(references[label], reason=failures[label]) for label in sorted(failures)],
        validation=as_record(Validation, outputs["validation"]),
        calibration=calibration_from(content_of(outputs["calibration"])),
    )


def check_accounted(workflow: orm.WorkChainNode, result: CalibrationFile) -> Iterator[str]:
    predictions = as_record(CrystalPredictions, workflow.outputs.predictions)
    return unaccounted(workflow, [*predictions.crystals, *predictions.failures])


def _labels_in(node: orm.Node) -> set[str]:
    """Of a fold. The user's own nodes may hold anything under the same key."""
    crystals = node.get("crystals") if isinstance(node, orm.Dict) else None
    return set(crystals) if isinstance(crystals, dict) else set()


def check_folds(workflow: orm.WorkChainNode, result: CalibrationFile) -> Iterator[str]:
    """No fit descends from a node with a reference value of the fold that it is scored on."""
    scored = inputs_of(workflow.outputs.validation.creator)
    predictions = workflow.outputs.predictions
    # These name the same crystals, and hold only the model's values.
    predicted = {node.pk for node in (predictions, inputs_of(workflow).get("known_predictions")) if node is not None}
    # All fits share the predictions' long history, so it is walked once.
    shared = data_ancestors([predictions])
    for name, fit in sorted(scored["fits"].items()):
        fold = scored["folds"][name]
        own = set(as_record(Fold, fold).crystals)
        sources = {node.pk for node in inputs_of(fold.creator).get("moduli", {}).values()} if fold.creator else set()
        others = [node for node in inputs_of(fit.creator).values() if node.pk != predictions.pk]
        for node in data_ancestors(others) + shared:
            if node.pk in sources or (node.pk not in predicted and not own.isdisjoint(_labels_in(node))):
                yield f"the fit for {name} ({fit.uuid}) descends from its own reference values ({node.uuid})"


CHECKS = {
    "every structure has a result or a reason": check_accounted,
    "no fit descends from the fold that it is scored on": check_folds,
}
