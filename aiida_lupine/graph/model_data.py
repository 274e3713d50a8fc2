"""A model as a node."""

from functools import cached_property
from os import PathLike, fspath

from aiida import orm

from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.records.models import ModelSpec


class ModelData(orm.FolderData):
    """A model's name and checksums and, unless a package holds its weights, its files."""

    @classmethod
    def get(cls, model: "str | PathLike[str] | ModelSpec | ModelData") -> "ModelData":
        """The stored node for this name and these weights, or else a new one."""
        if isinstance(model, ModelData):
            return model
        spec = model if isinstance(model, ModelSpec) else resolve_model(fspath(model))
        filters = {"label": spec.name, "attributes.fingerprint": spec.fingerprint}
        node = orm.QueryBuilder().append(cls, filters=filters).first(flat=True)
        if node is None:
            node = cls(label=spec.name)
            node.base.attributes.set_many(spec.to_dict() | {"folder": None})
            for file in spec.files:
                node.put_object_from_file(f"{spec.folder}/{file}", file)
        return node

    @cached_property
    def spec(self) -> ModelSpec:
        return ModelSpec.from_dict(self.base.attributes.all)

    @property
    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each stored file, by which the repository names it."""
        return {name: self.base.repository.get_object(name).key for name in self.spec.files}
