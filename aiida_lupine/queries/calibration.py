"""Assemble `calibration.json` from the graph, check it, and find a calibration to apply."""

from collections.abc import Iterator
from pathlib import Path

from aiida import orm

from aiida_lupine.errors import InputError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.walks import data_ancestors, inputs_of, outputs_of
from aiida_lupine.queries.audit import differences
from aiida_lupine.queries.crystals import unaccounted
from aiida_lupine.queries.graph import load_workflow, model_of, provenance_of
from aiida_lupine.readers import text
from aiida_lupine.records.calibration import (
    Calibration,
    CalibrationFile,
    CrystalPredictions,
    FailedCrystal,
    Fold,
    Validation,
)
from aiida_lupine.reports.verify import verify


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
        calibration=as_record(Calibration, outputs["calibration"]),
    )


def load_calibration(source: str | int | Path | orm.Node) -> tuple[orm.Dict, ModelData | str]:
    """The calibration of a workflow or in a `calibration.json`, and the model that it is for, as a node or a name."""
    if isinstance(source, orm.Node | int) or not (Path(source).exists() or Path(source).suffix.lower() == ".json"):
        workflow = load_workflow(source, ["calibration"])
        return workflow.outputs.calibration, workflow.inputs.model
    document = text.parse_json(text.read_text(Path(source)), source)
    version = CalibrationFile.model_fields["schema_version"].default
    if not isinstance(document, dict) or document.get("schema_version") != version:
        raise InputError(f"{source} is not a {version} file")
    if faults := verify(document):
        raise InputError(f"{source} is damaged or was edited: {faults[0]}")
    file = CalibrationFile.from_dict(document)
    calibration, uuid = file.calibration, (file.provenance.nodes or {}).get("calibration")
    model = ModelData.with_weights(calibration.model_sha256, calibration.model) or calibration.model
    # Where this profile has the fit itself, results trace to it and not to a copy.
    node = orm.QueryBuilder().append(orm.Dict, filters={"uuid": uuid}).first(flat=True) if uuid else None
    if node is None:
        return as_node(calibration, f"calibration of {calibration.model}"[:255]), model
    for fault in differences(calibration.to_dict(), as_record(Calibration, node).to_dict()):
        raise InputError(f"{source} was edited: {fault}")
    return node, model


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
