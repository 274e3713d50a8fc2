"""Assemble `alloy_screen_results.json` from the graph, and score with a stored screen."""

from collections.abc import Collection, Mapping
from typing import Any

from aiida import orm

from aiida_lupine.alloys.surrogate import Surrogate
from aiida_lupine.calcfunctions.rungs import stop_after_relaxing
from aiida_lupine.calcfunctions.storage import FIT_PARTS, surrogate_of
from aiida_lupine.queries.graph import inputs_of, load_workflow, model_of, outputs_of, provenance_of
from aiida_lupine.reports import kinds

SCREEN_KINDS = ("screen", "refine")
_RUNG_NAMES = {
    "relaxation": "relaxation",
    "ordered_hull": "ordered hull",
    "ordering": "ordering",
    "elastic": "elastic tensor",
}


def load_fit(identifier: str | int | orm.Node) -> dict[str, orm.Data]:
    """The nodes of a stored screen's fit, to pass to the scoring calcfunctions."""
    outputs = outputs_of(load_workflow(identifier, SCREEN_KINDS))
    return {part: outputs[part] for part in FIT_PARTS}


def load_surrogate(identifier: str | int | orm.Node) -> Surrogate:
    """A stored screen as an object that scores arrays of compositions, with no provenance and no icet."""
    return surrogate_of(load_fit(identifier))


def climbed(scores: orm.Dict, rungs: Mapping[str, orm.List]) -> list[dict[str, Any]]:
    """The scored rows with what each rung found."""
    rows = [row | {"uuid": scores.uuid} for row in scores.get_dict()["rows"]]
    for name, rung in sorted(rungs.items()):
        for row, entry in zip(rows, rung.get_list(), strict=True):
            row |= entry | ({f"{name}_uuid": rung.uuid} if entry else {})
    return [row | _how_far(row, rungs) for row in rows]


def _how_far(row: dict[str, Any], offered: Collection[str]) -> dict[str, Any]:
    """The rungs that a candidate reached, and why it went no higher."""
    reached = [rung for rung in _RUNG_NAMES if f"{rung}_uuid" in row]
    failures = [f"{key.replace('_', ' ')}: {reason}" for key, reason in sorted(row.items()) if key.endswith("_failure")]
    if not reached:
        why = (
            "not among the best survivors"
            if row["survives"]
            else "uncertain: left for `refine`"
            if row["uncertain"]
            else "rejected by the screen"
        )
    elif failures or stop_after_relaxing(row):
        why = str(failures[0] if failures else stop_after_relaxing(row))
    elif row.get("stable") is False:
        why = row.get("elastic_reason", "it is mechanically unstable")
    elif lost := [name for rung, name in _RUNG_NAMES.items() if rung in offered and rung not in reached]:
        why = f"outranked for: {', '.join(lost)}"
    elif unasked := [name for rung, name in _RUNG_NAMES.items() if rung not in reached]:
        why = f"not asked for: {', '.join(unasked)}"
    else:
        why = "it reached the top"
    return {"rungs": reached, "stopped_because": why}


def ladder_results(workflow: orm.WorkChainNode) -> dict[str, Any]:
    inputs = inputs_of(workflow)
    return {
        "schema_version": kinds.LADDER,
        "provenance": provenance_of(workflow),
        "model": model_of(inputs["model"]),
        "temperature": inputs["scores"]["temperature"],
        "candidates": climbed(inputs["scores"], outputs_of(workflow)["rungs"]),
    }


