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


def check_folds(workflow: orm.WorkChainNode, result: CalibrationFile) -> Iterator[str]:
    """No fit descends from a node with a reference value of the fold that it is scored on."""
    scored = inputs_of(workflow.outputs.validation.creator)
    predictions = workflow.outputs.predictions
    # All fits share the predictions' long history, so it is walked once.
    shared = data_ancestors([predictions])
    for name, fit in sorted(scored["fits"].items()):
        own = set(as_record(Fold, scored["folds"][name]).crystals)
        others = [node for node in inputs_of(fit.creator).values() if node.pk != predictions.pk]
        for node in data_ancestors(others) + shared:
            if isinstance(node, orm.Dict) and node.pk != predictions.pk and own & set(node.get("crystals", [])):
                yield f"the fit for {name} ({fit.uuid}) descends from its own reference values ({node.uuid})"


CHECKS = {
    "every structure has a result or a reason": check_accounted,
    "no fit descends from the fold that it is scored on": check_folds,
}
