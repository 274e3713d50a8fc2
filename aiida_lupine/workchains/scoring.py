"""Score compositions with a stored screen, and send them up the ladder."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from aiida import orm

from aiida_lupine.alloys.compositions import as_mapping, parse_composition
from aiida_lupine.alloys.surrogate import check_temperature
from aiida_lupine.calcfunctions.alloy_scores import score_compositions
from aiida_lupine.calcfunctions.higher_rungs import HIGHER_RUNGS
from aiida_lupine.calcfunctions.storage import FIT_PARTS
from aiida_lupine.calculations.model_data import ModelData
from aiida_lupine.errors import InputError
from aiida_lupine.potentials.names import resolve_single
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
    fit = {part: screen.outputs[part] for part in FIT_PARTS}
    elements = fit["system"]["elements"]
    parsed = orm.List([as_mapping(parse_composition(each, elements), elements) for each in compositions])
    if temperature is None:
        return score_compositions(parsed, screen.inputs.temperature, **fit)
    check_temperature(temperature)
    return score_compositions(parsed, orm.Float(temperature), **fit)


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
    budgets = {rung: len(scores["rows"]) * (rung in rungs) for rung in HIGHER_RUNGS}
    inputs = {name: screen.inputs[name] for name in ("model", "relaxation")}
    if second_model is not None:
        inputs["second_model"] = ModelData.get(resolve_single(second_model))
    builder = LadderWorkChain.execution_builder(**execution)
    builder.update(inputs, ladder=orm.Dict(screen.inputs.ladder.get_dict() | budgets | {"gated": False}))
    builder.update(scores=scores, fit={part: screen.outputs[part] for part in FIT_PARTS})
    return builder
