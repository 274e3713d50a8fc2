"""A case is one structure, one model and one task. Its key finds its result in the graph."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from aiida import orm
from ase import Atoms
from pydantic import TypeAdapter

from aiida_lupine.arrays import Ints
from aiida_lupine.calculations.model_data import ModelData
from aiida_lupine.calculations.structures import to_atoms
from aiida_lupine.worker.protocol import Task

# Results are found by label because that column is indexed; a filter on attributes reads the whole table.
RESULT_LABEL = "lupine.case."
FAILURE_LABEL = "lupine.failed."
_KEYS_PER_QUERY = 400
_TASK: TypeAdapter[Task] = TypeAdapter(Task)


@dataclass(frozen=True)
class Case:
    structure: orm.StructureData | orm.ArrayData
    model: ModelData
    task: orm.Dict
    device: str

    @cached_property
    def atoms(self) -> Atoms:
        return to_atoms(self.structure)

    @property
    def numbers(self) -> Ints:
        """The atomic numbers, with a row for each decoration if there are several."""
        return self.atoms.info.get("decorations", self.atoms.numbers)

    @cached_property
    def settings(self) -> Task:
        return _TASK.validate_python(self.task.get_dict())

    @cached_property
    def key(self) -> str:
        """Equal for cases that give the same result, whatever their nodes or the model's name."""
        atoms = self.atoms
        content = [
            self.model.base.attributes.get("fingerprint"),
            self.device,
            self.settings.identity(),
            self.numbers.tolist(),
            (atoms.cell.array.round(9) + 0.0).tolist(),  # Adding zero turns -0.0 into 0.0.
            (atoms.positions.round(9) + 0.0).tolist(),
        ]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def element_tags(elements: Iterable[str]) -> str:
    """A result's description. Searching that column needs no JSON parsed, so it stays quick in a large database."""
    return "".join(f"[{element}]" for element in elements)


def find_results(keys: Iterable[str], label: str = RESULT_LABEL) -> dict[str, orm.Data]:
    """The newest result that an ended job gave for each key that has one."""
    found = {}
    ended = {"attributes.process_state": {"in": ["finished", "killed"]}}
    remaining = iter(set(keys))
    while chunk := list(islice(remaining, _KEYS_PER_QUERY)):
        query = orm.QueryBuilder()
        query.append(orm.Node, filters={"label": {"in": [label + key for key in chunk]}}, project="*", tag="result")
        query.append(orm.Node, with_outgoing="result", edge_filters={"type": "create"}, filters=ended)
        for node in query.order_by({"result": "ctime"}).all(flat=True):
            found[node.base.attributes.get("key")] = node
    return found
