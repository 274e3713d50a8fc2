"""Stored results that rest on a fit, or on a DFT value, that a later run has replaced."""

from collections.abc import Iterator
from itertools import combinations

from aiida import orm
from aiida.common import LinkType

from aiida_lupine.alloys.compositions import formula
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.queries.graph import workflow_kind, workflows
from aiida_lupine.records.listings import SupersededRow
from aiida_lupine.records.stability import Compound, DftReference, DftValue, Scope
from aiida_lupine.stability.reference import amended


def _resting_on(part: orm.Data) -> Iterator[tuple[str, str]]:
    """The kind and UUID of each run that returned this node, and of each ladder and set of scores made from it."""
    runs = part.base.links.get_incoming(link_type=LinkType.RETURN).all_nodes()
    users = part.base.links.get_outgoing(link_type=(LinkType.INPUT_WORK, LinkType.INPUT_CALC)).all_nodes()
    direct = [
        node
        for node in users
        if node.exit_status in (0, 401)
        and node.caller is None
        and node.process_label in ("LadderWorkChain", "score_compositions")
    ]
    for node in sorted(runs + direct, key=lambda each: each.ctime):
        kind = workflow_kind(node)
        yield (kind, node.uuid) if kind else ("scores", node.outputs.result.uuid)


def by_refinement() -> Iterator[SupersededRow]:
    for refinement in workflows("refine"):
        old = refinement.inputs.previous.expansion
        for kind, uuid in _resting_on(old) if old.pk != refinement.outputs.expansion.pk else ():
            yield SupersededRow(
                kind=kind, uuid=uuid, fit=old.uuid, superseded_by=refinement.uuid, because="the fit was refined"
            )


def _name(value: DftValue) -> str:
    composition = Compound(formula=value.formula, formation=value.energy).composition
    return f"{value.prototype or value.phase} {formula(dict(sorted(composition.items())))}"


def _is_needed(value: DftValue, scope: Scope) -> bool:
    pairs = combinations(sorted(value.formula), 2)
    return set(value.formula) <= set(scope.elements) and all(list(pair) in scope.pairs for pair in pairs)


def by_dft_values() -> Iterator[SupersededRow]:
    """The latest of the user's values counts. A run that had that very value is not superseded."""
    runs = [run for kind in ("phases", "screen") for run in workflows(kind) if "reference" in run.outputs]
    later: dict[str, tuple[DftValue, str]] = {}
    for run in sorted(runs, key=lambda each: each.ctime, reverse=True):
        reference, part = as_record(DftReference, run.outputs.reference), run.outputs.thermodynamics
        scope = as_record(Scope, run.outputs.reference.creator.inputs.scope)
        had = {_name(value): value.energy for value in reference.replaced}
        for name, (value, source) in later.items():
            if had.get(name) == value.energy or not _is_needed(value, scope):
                continue
            after = amended(reference, [value])
            is_higher_structure = value.phase == "compound" and after.compounds == reference.compounds
            if (old := after.replaced[-1].earlier) != value.energy and not is_higher_structure:
                was = "no DFT value" if old is None else f"{old:g}"
                because = f"{name} is now {value.energy:g} meV/atom, and had {was}"
                for kind, uuid in _resting_on(part):
                    yield SupersededRow(kind=kind, uuid=uuid, fit=part.uuid, superseded_by=source, because=because)
        later = {_name(value): (value, run.uuid) for value in reference.replaced} | later


def superseded_notes(workflow: orm.WorkChainNode) -> list[str]:
    """A line for each DFT value behind this run that a later one replaced."""
    if "thermodynamics" not in workflow.outputs and "thermodynamics" not in workflow.inputs:
        return []
    return [f"superseded by {row.superseded_by}: {row.because}" for row in by_dft_values() if row.uuid == workflow.uuid]
