"""Assemble `mlip_elastic_benchmark_results.json` from the graph."""

import re
from typing import Any

from aiida import orm

from aiida_lupine.correction import arms
from aiida_lupine.queries.benchmark_findings import caveats, claims
from aiida_lupine.queries.graph import inputs_of, outputs_of, provenance_of


def row_sources(outputs: dict[str, Any]) -> dict[tuple[str, str], orm.Dict]:
    """For each arm and element, the node that first holds its constants."""
    cases = inputs_of(outputs["predictions"].creator)
    groups = {arms.RAW: cases.get("model_0"), arms.SUPERCELL: cases.get("supercell")}
    tables = dict.fromkeys(groups, outputs["predictions"]) | {arms.ENSEMBLE: outputs["ensemble"]}
    for node in inputs_of(outputs["scores"].creator)["corrected"].values():
        tables |= dict.fromkeys(node["rows"], node)
    return {
        (arm, element): (groups.get(arm) or {}).get(element, tables[arm])
        for arm, rows in outputs["scores"]["rows"].items()
        for element in rows
    }


def benchmark_results(workflow: orm.WorkChainNode) -> dict[str, Any]:
    inputs, outputs = inputs_of(workflow), outputs_of(workflow)
    content = {name: node.get_dict() for name, node in outputs.items()}
    predictions, ensemble, scores, ledger = (content[name] for name in ("predictions", "ensemble", "scores", "ledger"))
    sources, fits = row_sources(outputs), inputs_of(outputs["corrected"].creator)["fits"]
    imported = "predictions_file" in inputs

    summaries, rows = {}, []
    for arm, kind in arms.ARMS.items():
        if arm not in scores["arms"]:
            continue
        origin = {"models": ensemble["models"]} if arm == arms.ENSEMBLE else {"model": predictions["model"]}
        origin["supercell"] = 3 if kind.computed_as == arms.SUPERCELL else 1
        summaries[arm] = {
            **scores["arms"][arm],
            **content["intervals"][arm],
            **ledger["arms"][arm],
            **origin,
            "uses_held_out_reference": kind.uses_held_out_reference,
        }
        for element, row in sorted(scores["rows"][arm].items()):
            trace = {"uuid": sources[arm, element].uuid}
            if row.keys() & {"alpha", "bias_vector", "operator"}:
                trace["fit_uuid"] = fits[element].uuid
            legacy = {"runtime_s": row["runtime_seconds"], "source_files": ["predictions.json"] if imported else []}
            rows.append({"element": element, "arm": arm, **row, **origin, **trace, **legacy})
    summaries[arms.CORRECTED] |= {"bias_method": "LOO-PCA", "n_folds": len(fits)}
    summaries[arms.ENSEMBLE]["n_models"] = len(ensemble["models"])

    result = {
        "schema_version": arms.SCHEMA_VERSION,
        "provenance": _provenance(workflow, outputs, rows, imported),
        "arms": summaries,
        "cost_ratios": ledger["cost_ratios"],
        "jobs": ledger["jobs"],
        "equivalence": content["equivalence"],
        "bonding_classes": content["classes"],
        "repeatability": content.get("repeatability"),
        "models": [{"name": member["name"], "sha256": member["sha256"]} for member in predictions["members"]],
        "aliases": ensemble["aliases"],
        "protocol": None if imported else inputs["task"].get_dict(),
        "targets": {
            element: node.get_dict() | {"uuid": node.uuid} for element, node in sorted(inputs["targets"].items())
        },
        "failed_cases": predictions["failures"],
        "per_element": sorted(rows, key=lambda row: row["element"]),
    }
    found = caveats(result)
    return result | {"claims": claims(result), "caveat_flags": sorted(found), "caveats": list(found.values())}


def _provenance(
    workflow: orm.WorkChainNode, outputs: dict[str, Any], rows: list[dict[str, Any]], imported: bool
) -> dict[str, Any]:
    jobs = [node for label, node in sorted(inputs_of(outputs["ledger"].creator).items()) if label != "scores"]
    release = re.search(r"MatPES.*?(20\d\d\.\d+)", outputs["predictions"]["model"])
    return {
        **provenance_of(workflow),
        "benchmark_name": f"mlip-elastic-benchmark-{provenance_of(workflow)['run_at'][:10]}",
        "imported": imported,
        "git_sha": None,
        "lupine_git_sha": None,
        "matpes_release": release.group(1) if release else None,
        "python": jobs[0]["versions"]["python"] if jobs else None,
        "aggregation_runtime_seconds": (outputs["classes"].ctime - outputs["predictions"].ctime).total_seconds(),
        "cache_warm": True,
        "cache_warm_max_1x1_runtime_seconds": max(row["runtime_seconds"] for row in rows if row["supercell"] == 1),
        "n_cores_per_case": max(row["cores"] for row in rows),
        "nodes": {name: node.uuid for name, node in outputs.items()},
        "jobs": [{"uuid": job.creator.uuid, **job.get_dict()} for job in jobs],
    }
