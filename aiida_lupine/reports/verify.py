"""Check a result file's schema and that its numbers agree with one another. This needs no profile."""

import math
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import ValidationError

from aiida_lupine.correction import arms
from aiida_lupine.elasticity.moduli import moduli
from aiida_lupine.errors import InputError
from aiida_lupine.readers.targets import CONSTANTS, read_targets
from aiida_lupine.reports.kinds import KINDS
from aiida_lupine.reports.schemas import MODELS

Claim = tuple[str, Any, Any]
"""A place in the file, what it says, and what follows from the rest."""


def verify(content: Any) -> list[str]:
    """The faults in the parsed content of any result file."""
    version = content.get("schema_version") if isinstance(content, dict) else None
    if not isinstance(version, str) or version not in KINDS:
        raise InputError(f"its schema_version must be one of {', '.join(KINDS)}")
    name = KINDS[version].name
    try:
        MODELS[name].model_validate(content)
    except ValidationError as error:
        return [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
    claims = {"benchmark": _benchmark, "elastic": _elastic, "calibration": _calibration}.get(name, _alloys)
    try:
        # The preprint's file rounds its constants, so a few digits are all that can be asked.
        return [
            f"{place} is {stated}, but the rest of the file gives {implied}"
            for place, stated, implied in claims(content)
            if not math.isclose(stated, implied, rel_tol=1e-4, abs_tol=1e-9 if "core_hours" in place else 1e-4)
        ]
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        return [f"its parts do not fit together: {error!r}"]


def _benchmark(content: dict[str, Any]) -> Iterator[Claim]:
    targets, summaries = content.get("targets") or read_targets(), content["arms"]
    rows: dict[str, list[dict[str, Any]]] = {arm: [] for arm in summaries}
    for row in content["per_element"]:
        rows[row["arm"]].append(row)
        for key, functional in (("mae", "pbe"), ("mae_r2scan", "r2scan")):
            error = np.abs(np.subtract([row[name] for name in CONSTANTS], targets[row["element"]][functional])).mean()
            yield f"{row['arm']}/{row['element']} {key}", row.get(key, error), error
    covered = {row["element"] for row in content["per_element"]}
    for arm, summary in summaries.items():
        own = rows[arm]
        implied = {
            "n_cases": len(own),
            "mae_cij_mean": statistics.fmean(row["mae"] for row in own),
            "mae_cij_median": statistics.median(row["mae"] for row in own),
            "runtime_seconds": sum(row["runtime_seconds"] for row in own),
            "core_hours": sum(row["runtime_seconds"] * row.get("cores", 1) for row in own) / 3600,
        }
        if "mae_cij_mean_r2scan" in summary:
            implied["mae_cij_mean_r2scan"] = statistics.fmean(row["mae_r2scan"] for row in own)
        yield from ((f"arms.{arm}.{key}", summary[key], value) for key, value in implied.items())
        yield f"the number of elements in {arm}", len({row["element"] for row in own}), len(covered)
    for key, (costly, cheap) in arms.COST_RATIOS.items():
        if key in content["cost_ratios"]:
            yield (
                f"cost_ratios.{key}",
                content["cost_ratios"][key],
                summaries[costly]["core_hours"] / summaries[cheap]["core_hours"],
            )


def _elastic(content: dict[str, Any]) -> Iterator[Claim]:
    for entry in content["structures"]:
        if entry["status"] == "ok":
            implied = moduli(np.array(entry["elastic_tensor"]))
            yield from ((f"{key} of {entry['source']}", entry[key], value) for key, value in implied.items())


def _calibration(content: dict[str, Any]) -> Iterator[Claim]:
    validation = content["validation"]
    rows = validation["rows"]
    yield "validation.n_scored", validation["n_scored"], len(rows)
    yield "n_reference", content["n_reference"], len(rows) + validation["n_unstable"] + len(content["failed_crystals"])
    for key, accuracy in validation["accuracy"].items():
        for kind in ("raw", "calibrated"):
            yield (
                f"{key} mae_{kind}",
                accuracy[f"mae_{kind}"],
                statistics.fmean(abs(r[kind][key] - r["reference"][key]) for r in rows),
            )
        intervals = [(*row["calibrated"][f"{key[0]}_interval90"], row["reference"][key]) for row in rows]
        yield (
            f"{key} coverage90",
            accuracy["coverage90"],
            statistics.fmean(low <= x <= high for low, high, x in intervals),
        )


def _alloys(content: dict[str, Any]) -> Iterator[Claim]:
    for row in content["candidates"] + content.get("corners", []):
        terms, name = row["terms"], row["formula"]
        yield f"the sum of the fractions of {name}", sum(row["composition"].values()), 1
        yield (
            f"drive of {name}",
            row["drive"],
            terms["expansion"] - terms["relaxation"] - terms["entropy"] - terms["hull"],
        )
        yield f"sigma of {name}", row["sigma"], math.hypot(terms["sigma_expansion"], terms["sigma_relaxation"])
        yield f"conservative of {name}", row["conservative"], row["drive"] + row["sigma"]
        if abs(row["conservative"]) > 1e-3:
            yield f"survives of {name}", row["survives"], row["conservative"] < 0
    if "checks" in content:
        errors = [row["drive"] - row["relaxed_drive"] for row in content["checks"]["rows"]]
        yield "checks.rmse", content["checks"]["rmse"], math.sqrt(statistics.fmean(error**2 for error in errors))
        yield "n_survivors", content["n_survivors"], sum(row["survives"] for row in content["candidates"])
