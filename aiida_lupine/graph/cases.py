"""A case is one structure, one method and one task. Its key finds its result in the graph."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, NamedTuple

from aiida import orm
from ase import Atoms
from pydantic import TypeAdapter

from aiida_lupine.arrays import Ints
from aiida_lupine.engine.fields import attributes_of
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.structures import to_atoms
from aiida_lupine.records.tasks import ScfTask, Task

# Results are found by label because that column is indexed; a filter on attributes reads the whole table.
RESULT_LABEL = "lupine.case."
FAILURE_LABEL = "lupine.failed."
SCF_LABEL = "lupine.scf."
_KEYS_PER_QUERY = 400
_TASK: TypeAdapter[Task | ScfTask] = TypeAdapter(Task | ScfTask)


class Method(ABC):
    """What gives a case its energies, forces and stresses."""

    name: ClassVar[str]

    @abstractmethod
    def identity(self) -> list[Any]:
        """JSON that is equal for methods that give the same results."""


@dataclass(frozen=True)
class Mlip(Method):
    name = "mlip"
    model: ModelData
    device: str

    def identity(self) -> list[Any]:
        return [self.model.spec.fingerprint, self.device]


@dataclass(frozen=True, eq=False)
class Dft(Method):
    name = "dft"
    pseudos: Mapping[str, orm.Data]
    """Of the case's elements only."""
    parameters: Mapping[str, Any]

    def identity(self) -> list[Any]:
        return [{element: node.base.attributes.get("md5") for element, node in self.pseudos.items()}, self.parameters]


@dataclass(frozen=True)
class Case:
    structure: orm.StructureData | orm.ArrayData
    method: Method
    task: orm.Dict

    @cached_property
    def atoms(self) -> Atoms:
        return to_atoms(self.structure)

    @property
    def numbers(self) -> Ints:
        """The atomic numbers, with a row for each decoration if there are several."""
        return self.atoms.info.get("decorations", self.atoms.numbers)

    @cached_property
    def settings(self) -> Any:
        return _TASK.validate_python(attributes_of(self.task))

    @cached_property
    def key(self) -> str:
        """Equal for cases that give the same result, whatever their nodes or the model's name."""
        atoms = self.atoms
        content = [
            *self.method.identity(),
            self.settings.identity(),
            self.numbers.tolist(),
            (atoms.cell.array.round(9) + 0.0).tolist(),  # Adding zero turns -0.0 into 0.0.
            (atoms.positions.round(9) + 0.0).tolist(),
        ]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def element_tags(elements: Iterable[str]) -> str:
    """A result's description. Searching that column needs no JSON parsed, so it stays quick in a large database."""
    return "".join(f"[{element}]" for element in elements)


class StoredResult(NamedTuple):
    node: orm.Data
    job: int
    """The PK of the job that made it."""


def find_results(keys: Iterable[str], label: str = RESULT_LABEL) -> dict[str, list[StoredResult]]:
    """For each key that has any, the results that ended jobs gave, the newest last."""
    found: dict[str, list[StoredResult]] = {}
    ended = {"attributes.process_state": {"in": ["finished", "killed"]}}
    remaining = iter(set(keys))
    while chunk := list(islice(remaining, _KEYS_PER_QUERY)):
        wanted = {"label": {"in": [label + key for key in chunk]}}
        query = orm.QueryBuilder().append(orm.Node, filters=wanted, project=["attributes.key", "*"], tag="result")
        query.append(orm.Node, with_outgoing="result", edge_filters={"type": "create"}, filters=ended, project="id")
        for key, node, job in query.order_by({"result": "ctime"}).all():
            found.setdefault(key, []).append(StoredResult(node, job))
    return found
