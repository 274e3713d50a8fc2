"""Assemble `alloy_screen_results.json` from the graph, and score with a stored screen."""

from aiida import orm

from aiida_lupine.alloys.surrogate import Surrogate
from aiida_lupine.graph.fits import surrogate_of
from aiida_lupine.graph.nodes import as_record, content_of
from aiida_lupine.graph.walks import inputs_of, outputs_of
from aiida_lupine.queries.graph import load_workflow, model_of, provenance_of
from aiida_lupine.queries.ladder import conditions_of, relaxed_cells, with_findings
from aiida_lupine.queries.objectives import objective_caveats, with_objectives
from aiida_lupine.records import screen as records
from aiida_lupine.records.alloys import Checks, CornerChecks, LabelChecks, Phases, Round
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.settings import LearningSettings, ScreenSettings
from aiida_lupine.records.stability import DftReference, Thermodynamics

SCREEN_KINDS = ("screen", "refine")
_MOST_NAMED = 10


def load_surrogate(identifier: str | int | orm.Node) -> Surrogate:
    """A stored screen as an object that scores arrays of compositions, with no provenance and no icet.

    Args:
        identifier: The workflow's node, PK or UUID, or its JSON result file.
    """
    return surrogate_of(outputs_of(load_workflow(identifier, SCREEN_KINDS)))


def screen_results(workflow: orm.WorkChainNode) -> records.ScreenFile:
    inputs, outputs = inputs_of(workflow), outputs_of(workflow)
    rungs, rounds = outputs.pop("rungs", {}), outputs.pop("rounds", None)
    surrogate = surrogate_of(outputs)
    settings = ScreenSettings.model_validate({name: content_of(inputs[name]) for name in ScreenSettings.model_fields})
    shortlist = {row.formula: row for row in with_findings(outputs["shortlist"], rungs)}
    candidates = [
        records.Candidate.of(row, shortlist.get(row.formula), uuid=row.uuid, rank=rank)
        for rank, row in enumerate(with_findings(outputs["scores"], {}), 1)
    ]
    relaxation, hull = surrogate.relaxation, surrogate.hull
    result = records.ScreenFile(
        provenance=provenance_of(workflow, outputs | rungs),
        model=model_of(inputs["model"]),
        labels="model" if "labels" in settings.design.sets else "user",
        **conditions_of(outputs["scores"], outputs.get("thermodynamics")),
        system=surrogate.system,
        settings=settings,
        expansion=records.ExpansionSummary.of(surrogate.expansion),
        relaxation=records.RelaxationSummary.of(
            relaxation,
            anchors=dict(zip(surrogate.elements, relaxation.anchors.tolist(), strict=True)),
            k=relaxation.misfit[0] if relaxation.family == "misfit" else None,
        ),
        sigma=surrogate.sigma,
        hull_phases=[
            records.HullPhase(name=name, formation_energy=energy)
            for name, energy, lowest in zip(hull.names, hull.energies, hull.energy(hull.compositions), strict=True)
            if energy < lowest + 1e-3
        ],
        failed_phases=as_record(Phases, outputs["phases"]).failures,
        corners=as_record(CornerChecks, outputs["corners"]).rows,
        checks=as_record(Checks, outputs["checks"]),
        n_survivors=sum(row.survives for row in candidates),
        candidates=candidates,
        relaxed_cells=relaxed_cells(outputs["shortlist"], rungs),
        caveat_flags=[],
        caveats=[],
    )
    if "reference" in outputs:
        reference = as_record(DftReference, outputs["reference"])
        result = result.of(result, reference=reference.source, own_values=reference.replaced)
    if "label_checks" in outputs:
        uses = ["hull_phases", "system.lattice_gaps", "checks", "candidates.rungs"]
        uses += ["thermodynamics"] * ("thermodynamics" in outputs)
        result = result.of(
            result,
            label_checks=as_record(LabelChecks, outputs["label_checks"]),
            model_used_for=uses + ["relaxation"] * (not settings.design.relaxed_labels),
        )
    if rounds:
        refinement = records.Refinement.of(
            as_record(LearningSettings, inputs["learning"]),
            rounds=[
                records.CitedRound.of(as_record(Round, node), uuid=node.uuid) for _, node in sorted(rounds.items())
            ],
            previous_fit=inputs["previous"]["expansion"].uuid,
        )
        result = result.of(result, refinement=refinement)
    if "objectives" in inputs:
        result = with_objectives(result, as_record(Objectives, inputs["objectives"]))
    found = _caveats(result) | objective_caveats(result)
    return result.of(result, caveat_flags=sorted(found), caveats=list(found.values()))


