"""The benchmark's uncorrected predictions. No target is an input here, so none is an ancestor of them."""

from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.calculations.structures import to_node
from aiida_lupine.correction.arms import ENSEMBLE, RAW, SUPERCELL
from aiida_lupine.elasticity.metals import cubic_cell
from aiida_lupine.elasticity.tensor import cubic_constants
from aiida_lupine.engine.links import calcfunction
from aiida_lupine.readers.predictions import parse_predictions
from aiida_lupine.readers.targets import CONSTANTS


def constants_of(row: dict[str, Any]) -> np.ndarray:
    return np.array([row[name] for name in CONSTANTS])


def named(constants: np.ndarray) -> dict[str, float]:
    return dict(zip(CONSTANTS, constants.tolist(), strict=True))


def prediction_row(result: dict[str, Any]) -> dict[str, Any]:
    """What the benchmark takes from one case's result."""
    row: dict[str, Any] = named(cubic_constants(np.array(result["elastic_tensor"])))
    row |= {key: result[key] for key in ("runtime_seconds", "cores", "n_atoms")}
    row["lattice_constant"] = abs(np.linalg.det(result["relaxed"]["lattice"])) ** (1 / 3) / result["supercell"]
    if "small_strain_tensor" in result:
        row["c44_small_strain"] = float(cubic_constants(np.array(result["small_strain_tensor"]))[2])
    return row


@calcfunction
def build_cubic_cells(lattices: orm.Dict) -> dict[str, orm.StructureData]:
    """Each element's conventional cell, at its tabulated volume."""
    return {element: to_node(cubic_cell(element, lattice), element) for element, lattice in lattices.items()}


@calcfunction
def collect_predictions(failures: orm.List, **groups: Any) -> orm.Dict:
    """One table from the cases `supercell.<element>` and `model_<n>.<element>`, and the nodes `models.model_<n>`.

    An element with a failed case is left out of every arm, so that all arms cover the same elements.
    """
    models = groups.pop("models")
    elements = sorted(set(groups["supercell"]) - {failure["element"] for failure in failures})
    results = {group: {element: cases[element].get_dict() for element in elements} for group, cases in groups.items()}
    rows = {group: {element: prediction_row(r) for element, r in each.items()} for group, each in results.items()}
    members = []
    for group in (f"model_{n}" for n in range(len(models))):
        first = results[group][elements[0]]
        members.append({"name": models[group].spec.name, "sha256": first["model_sha256"], "rows": rows[group]})
    table = {RAW: rows["model_0"], SUPERCELL: rows["supercell"]}
    return orm.Dict({"model": members[0]["name"], "rows": table, "members": members, "failures": failures.get_list()})


@calcfunction
def ensemble_mean(predictions: orm.Dict) -> orm.Dict:
    """The mean over models. Two names for the same weights count once, in the mean and in the cost."""
    distinct: dict[str, dict[str, Any]] = {}
    aliases = []
    for member in predictions["members"]:
        kept = distinct.setdefault(member["sha256"] or member["name"], member)
        if kept is not member:
            aliases.append({"name": member["name"], "same_as": kept["name"]})
    rows = {}
    for element, single in predictions["rows"][RAW].items():
        each = [member["rows"][element] for member in distinct.values()]
        seconds = sum(row["runtime_seconds"] for row in each)
        rows[element] = {
            **named(np.mean([constants_of(row) for row in each], axis=0)),
            "runtime_seconds": seconds,
            "cores": sum(row["runtime_seconds"] * row["cores"] for row in each) / seconds,
            "n_atoms": single["n_atoms"],
        }
        if all("c44_small_strain" in row for row in each):
            rows[element]["c44_small_strain"] = float(np.mean([row["c44_small_strain"] for row in each]))
    return orm.Dict({"models": [member["name"] for member in distinct.values()], "aliases": aliases, "rows": rows})


@calcfunction
def import_predictions(file: orm.SinglefileData, lattices: orm.Dict) -> dict[str, orm.Dict]:
    """The same two nodes that a run gives, from a result file, for the elements in `lattices`."""
    read = parse_predictions(file.get_content("rb").decode("utf-8-sig"), file.filename)
    rows = {arm: {element: each[element] for element in lattices.get_dict()} for arm, each in read["rows"].items()}
    return {
        "ensemble": orm.Dict({"models": read["models"], "aliases": [], "rows": rows.pop(ENSEMBLE)}),
        "predictions": orm.Dict({"model": read["model"], "rows": rows, "members": [], "failures": []}),
    }
