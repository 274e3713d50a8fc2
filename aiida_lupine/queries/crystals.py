"""Assemble the result of an elastic campaign from the graph, and check it."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from aiida import orm

from aiida_lupine.correction.soundness import factor_faults, interval_faults
from aiida_lupine.graph.nodes import as_record, content_of
from aiida_lupine.graph.revisions import revision_of
from aiida_lupine.graph.walks import inputs_of
from aiida_lupine.queries.graph import model_of, provenance_of
from aiida_lupine.records import crystals as records
from aiida_lupine.records.calibration import Calibrated, calibration_from
from aiida_lupine.records.cases import ElasticResult, Failure
from aiida_lupine.records.dft import DftCheck, outcome_from
from aiida_lupine.records.tasks import ElasticTask


def _sources(inputs: Mapping[str, Any]) -> list[records.Source]:
    """Another workflow may give only `structures`."""
    if "sources" in inputs:
        return [records.Source.from_dict(each) for each in inputs["sources"].get_list()]
    structures = sorted(inputs["structures"].items())
    return [records.Source(label=label, source=label, formula=node.get_formula()) for label, node in structures]


def _cases(summary: orm.Dict) -> dict[str, orm.Dict]:
    """The first revision had them beside its other inputs."""
    inputs = inputs_of(summary.creator)
    return inputs if revision_of(summary.creator) == 1 else inputs.get("cases", {})


def _used(node: orm.Data) -> records.CalibrationUsed:
    calibration = calibration_from(content_of(node))
    used = records.CalibrationUsed.of(calibration, uuid=node.uuid)
    if calibration.format == 1:
        return used
    label = f"that of workflow {node.creator.caller.uuid}" if node.creator and node.creator.caller else node.label
    return used.of(used, label=label)


def _dft_check(node: orm.Dict, calibrated: Calibrated | None) -> DftCheck | Failure:
    found = outcome_from(content_of(node))
    if isinstance(found, Failure):
        return found
    check = DftCheck.of(found, uuid=node.uuid)
    if calibrated is None:
        return check
    (k_low, k_high), (g_low, g_high) = calibrated.k_interval90, calibrated.g_interval90
    held = {"k_interval_held": k_low <= check.k_vrh <= k_high, "g_interval_held": g_low <= check.g_vrh <= g_high}
    return DftCheck.of(check, None, **held)


def elastic_campaign_results(workflow: orm.WorkChainNode) -> records.ElasticFile:
    inputs, summary = inputs_of(workflow), workflow.outputs.summary
    rows, cases = as_record(records.CampaignSummary, summary).rows, _cases(summary)
    by_dft = workflow.outputs.dft if "dft" in workflow.outputs else {}
    structures: list[records.ComputedCrystal | records.UncomputedCrystal] = []
    for source in _sources(inputs):
        row = rows[source.label]
        if isinstance(row, Failure):
            structures.append(records.UncomputedCrystal.of(source, row, uuid=summary.uuid))
        else:
            case = cases[source.label]
            entry = records.ComputedCrystal.of(as_record(ElasticResult, case), source, row, uuid=case.uuid)
            if source.label in by_dft:
                entry = entry.of(entry, dft=_dft_check(by_dft[source.label], row.calibrated))
            structures.append(entry)
    calibration = summary.creator.inputs.calibration if "calibration" in summary.creator.inputs else None
    return records.ElasticFile(
        provenance=provenance_of(workflow, {"summary": summary}),
        model=model_of(inputs["model"]),
        protocol=as_record(ElasticTask, inputs["task"]),
        calibration=None if calibration is None else _used(calibration),
        structures=structures,
    )


def unaccounted(workflow: orm.WorkChainNode, covered: Collection[str]) -> Iterator[str]:
    for label in sorted(set(inputs_of(workflow)["structures"]) - set(covered)):
        yield f"{label} has neither a result nor a reason"


def check_accounted(workflow: orm.WorkChainNode, result: records.ElasticFile) -> Iterator[str]:
    """In a campaign, a failure with its reason is a result too."""
    return unaccounted(workflow, as_record(records.CampaignSummary, workflow.outputs.summary).rows)


def check_intervals(workflow: orm.WorkChainNode, result: records.ElasticFile) -> Iterator[str]:
    if "calibration" in workflow.inputs:
        yield from factor_faults(calibration_from(content_of(workflow.inputs.calibration)))
    for entry in result.computed:
        yield from interval_faults(entry.source, entry.calibrated) if entry.calibrated else ()


CHECKS = {
    "every structure has a result or a reason": check_accounted,
    "every calibrated value is within its interval": check_intervals,
}
