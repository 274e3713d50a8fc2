"""Errors, intervals, verdicts and costs of the benchmark's arms."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.calcfunctions.predictions import constants_of, prediction_row
from aiida_lupine.correction import arms
from aiida_lupine.correction.statistics import bootstrap_interval, conformal_quantile
from aiida_lupine.elasticity.metals import bonding_class
from aiida_lupine.elasticity.tensor import cubic_is_stable
from aiida_lupine.engine.links import calcfunction


def _mae(row: dict[str, Any], target: list[float]) -> float:
    return float(np.abs(constants_of(row) - target).mean())


def _column(rows: dict[str, dict[str, Any]], key: str) -> np.ndarray:
    """In the order of the elements' names, since databases do not keep the order of keys."""
    return np.array([rows[element][key] for element in sorted(rows)])


@calcfunction
def score_arms(predictions: orm.Dict, ensemble: orm.Dict, **namespaces: Any) -> orm.Dict:
    """The MAE over C11, C12 and C44 against both `targets`, by element and by arm, the `corrected` arms included."""
    targets = {element: node.get_dict() for element, node in namespaces["targets"].items()}
    content = {**predictions.get_dict()["rows"], arms.ENSEMBLE: ensemble.get_dict()["rows"]}
    for node in namespaces["corrected"].values():
        content |= node.get_dict()["rows"]
    summary = {}
    for arm, rows in content.items():
        for element, row in rows.items():
            row["mae"], row["mae_r2scan"] = (_mae(row, targets[element][key]) for key in ("pbe", "r2scan"))
            row["stable"] = cubic_is_stable(*constants_of(row))
        summary[arm] = {
            "n_cases": len(rows),
            "mae_cij_mean": _column(rows, "mae").mean(),
            "mae_cij_median": np.median(_column(rows, "mae")),
            "mae_cij_mean_r2scan": _column(rows, "mae_r2scan").mean(),
            "mae_cij_median_r2scan": np.median(_column(rows, "mae_r2scan")),
        }
    worst = [np.abs(constants_of(row) - targets[e]["pbe"]).max() for e, row in content[arms.CORRECTED].items()]
    summary[arms.CORRECTED]["conformal_radius_gpa"] = conformal_quantile(worst, 0.9)
    scaled = [
        np.abs(constants_of(row) - targets[e]["pbe"]) / row["sigma"] for e, row in content[arms.DEPLOYABLE].items()
    ]
    summary[arms.DEPLOYABLE] |= {
        "within_one_sigma": np.less_equal(scaled, 1).mean(),
        "within_two_sigma": np.less_equal(scaled, 2).mean(),
    }
    return orm.Dict({"rows": content, "arms": summary})


@calcfunction
def bootstrap_arms(scores: orm.Dict, analysis: orm.Dict) -> orm.Dict:
    """The 95% interval of each arm's mean MAE, resampling elements."""
    seed = analysis["bootstrap_seed"]
    return orm.Dict(
        {
            arm: {
                "mae_cij_ci95": bootstrap_interval(_column(rows, "mae"), seed),
                "mae_cij_ci95_r2scan": bootstrap_interval(_column(rows, "mae_r2scan"), seed),
            }
            for arm, rows in scores["rows"].items()
        }
    )


@calcfunction
def cell_equivalence(scores: orm.Dict, analysis: orm.Dict) -> orm.Dict:
    """Arm A's MAE minus arm C's, paired by element. They are equivalent if its whole interval is inside the margin."""
    small, large = (scores["rows"][arm] for arm in (arms.RAW, arms.SUPERCELL))
    differences = _column(small, "mae") - _column(large, "mae")
    interval, margin = bootstrap_interval(differences, analysis["bootstrap_seed"]), analysis["equivalence_margin_gpa"]
    return orm.Dict(
        {
            "mae_difference": differences.mean(),
            "mae_difference_ci95": interval,
            "largest_cij_difference": max(np.abs(constants_of(small[e]) - constants_of(large[e])).max() for e in small),
            "margin_gpa": margin,
            "equivalent": bool(-margin < interval[0] and interval[1] < margin),
        }
    )


@calcfunction
def cost_ledger(scores: orm.Dict, **jobs: orm.Dict) -> orm.Dict:
    """Core-hours = runtime x cores / 3600, with the model loaded; and the start-up and total time of the `jobs`."""
    costs = {
        arm: {
            "runtime_seconds": _column(rows, "runtime_seconds").sum(),
            "core_hours": _column(rows, "runtime_seconds") @ _column(rows, "cores") / 3600,
        }
        for arm, rows in scores["rows"].items()
    }
    hours = {arm: cost["core_hours"] for arm, cost in costs.items()}
    ratios = {name: hours[costly] / hours[cheap] for name, (costly, cheap) in arms.COST_RATIOS.items()}
    times = {key: sum(job[key] for job in jobs.values()) for key in ("startup_seconds", "job_seconds")}
    return orm.Dict({"arms": costs, "cost_ratios": ratios, "jobs": {"n_jobs": len(jobs), **times}})


@calcfunction
def error_by_class(scores: orm.Dict) -> orm.Dict:
    """Each arm's mean MAE against PBE within each bonding class."""
    rows = scores["rows"]
    classes: dict[str, list[str]] = {}
    for element in sorted(rows[arms.RAW]):
        classes.setdefault(bonding_class(element), []).append(element)
    return orm.Dict(
        {
            name: {
                "elements": members,
                "mae_cij_mean": {a: np.mean([rows[a][e]["mae"] for e in members]) for a in rows},
            }
            for name, members in classes.items()
        }
    )


@calcfunction
def repeatability(**namespaces: Any) -> orm.Dict:
    """The spread of each element's MAE over the cases `runs.<element>.seed_<n>`."""
    spread = {}
    for element, runs in namespaces["runs"].items():
        errors = [
            _mae(prediction_row(runs[seed].get_dict()), namespaces["targets"][element]["pbe"]) for seed in sorted(runs)
        ]
        spread[element] = {"mae": errors, "mae_std": np.std(errors, ddof=1)}
    return orm.Dict(spread)
