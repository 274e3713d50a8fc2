"""What a benchmark's numbers allow one to claim, and with which caveats."""

from aiida_lupine.correction import arms
from aiida_lupine.potentials.names import PREPRINT_MODELS
from aiida_lupine.records.benchmark import ArmSummary, BenchmarkFile, Target

_ROUNDING = 1e-6


def claims(result: BenchmarkFile) -> dict[str, bool]:
    """`operator` is arm B, as in the preprint's file."""
    pbe = {arm: summary.mae_cij_mean for arm, summary in result.arms.items()}
    r2scan = {arm: summary.mae_cij_mean_r2scan for arm, summary in result.arms.items()}
    ratios = result.cost_ratios
    matches_reference = abs(pbe[arms.CORRECTED] - pbe[arms.SUPERCELL]) <= 1.0
    beats_ensemble = pbe[arms.CORRECTED] < pbe[arms.ENSEMBLE]
    return {
        "ten_x_cost_accuracy": ratios["corrected_vs_ref"] >= 10 and pbe[arms.CORRECTED] <= pbe[arms.SUPERCELL] + 1.0,
        "five_x_vs_ensemble": ratios["corrected_vs_ensemble"] >= 5 and beats_ensemble,
        "operator_beats_ensemble_mae": beats_ensemble,
        "operator_matches_ref_mae_within_1gpa": matches_reference,
        "operator_improves_raw_mae": pbe[arms.CORRECTED] < pbe[arms.RAW],
        "small_cell_matches_supercell": result.equivalence.equivalent,
        "deployable_improves_raw_mae": pbe[arms.DEPLOYABLE] < pbe[arms.RAW] - _ROUNDING,
        "deployable_beats_ensemble_mae": pbe[arms.DEPLOYABLE] < pbe[arms.ENSEMBLE] - _ROUNDING,
        "ensemble_improves_raw_mae": pbe[arms.ENSEMBLE] < pbe[arms.RAW],
        "scalar_bulk_improves_raw_mae": pbe[arms.SCALAR_BULK] < pbe[arms.RAW],
        "scalar_bulk_beats_ensemble_r2scan": r2scan[arms.SCALAR_BULK] < r2scan[arms.ENSEMBLE],
        "scalar_bulk_beats_shift_only_r2scan": r2scan[arms.SCALAR_BULK] < r2scan[arms.SHIFT_ONLY],
    }


def caveats(result: BenchmarkFile) -> dict[str, str]:
    """The caveats that apply to this run, by flag."""
    summaries, rows = result.arms, result.per_element
    scored = {row.element for row in rows}
    targets = {element: target for element, target in result.targets.items() if element in scored}
    found = {}

    def add(flag: str, items: list[str], sentence: str) -> None:
        if items:
            found[flag] = sentence.format(", ".join(items))

    add(
        "failed_cases",
        [f"{failure.element} with {failure.model} ({failure.reason})" for failure in result.failed_cases],
        f"Every mean covers {len(scored)} of the {len(result.targets)} elements, since these cases failed: {{}}.",
    )
    add(
        "failed_models",
        [f"{name} ({reason})" for name, reason in sorted(result.failed_models.items())],
        "These models gave no result, and are not in the ensemble: {}.",
    )
    if result.provenance.imported:
        found["imported_predictions"] = (
            "Predictions and runtimes were imported from a file; only the analysis ran here."
        )
    models = summaries[arms.ENSEMBLE].models or []
    if set(models) != set(PREPRINT_MODELS) or summaries[arms.RAW].model != PREPRINT_MODELS[0]:
        add("other_models", models, "These are not the preprint's three models, so its figures do not apply: {}.")
    if len(models) == 1:
        found["single_model_ensemble"] = "Only one distinct model ran, so the ensemble equals arm A."
    add(
        "aliases",
        [f"{alias.name} is {alias.same_as}" for alias in result.aliases],
        "Same weights, counted once: {}.",
    )
    add(
        "uses_held_out_reference",
        [arm for arm, summary in summaries.items() if summary.uses_held_out_reference],
        "These arms add a shift made from the scored element's own targets, so they cannot correct a material with no "
        "DFT value: {}. The shift alone, with no fit, scores "
        f"{summaries[arms.SHIFT_ONLY].mae_cij_mean_r2scan:.2f} GPa against r2SCAN.",
    )
    add(
        "approximate_r2scan",
        [element for element, target in targets.items() if _is_scaled(target)],
        "The r2SCAN targets of {} are the PBE constants times one ratio, which assumes that shear scales with the bulk "
        "modulus. PBE is the headline target.",
    )
    add(
        "unshifted_targets",
        [e for e, t in targets.items() if t.pbe == t.r2scan],
        "No r2SCAN shift is known for {}.",
    )
    add("pw91_target", [e for e, t in targets.items() if "PW91" in t.source], "The target of {} is PW91, not PBE.")
    best = [_best_arm(summaries, key) for key in ("mae_cij_mean", "mae_cij_mean_r2scan")]
    if best[0] != best[1]:
        found["target_dependent"] = f"The best of the five arms is {best[0]} against PBE, but {best[1]} against r2SCAN."
    unstable: dict[str, list[str]] = {}
    for row in rows:
        if not row.stable:
            unstable.setdefault(row.arm, []).append(row.element)
    add(
        "unstable_tensors",
        [f"{arm} ({' '.join(unstable[arm])})" for arm in summaries if arm in unstable],
        "These tensors break Born's stability conditions: {}.",
    )
    found["leave_one_out"] = f"Each element's operators were fitted on the other {len(scored) - 1} elements only."
    if compounds := result.compounds:
        found["reference_compounds"] = (
            "The deployable operator also learnt from the reference compounds that do not contain the element. "
            f"The {compounds.n_computed} compounds took {compounds.runtime_seconds:.1f} s, which is in no arm's cost."
        )
        if compounds.left_out:
            found["reference_compounds"] += f" The model could not compute the other {len(compounds.left_out)}."
    found["cache_warm_cost"] = "Costs are counted with the model already loaded."
    if jobs := result.jobs.n_jobs:
        found["cache_warm_cost"] += (
            f" A batch's time is shared among its cases by their atoms. The {jobs} jobs that computed them took "
            f"{result.jobs.job_seconds:.1f} s in all, {result.jobs.startup_seconds:.1f} s of it to start."
        )
    return found


def _best_arm(summaries: dict[str, ArmSummary], key: str) -> str:
    """Of the five arms within 0.01 GPa of the lowest MAE, the first: A and C differ by rounding alone."""
    errors = {arm: getattr(summaries[arm], key) for arm in arms.ARMS if arms.ARMS[arm].letter and arm in summaries}
    return next(arm for arm, error in errors.items() if error < min(errors.values()) + 0.01)


def _is_scaled(target: Target) -> bool:
    ratio = target.r2scan[0] / target.pbe[0]
    return ratio != 1 and all(
        abs(b - ratio * a) < 1e-3 * abs(b) for a, b in zip(target.pbe, target.r2scan, strict=True)
    )