def screen_results(workflow: orm.WorkChainNode) -> dict[str, Any]:
    inputs, outputs = inputs_of(workflow), outputs_of(workflow)
    rungs, rounds = outputs.pop("rungs", {}), outputs.pop("rounds", None)
    surrogate, system = surrogate_of(outputs), outputs["system"].get_dict()
    by_formula = {row["formula"]: row for row in climbed(outputs["shortlist"], rungs)}
    candidates = [
        row | by_formula.get(row["formula"], {}) | {"uuid": row["uuid"], "rank": rank}
        for rank, row in enumerate(climbed(outputs["scores"], {}), 1)
    ]

    def attributes(part: str, *names: str) -> dict[str, Any]:
        return {name: outputs[part].base.attributes.get(name) for name in names}

    relaxation = attributes("relaxation", "family", "held_out_rmse", "n_relaxations")
    relaxation["anchors"] = dict(zip(system["elements"], outputs["anchors"]["gains"], strict=True))
    relaxation["k"] = float(surrogate.relaxation.misfit[0]) if relaxation["family"] == "misfit" else None
    hull = surrogate.hull
    result = {
        "schema_version": kinds.SCREEN,
        "provenance": provenance_of(workflow)
        | {"nodes": {name: node.uuid for name, node in (outputs | rungs).items()}},
        "model": model_of(inputs["model"]),
        "labels": "model" if "labels" in inputs["design"]["sets"] else "user",
        "temperature": inputs["temperature"].value,
        "system": system,
        "settings": {name: inputs[name].get_dict() for name in ("design", "relaxation", "generator", "ladder")},
        "expansion": attributes("expansion", "n_parameters", "rank", "n_labels", "corners", "held_out_rmse"),
        "relaxation": relaxation,
        "sigma": outputs["sigma"].get_dict(),
        "hull_phases": [
            {"name": name, "formation_energy": float(energy)}
            for name, energy, lowest in zip(hull.names, hull.energies, hull.energy(hull.compositions), strict=True)
            if energy < lowest + 1e-3
        ],
        "failed_phases": outputs["phases"]["failures"],
        "corners": outputs["corners"]["rows"],
        "checks": outputs["checks"].get_dict(),
        "n_survivors": sum(row["survives"] for row in candidates),
        "candidates": candidates,
    }
    if rounds:
        history = [rounds[name].get_dict() | {"uuid": rounds[name].uuid} for name in sorted(rounds)]
        result["refinement"] = {
            **inputs["learning"].get_dict(),
            "rounds": history,
            "previous_fit": inputs["previous"]["expansion"].uuid,
        }
    found = _caveats(result)
    return result | {"caveat_flags": sorted(found), "caveats": list(found.values())}


def _caveats(result: dict[str, Any]) -> dict[str, str]:
    lattice, checks, model = result["system"]["lattice"], result["checks"], result["model"]["name"]
    found = {
        "ordered_phases": f"A survivor beats the listed competitors at {result['temperature']:g} K. That does not "
        f"make it stable: ordered {lattice} phases are not on this hull, and the only entropy is that of ideal mixing.",
        "model_error": (
            f"Sigma is the screen's error against {model}. It leaves out that model's own error against DFT."
        ),
    }
    if result["labels"] == "user":
        found["user_labels"] = (
            f"The expansion was fitted to your energies. The hull, the ladder and the checks use {model}, "
            "so the checks' "
            "errors include the difference between the two, which sigma does not."
        )
    if result["expansion"]["corners"] == "extrapolated":
        found["extrapolated_corners"] = (
            "The labels lack a pure cell of each element, so mixing energies are measured from the fit's own corners."
        )
    if result["failed_phases"]:
        names = "; ".join(f"{name} ({reason})" for name, reason in sorted(result["failed_phases"].items()))
        found["failed_phases"] = f"These competitors failed, so the hull may be too high: {names}."
    if wrong := [row["formula"] for row in result["corners"] if row["false_positive"]]:
        kept = [row["formula"] for row in result["corners"] if row["survives"]]
        verdict = f"still admits {', '.join(kept)}" if kept else "rejects them all"
        found["false_positives"] = f"The raw drive admits pure {', '.join(wrong)}; the conservative drive {verdict}."
    if any(row.get("ordering_energies") == "shared lattice" for row in result["candidates"]):
        found["ordering_energies"] = (
            "Ordering temperatures use unrelaxed energies on the shared lattice. Their uncertainty is the "
            "Monte Carlo's "
            "alone, and where the elements differ in size they favour ordering over separation."
        )
    left = [row["formula"] for row in result["candidates"] if row.get("n_left_lattice")]
    if left or checks["n_left_lattice"]:
        also = f", as did cells of {', '.join(left)}" if left else ""
        found["left_lattice"] = (
            f"{checks['n_left_lattice']} of {checks['n_checks']} checks left the {lattice} lattice on relaxing"
            f"{also}. Such an energy is not the solid solution's."
        )
    return found