def _label_caveats(result: records.ScreenFile, checks: LabelChecks) -> dict[str, str]:
    model, expansion = result.model.name, result.expansion
    relaxation = "" if result.settings.design.relaxed_labels else ", the relaxation energy"
    found = {
        "model_error": "Sigma is the error against your labels. It leaves out their own error, and that of the "
        "terms that the model supplies.",
        "user_labels": f"The mixing energies are from your labels. {model} supplies the hull{relaxation} and the "
        "elements' gaps to their ground states, so a drive combines the two. The checks and the ladder's relaxed "
        "drives are the model's alone: a second opinion, not the screen's error. The ladder stops or passes "
        "a candidate by them.",
    }
    asked, fitted = expansion.orbits_asked, expansion.orbits_fitted
    if asked and fitted and fitted != asked:
        found["shortened_cutoffs"] = (
            f"Your cells cannot fix every cluster within the cutoffs, so the fit keeps the smallest {fitted[0]} of "
            f"{asked[0]} pairs and {fitted[1]} of {asked[1]} triplets. More, larger or more varied cells would fix "
            "the rest; ordering temperatures depend on them most."
        )
    if expansion.unlabelled_ternaries:
        found["unlabelled_ternaries"] = (
            f"No training cell mixes {_some(expansion.unlabelled_ternaries)}. Such alloys are extrapolated from their "
            "binaries, with a wider sigma that no held-out cell tests."
        )
    if checks.cells_left_out:
        found["labels_left_out"] = (
            f"These cells of your file relaxed off the {result.system.lattice} lattice, and are left out: "
            f"{_some(checks.cells_left_out)}."
        )
    return found


def _verdict_caveats(result: records.ScreenFile, system: Thermodynamics) -> dict[str, str]:
    model, rows = result.model.name, result.candidates
    found = {
        "equilibrium": "The verdicts are for equilibrium: a cast or quickly cooled alloy may keep one phase below its "
        "range. Short-range order is estimated, compounds have one composition, and melting is a rough estimate.",
        "model_error": f"The verdicts, `drive_dft` and `sigma_dft` rest on DFT, with {model} where that is silent. "
        f"`drive` and `sigma` are against {result.source} alone, and decide nothing.",
    }
    if result.labels == "user":
        found["labels_not_in_verdicts"] = (
            "Your labels do not enter the verdicts. Give mixing enthalpies with --dft-values for that, or rank by "
            "your labels with --no-dft-reference."
        )
    if system.from_model:
        found["pairs_from_model"] = (
            f"The DFT reference lacks {_some(system.from_model)}. These rest on {model}, with a wider sigma."
        )
    if system.unknown:
        found["unjudged"] = (
            f"Neither the DFT reference nor {model} gave {_some(system.unknown)}, so such alloys have no verdict."
        )
    if untold := sum(row.single_phase is None and not row.unjudged for row in rows):
        found["cannot_tell"] = f"For {untold} candidates the errors are too large to tell. They do not survive."
    if others := sum(row.survives and not row.on_screened_lattice for row in rows):
        found["other_lattice"] = (
            f"{others} survivors are not {result.system.lattice}. They rank after those that are, and are not sent "
            "up the ladder."
        )
    return found


def _some(names: list[str] | list[int]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(str, names[:_MOST_NAMED])) + more


def _caveats(result: records.ScreenFile) -> dict[str, str]:
    lattice, checks, model = result.system.lattice, result.checks, result.model.name
    found = {
        "ordered_phases": f"A survivor beats the listed competitors at {result.temperature:g} K. That does not "
        f"make it stable: ordered {lattice} phases are not on this hull, and the only entropy is that of ideal mixing.",
        "model_error": (
            f"Sigma is the screen's error against {model}. It leaves out that model's own error against DFT."
        ),
    }
    if result.label_checks:
        found |= _label_caveats(result, result.label_checks)
    elif result.labels == "user":
        found["user_labels"] = (
            f"The expansion was fitted to your energies. The hull, the ladder and the checks use {model}, "
            "so the checks' "
            "errors include the difference between the two, which sigma does not."
        )
    if result.thermodynamics:
        del found["ordered_phases"]
        found |= _verdict_caveats(result, result.thermodynamics)
    if result.expansion.corners == "extrapolated":
        found["extrapolated_corners"] = (
            "The labels lack a pure cell of each element, so mixing energies are measured from the fit's own corners."
        )
    if result.failed_phases:
        names = "; ".join(f"{name} ({reason})" for name, reason in sorted(result.failed_phases.items()))
        found["failed_phases"] = f"These competitors failed, so the hull may be too high: {names}."
    if wrong := [row.formula for row in result.corners if row.false_positive]:
        kept = [row.formula for row in result.corners if row.survives]
        verdict = f"still admits {', '.join(kept)}" if kept else "rejects them all"
        found["false_positives"] = f"The raw drive admits pure {', '.join(wrong)}; the conservative drive {verdict}."
    if any(row.ordering_energies == "shared lattice" for row in result.candidates):
        found["ordering_energies"] = (
            "Ordering temperatures use unrelaxed energies on the shared lattice. Their uncertainty is the "
            "Monte Carlo's "
            "alone, and where the elements differ in size they favour ordering over separation."
        )
    left = [row.formula for row in result.candidates if row.n_left_lattice]
    if left or checks.n_left_lattice:
        also = f", as did cells of {', '.join(left)}" if left else ""
        found["left_lattice"] = (
            f"{checks.n_left_lattice} of {checks.n_checks} checks left the {lattice} lattice on relaxing"
            f"{also}. Such an energy is not the solid solution's."
        )
    return found
