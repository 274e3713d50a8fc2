"""Score compositions with a stored screen, and send them up the ladder."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from aiida import orm

from aiida_lupine.alloys.compositions import as_mapping
from aiida_lupine.alloys.drive import check_temperature
from aiida_lupine.calcfunctions.alloy_scores import score_compositions
from aiida_lupine.errors import InputError
from aiida_lupine.graph.fits import fit_nodes, present
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.potentials.names import resolve_single
from aiida_lupine.readers.compositions import parse_composition
from aiida_lupine.records.alloys import Scores, System
from aiida_lupine.records.rungs import HIGHER_RUNGS
from aiida_lupine.records.settings import LadderSettings
from aiida_lupine.workchains.ladder import LadderWorkChain

MOST_COMPOSITIONS = 5000


def score(
    screen: orm.WorkChainNode, compositions: Sequence[str | Mapping[str, float]], temperature: float | None = None
) -> orm.Dict:
    """A node whose `rows` hold the scores, by default at the screen's own temperature (K)."""
    if len(compositions) > MOST_COMPOSITIONS:
        raise InputError(
            f"at most {MOST_COMPOSITIONS} compositions are scored into the graph; use `load_surrogate` for more"
        )
    fit = fit_nodes(screen.outputs)
    elements = as_record(System, fit["system"]).elements
    parsed = orm.List([as_mapping(parse_composition(each, elements), elements) for each in compositions])
    conditions = present(screen.inputs, "temperature") | present(screen.outputs, "thermodynamics", "moduli")
    if temperature is not None:
        check_temperature(temperature)
        conditions["temperature"] = orm.Float(temperature)
    return score_compositions(parsed, **conditions, **fit)


def ladder_builder(
    screen: orm.WorkChainNode,
    scores: orm.Dict,
    rungs: Collection[str] = (),
    second_model: str | None = None,
    **execution: Any,
) -> Any:
    """A builder that relaxes every scored row with the screen's model, and sends it to the named higher rungs.

    They are `ordered_hull`, `ordering` and `elastic`.
    """
    if unknown := set(rungs) - set(HIGHER_RUNGS):
        raise InputError(f"unknown rung {min(unknown)}; choose from {', '.join(HIGHER_RUNGS)}")
    rows = as_record(Scores, scores).rows
    budgets = {rung: len(rows) * (rung in rungs) for rung in HIGHER_RUNGS}
    inputs = {name: screen.inputs[name] for name in ("model", "relaxation")}
    if second_model is not None:
        inputs["second_model"] = ModelData.get(resolve_single(second_model))
    builder = LadderWorkChain.execution_builder(f"ladder for {', '.join(row.formula for row in rows)}", **execution)
    LadderWorkChain.check_models(builder, inputs["model"], inputs.get("second_model"))
    ladder = LadderSettings.of(as_record(LadderSettings, screen.inputs.ladder), gated=False, **budgets)
    builder.update(inputs, ladder=as_node(ladder))
    builder.update(present(screen.outputs, "thermodynamics"), scores=scores, fit=fit_nodes(screen.outputs))
    return builder
