"""Checks of a screen's graph. Each yields the faults that it finds."""

from collections.abc import Iterator

from aiida import orm

from aiida_lupine.graph.fits import FIT_PARTS
from aiida_lupine.graph.walks import data_ancestors, inputs_of, outputs_of
from aiida_lupine.records.screen import CandidatesFile, ScreenFile


def check_corners(workflow: orm.WorkChainNode, result: ScreenFile) -> Iterator[str]:
    for row in result.corners:
        if not row.holds:
            yield f"pure {row.formula} is {row.error:.2f} meV/atom off, not {row.expansion_error:.2f}"
        if row.survives:
            yield f"pure {row.formula} survives"


def check_complete(workflow: orm.WorkChainNode, result: CandidatesFile) -> Iterator[str]:
    if isinstance(result, ScreenFile):
        yield from (f"competitor {name} failed: {reason}" for name, reason in result.failed_phases.items())
    yield from (f"{row.formula}: {reason}" for row in result.candidates for reason in row.failures)


def _results_in(table: orm.ArrayData) -> set[str]:
    """The table itself, and the jobs' results that it was made from."""
    sources = inputs_of(table.creator).values()
    return {table.uuid, *(node.uuid for node in sources if isinstance(node, orm.ArrayData))}


def check_held_out(workflow: orm.WorkChainNode, result: ScreenFile) -> Iterator[str]:
    """No fit takes the cells that judge it. A job may compute both, so its results are compared, not the job."""
    outputs = outputs_of(workflow)
    for name, judged in (("held_out", ["expansion"]), ("checks", FIT_PARTS)):
        judge = outputs["sigma" if name == "held_out" else "checks"]
        cells = _results_in(inputs_of(judge.creator)[name])
        for node in data_ancestors(outputs[part] for part in judged):
            if node.uuid in cells:
                yield f"a fit descends from {node.uuid}, which holds the cells of `{name}`"


LADDER_CHECKS = {"every requested case is present": check_complete}
CHECKS = {
    **LADDER_CHECKS,
    "pure elements screen as they must, and none survives": check_corners,
    "no fit descends from the cells that judge it": check_held_out,
}
