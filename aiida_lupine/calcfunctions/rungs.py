"""The ladder's cells and what it makes of their results. A rung's output has one entry per row of `scores`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from aiida import orm

from aiida_lupine.alloys.design import sites_of
from aiida_lupine.alloys.lattices import counts_around, quasirandom_decorations
from aiida_lupine.arrays import Floats, Ints
from aiida_lupine.calcfunctions.alloy_cells import cells_node, pure_cells, relaxed_cells
from aiida_lupine.calcfunctions.alloy_scores import fractions_of
from aiida_lupine.engine.links import calcfunction


def candidate_label(row: int) -> str:
    return f"candidate_{row:04d}"


def candidates_of(scores: orm.Dict, system: Mapping[str, Any]) -> dict[str, Floats]:
    """Each row's composition, under the label that its cases have."""
    fractions = fractions_of([row["composition"] for row in scores["rows"]], system["elements"])
    return {candidate_label(index): x for index, x in enumerate(fractions)}


def decorations_for(x: Floats, system: Mapping[str, Any], cells: int, seed: int) -> Ints:
    """Quasirandom cells whose mean composition is `x`. They depend on no other candidate, so stored ones are reused."""
    counts = counts_around(x, sites_of(system), cells)
    random = np.random.default_rng([seed, *counts.ravel().tolist()])
    return quasirandom_decorations(counts, system["lattice"], system["repeats"], random)


@calcfunction
def decorate_candidates(system: orm.Dict, scores: orm.Dict, settings: orm.Dict) -> dict[str, orm.ArrayData]:
    content = system.get_dict()
    return {
        label: cells_node(content, decorations_for(x, content, settings["decorations"], settings["seed"]))
        for label, x in candidates_of(scores, content).items()
    }


@calcfunction
def relaxation_rung(system: orm.Dict, scores: orm.Dict, failures: orm.Dict, **results: orm.ArrayData) -> orm.List:
    """The drive (meV/atom) with the mean enthalpy of the relaxed cells in place of the expansion and its relaxation."""
    content = system.get_dict()
    entries: list[dict[str, Any]] = []
    for row, (label, x) in zip(scores["rows"], candidates_of(scores, content).items(), strict=True):
        cells = relaxed_cells(content, {label: results[label]}) if label in results else {}
        enthalpies = cells.get("enthalpies", np.array([]))
        if not len(enthalpies):
            entries.append({"relaxation_failure": failures.get(label, "no decoration converged")})
            continue
        terms = row["terms"]
        entries.append(
            {
                "relaxed_drive": enthalpies.mean() + x @ content["lattice_gaps"] - terms["entropy"] - terms["hull"],
                "mixing_enthalpy": enthalpies.mean(),
                "relaxed_spread": enthalpies.std(ddof=1) if len(enthalpies) > 1 else None,
                "n_decorations": len(enthalpies),
                "n_left_lattice": int(cells["left_lattice"].sum()),
            }
        )
    return orm.List(entries)


def stop_after_relaxing(entry: Mapping[str, Any]) -> str | None:
    """Why a candidate goes no higher, if there is a reason."""
    if "relaxation_failure" in entry:
        return f"its relaxation failed: {entry['relaxation_failure']}"
    if entry["n_left_lattice"]:
        return "it left the lattice on relaxing"
    return "its relaxed drive is not negative" if entry["relaxed_drive"] >= 0 else None


@calcfunction
def build_pure_cells(system: orm.Dict) -> orm.ArrayData:
    return pure_cells(system.get_dict())


@calcfunction
def second_opinion(system: orm.Dict, relaxation: orm.List, failures: orm.Dict, **results: orm.ArrayData) -> orm.List:
    """Another model's mixing enthalpy (meV/atom) of the same cells, against its own `pure` elements."""
    content, entries = system.get_dict(), []
    for index, first in enumerate(relaxation.get_list()):
        label = candidate_label(index)
        needed = {name: results.get(name) for name in (label, "pure")}
        if None in needed.values() or not all(node.get_array("converged").all() for node in needed.values()):  # type: ignore[union-attr]
            entries.append({"second_failure": failures.get(label) or failures.get("pure", "a cell did not converge")})
            continue
        alloy, pure = (relaxed_cells(content, {name: results[name]}) for name in needed)
        enthalpy = (alloy["enthalpies"] - alloy["compositions"] @ pure["enthalpies"]).mean()
        entry = {"second_model": results[label].base.attributes.get("model"), "second_mixing_enthalpy": enthalpy}
        entries.append(
            entry | {"disagreement": enthalpy - first["mixing_enthalpy"] if "mixing_enthalpy" in first else None}
        )
    return orm.List(entries)
