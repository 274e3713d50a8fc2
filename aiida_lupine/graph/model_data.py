"""A model as a node."""

import logging
import re
from functools import cached_property
from os import PathLike, fspath

from aiida import orm

from aiida_lupine.graph.named_files import remember_named, unnamed_fault, was_named
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.records.models import ModelSpec

LOGGER = logging.getLogger("aiida_lupine")


class ModelData(orm.FolderData):
    """A model's name and checksums and, unless a package holds its weights, its files."""

    @classmethod
    def get(cls, model: "str | PathLike[str] | ModelSpec | ModelData") -> "ModelData":
        """The stored node for this name and these weights, or else a new one. A path counts as named by the user."""
        if isinstance(model, ModelData):
            return model
        spec = model if isinstance(model, ModelSpec) else resolve_model(fspath(model))
        if spec.runs_code and spec.folder:
            remember_named(str(spec.sha256))
        query = orm.QueryBuilder().append(cls, filters={"label": spec.name}, tag="model").order_by({"model": "ctime"})
        namesakes = query.all(flat=True)
        node = next(
            (
                each
                for each in reversed(namesakes)
                if each.spec.fingerprint == spec.fingerprint and spec.revision in (None, each.spec.revision)
            ),
            None,
        )
        if node is None:
            if namesakes and namesakes[-1].spec.sha256 and namesakes[-1].spec.fingerprint != spec.fingerprint:
                LOGGER.warning(
                    f"{spec.name} has other weights than it had in this profile on {namesakes[-1].ctime:%Y-%m-%d} "
                    f"(node {namesakes[-1].pk}). Results and calibrations of those are kept, and are not reused."
                )
            node = cls(label=spec.name)
            # AiiDA's transports take some characters in a file's name for a pattern.
            stored = {re.sub(r"[^\w.-]", "_", file): file for file in spec.files}
            node.base.attributes.set_many(spec.to_dict() | {"folder": None, "files": list(stored)})
            for name, file in stored.items():
                node.put_object_from_file(f"{spec.folder}/{file}", name)
        return node

    @classmethod
    def with_weights(cls, sha256: str | None, name: str) -> "ModelData | None":
        """A stored model with these weights, of that name if there is one."""
        stored = orm.QueryBuilder().append(cls, filters={"attributes.sha256": str(sha256)}).all(flat=True)
        return min(stored, key=lambda node: node.label != name, default=None)

    @cached_property
    def spec(self) -> ModelSpec:
        return ModelSpec.from_dict(self.base.attributes.all)

    def trust_fault(self) -> str | None:
        """Why no job may load this model, if none may. The stored bytes decide, not what the node says of them."""
        if self.spec.runs_code:
            checksums = self.checksums.values() if self.is_stored else [str(self.spec.sha256)]
            if not all(map(was_named, checksums)):
                return unnamed_fault(self.spec.name)
        return None

    @property
    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each stored file, by which the repository names it."""
        return {name: self.base.repository.get_object(name).key for name in self.spec.files}
