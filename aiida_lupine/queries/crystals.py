"""Assemble the results of elastic campaigns and calibrations from the graph, and check them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aiida import orm
from pydantic import ValidationError

from aiida_lupine.correction.calibration import Calibration
from aiida_lupine.errors import InputError
from aiida_lupine.queries.graph import data_ancestors, inputs_of, load_workflow, model_of, outputs_of, provenance_of
from aiida_lupine.readers import text
from aiida_lupine.reports import kinds

_REPORTED = (
    *("elastic_tensor", "elastic_tensor_ieee", "k_vrh", "g_vrh", "youngs_modulus", "poisson_ratio", "stable"),
    *("k_voigt", "k_reuss", "g_voigt", "g_reuss", "universal_anisotropy", "lowest_eigenvalue", "nonlinearity"),
    *("space_group", "space_group_as_given", "n_atoms", "relaxed", "runtime_seconds"),
)


def elastic_campaign_results(workflow: orm.WorkChainNode) -> dict[str, Any]:
    inputs, summary = inputs_of(workflow), workflow.outputs.summary
    rows, cases = summary["rows"], inputs_of(summary.creator)
    if "sources" in inputs:
        entries = inputs["sources"].get_list()
    else:
        entries = [
            {"label": k, "source": k, "formula": s.get_formula(), "notes": []}
            for k, s in sorted(inputs["structures"].items())
        ]
    structures = []
    for entry in entries:
        label = entry["label"]
        row = {key: entry[key] for key in ("source", "formula", "notes")} | rows[label]
        if row["status"] == "ok":
            result = cases[label].get_dict()
            row |= {key: result[key] for key in _REPORTED if key in result} | {"uuid": cases[label].uuid}
        structures.append({"uuid": summary.uuid} | row)
    calibration = inputs.get("calibration")
    return {
        "schema_version": kinds.ELASTIC,
        "provenance": provenance_of(workflow) | {"nodes": {"summary": summary.uuid}},
        "model": model_of(inputs["model"]),
        "protocol": inputs["task"].get_dict(),
        "calibration": None
        if calibration is None
        else {"uuid": calibration.uuid, **{k: calibration[k] for k in ("operator", "n_crystals")}},
        "structures": structures,
    }


def calibration_results(workflow: orm.WorkChainNode) -> dict[str, Any]:
    outputs = outputs_of(workflow)
    folds = inputs_of(outputs["validation"].creator)["folds"].values()
    references = {label: crystal for fold in folds for label, crystal in fold["crystals"].items()}
    return {
        "schema_version": kinds.CALIBRATION,
        "provenance": provenance_of(workflow) | {"nodes": {name: node.uuid for name, node in outputs.items()}},
        "model": model_of(workflow.inputs.model),
        "n_reference": len(references),
        "failed_crystals": [
            {"name": references[label]["name"], "formula": references[label]["formula"], "reason": reason}
            for label, reason in sorted(outputs["predictions"]["failures"].items())
        ],
        "validation": outputs["validation"].get_dict(),
        "calibration": outputs["calibration"].get_dict(),
    }


def load_calibration(source: str | int | Path | orm.Node) -> tuple[orm.Dict, Any]:
    """The calibration of a workflow or in a `calibration.json`, and the model that it is for, as a node or a name."""
    if isinstance(source, orm.Node | int) or not (Path(source).exists() or str(source).lower().endswith(".json")):
        workflow = load_workflow(source, ["calibration"])
        return workflow.outputs.calibration, workflow.inputs.model
    document = text.parse_json(text.read_text(Path(source)), source)
    if not isinstance(document, dict) or document.get("schema_version") != kinds.CALIBRATION:
        raise InputError(f"{source} is not a {kinds.CALIBRATION} file")
    try:
        calibration = Calibration.model_validate(document.get("calibration"))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{source} is damaged: {' '.join(map(str, first['loc']))} {first['msg']}") from None
    return orm.Dict(calibration.model_dump(), label=f"calibration of {calibration.model}"[:255]), calibration.model


def check_accounted(workflow: orm.WorkChainNode, result: dict[str, Any]) -> Iterator[str]:
    """Each structure has a result or a reason. In a campaign, a failure with its reason is a result too."""
    if "structures" in result:
        covered = set(workflow.outputs.summary["rows"])
    else:
        covered = {*workflow.outputs.predictions["crystals"], *workflow.outputs.predictions["failures"]}
    for label in sorted(set(inputs_of(workflow)["structures"]) - covered):
        yield f"{label} has neither a result nor a reason"


def check_folds(workflow: orm.WorkChainNode, result: dict[str, Any]) -> Iterator[str]:
    """No fit descends from a node with a reference value of the fold that it is scored on."""
    scored = inputs_of(workflow.outputs.validation.creator)
    predictions = workflow.outputs.predictions
    # All fits share the predictions' long history, so it is walked once.
    shared = [node for node in data_ancestors([predictions]) if node.pk != predictions.pk]
    for name, fit in sorted(scored["fits"].items()):
        own = set(scored["folds"][name]["crystals"])
        others = [node for node in inputs_of(fit.creator).values() if node.pk != predictions.pk]
        for node in data_ancestors(others) + shared:
            if (
                isinstance(node, orm.Dict)
                and node.pk != predictions.pk
                and own & set(node.base.attributes.get("crystals", []))
            ):
                yield f"the fit for {name} ({fit.uuid}) descends from its own reference values ({node.uuid})"


CAMPAIGN_CHECKS = {"every structure has a result or a reason": check_accounted}
CALIBRATION_CHECKS = {**CAMPAIGN_CHECKS, "no fit descends from the fold that it is scored on": check_folds}
