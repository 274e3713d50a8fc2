"""Score compositions with a stored screen, and send them up the ladder."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from aiida import orm

from aiida_lupine.alloys.compositions import as_mapping
from aiida_lupine.alloys.drive import check_temperature
from aiida_lupine.calcfunctions.alloy_scores import score_compositions
from aiida_lupine.errors import InputError
from aiida_lupine.graph.dft_reference import LEARNT_LABEL
from aiida_lupine.graph.fits import fit_nodes, present
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.graph.walks import inputs_of
from aiida_lupine.potentials.names import resolve_single
from aiida_lupine.readers.compositions import parse_composition
from aiida_lupine.records.alloys import Scores, System
from aiida_lupine.records.rungs import HIGHER_RUNGS
from aiida_lupine.records.settings import LadderSettings
from aiida_lupine.workchains.dft_inputs import DftRequest
from aiida_lupine.workchains.ladder import LadderWorkChain
from aiida_lupine.workchains.phases import PhasesWorkChain

MOST_COMPOSITIONS = 5000
Compositions: TypeAlias = Sequence[str | Mapping[str, float]]


def _parsed(screen: orm.WorkChainNode, compositions: Compositions) -> orm.List:
    if len(compositions) > MOST_COMPOSITIONS:
        raise InputError(
            f"at most {MOST_COMPOSITIONS} compositions are scored into the graph; use `load_surrogate` for more"
        )
    elements = as_record(System, screen.outputs.system).elements
    return orm.List([as_mapping(parse_composition(each, elements), elements) for each in compositions])


def _temperature(screen: orm.WorkChainNode, temperature: float | None) -> dict[str, orm.Float]:
    if temperature is None:
        return present(screen.inputs, "temperature")
    check_temperature(temperature)
    return {"temperature": orm.Float(temperature)}


def score(
    screen: orm.WorkChainNode,
    compositions: Compositions,
    temperature: float | None = None,
    thermodynamics: orm.ArrayData | None = None,
) -> orm.Dict:
    """A node whose `rows` hold the compositions' scores (meV/atom).

    Args:
        screen: The node of a finished screen or refinement.
        compositions: Text such as `MoNbTaW`, or mappings from element to amount of atoms.
        temperature: K; by default the screen's own.
        thermodynamics: Free energies in place of the screen's: that output of a run of `dft_builder`.
    """
    conditions = _temperature(screen, temperature) | present(screen.outputs, "thermodynamics", "moduli")
    conditions |= {} if thermodynamics is None else {"thermodynamics": thermodynamics}
    return score_compositions(_parsed(screen, compositions), **conditions, **fit_nodes(screen.outputs))


def dft_builder(
    screen: orm.WorkChainNode,
    compositions: Compositions,
    temperature: float | None = None,
    dft: DftRequest | str = "all",
    **execution: Any,
) -> Any:
    """A builder of `lupine.phases` that spends DFT on these compositions, with the screen's model and reference.

    Args:
        screen: The node of a finished screen or refinement.
        compositions: Text such as `MoNbTaW`, or mappings from element to amount of atoms.
        temperature: K; by default the screen's own.
        dft: `"all"`, `"uncertain"` or a `DftRequest`.
        **execution: Where and how the jobs run, as for `execution_builder`.
    """
    if "thermodynamics" not in screen.outputs:
        raise InputError("this screen has no verdicts for DFT to check; run `phases COMPOSITION --dft`")
    own = inputs_of(screen.outputs.thermodynamics.creator.inputs.reference.creator)
    builder = PhasesWorkChain.execution_builder(f"DFT for scores of screen {screen.pk}", **execution)
    PhasesWorkChain.check_models(builder, screen.inputs.model)
    builder.update(model=screen.inputs.model, compositions=_parsed(screen, compositions), temperature=orm.Float(0))
    builder.update(_temperature(screen, temperature), dft_table=own.pop("table"), scope=own.pop("scope"))
    builder.dft_values = {label: node for label, node in own.items() if node.label != LEARNT_LABEL}
    PhasesWorkChain.add_dft(builder, dft, as_record(System, screen.outputs.system).elements)
    return builder


def ladder_builder(
    screen: orm.WorkChainNode,
    scores: orm.Dict,
    rungs: Collection[str] = (),
    second_model: str | None = None,
    **execution: Any,
) -> Any:
    """A builder that relaxes every scored row with the screen's model, and sends it to the named higher rungs.

    Args:
        screen: The node of a finished screen or refinement.
        scores: From `score`.
        rungs: Any of `ordered_hull`, `ordering` and `elastic`.
        second_model: A model that relaxes the same cells, for a second opinion.
        **execution: Where and how the jobs run, as for `execution_builder`.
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
    builder.update(present(scores.creator.inputs, "thermodynamics"), scores=scores, fit=fit_nodes(screen.outputs))
    return builder
