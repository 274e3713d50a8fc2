"""Assemble `mlip_elastic_benchmark_results.json` from the graph."""

import re
from collections.abc import Mapping
from typing import Any

from aiida import orm

from aiida_lupine.correction import arms
from aiida_lupine.graph.nodes import as_record, as_table
from aiida_lupine.graph.walks import inputs_of, outputs_of
from aiida_lupine.queries.benchmark_findings import caveats, claims
from aiida_lupine.queries.graph import provenance_of
from aiida_lupine.records import benchmark as records
from aiida_lupine.records.cases import JobSummary
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.tasks import ElasticTask


def row_sources(outputs: Mapping[str, orm.Dict]) -> dict[tuple[str, str], orm.Dict]:
    """For each arm and element, the node that first holds its constants."""
    cases = inputs_of(outputs["predictions"].creator)
    groups = {arms.RAW: cases.get("model_0"), arms.SUPERCELL: cases.get("supercell")}
    tables = dict.fromkeys(groups, outputs["predictions"]) | {arms.ENSEMBLE: outputs["ensemble"]}
    for node in inputs_of(outputs["scores"].creator)["corrected"].values():
        tables |= dict.fromkeys(as_record(records.ArmRows, node).rows, node)
    return {
        (arm, element): (groups.get(arm) or {}).get(element, tables[arm])
        for arm, rows in as_record(records.ArmRows, outputs["scores"]).rows.items()
        for element in rows
    }


def benchmark_results(workflow: orm.WorkChainNode) -> records.BenchmarkFile:
    inputs, outputs = inputs_of(workflow), outputs_of(workflow)
    predictions = as_record(records.Predictions, outputs["predictions"])
    ensemble = as_record(records.Ensemble, outputs["ensemble"])
    scores, ledger = as_record(records.ArmScores, outputs["scores"]), as_record(records.Ledger, outputs["ledger"])
    intervals = as_table(records.ArmIntervals, outputs["intervals"])
    sources, fits = row_sources(outputs), inputs_of(outputs["corrected"].creator)["fits"]
    imported = "predictions_file" in inputs
    particulars: dict[str, dict[str, Any]] = {
        arms.CORRECTED: {"bias_method": "LOO-PCA", "n_folds": len(fits)},
        arms.ENSEMBLE: {"n_models": len(ensemble.models)},
    }

    summaries, rows = {}, []
    for arm, kind in arms.ARMS.items():
        origin: dict[str, Any] = {"models": ensemble.models} if arm == arms.ENSEMBLE else {"model": predictions.model}
        origin["supercell"] = 3 if kind.computed_as == arms.SUPERCELL else 1
        summaries[arm] = records.ArmSummary.of(
            scores.arms[arm],
            intervals[arm],
            ledger.arms[arm],
            uses_held_out_reference=kind.uses_held_out_reference,
            **origin,
            **particulars.get(arm, {}),
        )
        for element, row in scores.rows[arm].items():
            is_fitted = (row.alpha, row.bias_vector, row.operator) != (None, None, None)
            rows.append(
                records.BenchmarkRow.of(
                    row,
                    element=element,
                    arm=arm,
                    uuid=sources[arm, element].uuid,
                    runtime_s=row.runtime_seconds,
                    source_files=["predictions.json"] if imported else [],
                    **origin,
                    **({"fit_uuid": fits[element].uuid} if is_fitted else {}),
                )
            )

    result = records.BenchmarkFile(
        provenance=_provenance(workflow, outputs, predictions.model, rows, imported),
        arms=summaries,
        cost_ratios=ledger.cost_ratios,
        jobs=ledger.jobs,
        equivalence=as_record(records.Equivalence, outputs["equivalence"]),
        bonding_classes=as_table(records.ClassErrors, outputs["classes"]),
        repeatability=as_table(records.Spread, outputs["repeatability"]) if "repeatability" in outputs else None,
        models=[ModelIdentity.of(member) for member in predictions.members],
        aliases=ensemble.aliases,
        protocol=None if imported else as_record(ElasticTask, inputs["task"]),
        targets={
            element: records.CitedTarget.of(as_record(records.Target, node), uuid=node.uuid)
            for element, node in sorted(inputs["targets"].items())
        },
        failed_cases=predictions.failures,
        failed_models=predictions.failed_models,
        per_element=sorted(rows, key=lambda row: row.element),
        claims={},
        caveat_flags=[],
        caveats=[],
    )
    if "compounds" in outputs:
        result = result.of(result, compounds=as_record(records.CompoundsCost, outputs["compounds"]))
    found = caveats(result)
    return result.of(result, claims=claims(result), caveat_flags=sorted(found), caveats=list(found.values()))


def _provenance(
    workflow: orm.WorkChainNode,
    outputs: Mapping[str, orm.Dict],
    model: str,
    rows: list[records.BenchmarkRow],
    imported: bool,
) -> records.BenchmarkProvenance:
    summaries = [node for label, node in sorted(inputs_of(outputs["ledger"].creator).items()) if label != "scores"]
    jobs = [records.CitedJob.of(as_record(JobSummary, node), uuid=node.creator.uuid) for node in summaries]
    release, origin = re.search(r"MatPES.*?(20\d\d\.\d+)", model), provenance_of(workflow, outputs)
    return records.BenchmarkProvenance.of(
        origin,
        benchmark_name=f"mlip-elastic-benchmark-{origin.run_at[:10]}",
        imported=imported,
        git_sha=None,
        lupine_git_sha=None,
        matpes_release=release.group(1) if release else None,
        python=jobs[0].versions["python"] if jobs else None,
        aggregation_runtime_seconds=(outputs["classes"].ctime - outputs["predictions"].ctime).total_seconds(),
        cache_warm=True,
        cache_warm_max_1x1_runtime_seconds=max(row.runtime_seconds for row in rows if row.supercell == 1),
        n_cores_per_case=max(row.cores for row in rows),
        jobs=jobs,
    )
