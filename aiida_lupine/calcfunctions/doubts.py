"""Choose the energies that DFT computes for a verdict, and turn its outcomes into values of the reference."""

from typing import Any

from aiida import orm

from aiida_lupine.dft.cells import primitive
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.graph.dft_reference import LEARNT_LABEL
from aiida_lupine.graph.nodes import as_node, as_record, as_records, content_of
from aiida_lupine.graph.revisions import calcfunction
from aiida_lupine.graph.structures import to_node
from aiida_lupine.records.cases import RelaxValues
from aiida_lupine.records.dft import DftSettings, outcome_from
from aiida_lupine.records.stability import DftPlan, DftReference, DftValues, ResolvedDoubts, Thermodynamics, Verdicts
from aiida_lupine.stability import doubts
from aiida_lupine.stability.anchoring import model_compounds


@calcfunction(revision=1)
def plan_dft_energies(
    reference: orm.Dict,
    thermodynamics: orm.ArrayData,
    compositions: orm.List,
    verdicts: orm.Dict,
    settings: orm.Dict,
    **results: Any,
) -> dict[str, Any]:
    """The `plan` and its `cells`, from the model's `pure` elements and `compounds`. Too large a cell is passed over."""
    from aiida_lupine.stability.verdict import Judge  # numba takes a while to import.

    system, chosen = as_record(Thermodynamics, thermodynamics), as_record(DftSettings, settings)
    pure, relaxed = (as_records(RelaxValues, results.get(name, {})) for name in ("pure", "compounds"))
    listed = [each.composition for each in as_record(DftReference, reference).compounds]
    formed = model_compounds(system.elements, pure, relaxed)
    estimates = {label: each for label, each in formed.items() if each.composition not in listed}
    cells = {label: Frame.from_geometry(each.relaxed) for label, each in (pure | relaxed).items()}
    small = {
        label: each
        for label, each in doubts.distinct(estimates).items()
        if len(primitive(cells[label]).cell) <= chosen.most_atoms
    }
    judged = as_record(Verdicts, verdicts)
    alloys = [
        (composition, row)
        for composition, row in zip(compositions.get_list(), judged.rows, strict=True)
        if not row.unjudged and (chosen.which == "all" or row.borderline)
    ]
    planned = doubts.plan(Judge(system), alloys, judged.temperature, small, chosen.budget)
    wanted = [*planned.doubts, *planned.anchors]
    return {"plan": as_node(planned), "cells": {label: to_node(cells[label].to_atoms(), label) for label in wanted}}


@calcfunction(revision=1)
def collect_dft_values(plan: orm.Dict, settings: orm.Dict, **outcomes: orm.Dict) -> dict[str, orm.Dict]:
    """The `values` for the reference, and the `checks` of the model's estimates against them."""
    found = {label: outcome_from(content_of(node)) for label, node in outcomes.items()}
    rows = doubts.resolved(as_record(DftPlan, plan), found)
    values = DftValues(values=doubts.values_of(rows))
    is_kept = values.values and as_record(DftSettings, settings).is_reference_quality
    return {"values": as_node(values, LEARNT_LABEL if is_kept else ""), "checks": as_node(ResolvedDoubts(rows=rows))}
