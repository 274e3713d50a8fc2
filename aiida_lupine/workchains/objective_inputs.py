"""From a user's constraints and objectives to a screen's input."""

from collections.abc import Sequence

from aiida import orm

from aiida_lupine.graph.nodes import as_node
from aiida_lupine.readers.objectives import read_objectives
from aiida_lupine.records.screen import Candidate
from aiida_lupine.records.stability import Verdict


def numeric_keys(has_verdicts: bool) -> list[str]:
    """Those of a candidate that can be constrained or optimised."""
    properties = Candidate.model_json_schema()["properties"]
    excluded = {"rank"} if has_verdicts else {"rank", "reward", *Verdict.model_fields}
    return [
        key
        for key, schema in properties.items()
        if key not in excluded
        and any(each.get("type") in ("number", "integer") for each in schema.get("anyOf", [schema]))
    ]


def objective_inputs(
    where: str | Sequence[str], maximise: str | Sequence[str], minimise: str | Sequence[str], has_verdicts: bool
) -> dict[str, orm.Data]:
    """Empty if nothing is asked."""
    if not (where or maximise or minimise):
        return {}
    return {"objectives": as_node(read_objectives(where, maximise, minimise, numeric_keys(has_verdicts)))}
