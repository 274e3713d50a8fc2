"""Scores from a fitted screen, whose nodes come as `**fit`. Energies are meV/atom."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.compositions import Region, as_mapping, formula, parse_composition
from aiida_lupine.alloys.generator import propose
from aiida_lupine.calcfunctions.storage import surrogate_of
from aiida_lupine.correction.leverage import root_mean_square
from aiida_lupine.engine.links import calcfunction

_CORNER_TOLERANCE = 0.1


def fractions_of(compositions: list[Any], elements: list[str]) -> np.ndarray:
    return np.array([parse_composition(each, elements) for each in compositions]).reshape(-1, len(elements))


def generator_region(elements: list[str], settings: dict[str, Any]) -> Region:
    return Region.of(elements, settings["bounds"], settings["min_elements"], settings["max_elements"])


@calcfunction
def score_compositions(compositions: orm.List, temperature: orm.Float, **fit: orm.Data) -> orm.Dict:
    """Each composition's drive, sigma and their terms, at a temperature in K."""
    surrogate = surrogate_of(fit)
    rows = surrogate.rows(fractions_of(compositions.get_list(), surrogate.elements), temperature.value)
    return orm.Dict({"temperature": temperature.value, "rows": rows})


@calcfunction
def propose_compositions(settings: orm.Dict, temperature: orm.Float, **fit: orm.Data) -> orm.List:
    """Distinct, diverse compositions, the best reward first."""
    surrogate = surrogate_of(fit)
    region, reward = generator_region(surrogate.elements, settings.get_dict()), settings["reward"]
    found = propose(
        lambda x: surrogate.score(x, temperature.value)[reward], region, settings["count"], settings["seed"]
    )
    return orm.List([as_mapping(x, surrogate.elements) for x in found])


@calcfunction
def select_survivors(scores: orm.Dict, settings: orm.Dict) -> orm.Dict:
    """The best survivors, which go up the ladder."""
    survivors = sorted((row for row in scores["rows"] if row["survives"]), key=lambda row: row["conservative"])
    return orm.Dict({"temperature": scores["temperature"], "rows": survivors[: settings["candidates"]]})


@calcfunction
def check_corners(**fit: orm.Data) -> orm.Dict:
    """A pure element must screen at its gap to its ground state, plus the expansion's error there and nothing else."""
    surrogate = surrogate_of(fit)
    rows = surrogate.rows(np.eye(len(surrogate.elements)), 0.0)
    for row, gap, error in zip(rows, surrogate.lattice_gaps, surrogate.expansion.corner_errors, strict=True):
        row |= {"expected": gap, "error": row["drive"] - gap, "expansion_error": error}
        row["holds"] = bool(abs(row["error"] - error) < _CORNER_TOLERANCE)
        row["false_positive"] = bool(row["drive"] < -_CORNER_TOLERANCE)
    return orm.Dict({"rows": rows})


@calcfunction
def check_screen(checks: orm.ArrayData, **fit: orm.Data) -> orm.Dict:
    """The screen at 0 K against relaxed cells that no fit or calibration has seen."""
    surrogate, x = surrogate_of(fit), checks.get_array("compositions")
    scores = surrogate.score(x)
    relaxed = checks.get_array("enthalpies") + x @ surrogate.lattice_gaps - scores["hull"]
    errors = scores["drive"] - relaxed
    columns = {name: scores[name] for name in ("drive", "sigma", "leverage")}
    columns |= {"relaxed_drive": relaxed, "left_lattice": checks.get_array("left_lattice")}
    return orm.Dict(
        {
            "n_checks": len(x),
            "rmse": root_mean_square(errors),
            "bias": errors.mean(),
            "within_one_sigma": np.mean(np.abs(errors) <= scores["sigma"]),
            "within_two_sigma": np.mean(np.abs(errors) <= 2 * scores["sigma"]),
            "n_left_lattice": int(columns["left_lattice"].sum()),
            "rows": [
                {"formula": formula(as_mapping(each, surrogate.elements))}
                | {k: v[n].item() for k, v in columns.items()}
                for n, each in enumerate(x)
            ],
        }
    )
