"""A model as a node."""

from os import PathLike, fspath

from aiida import orm

from aiida_lupine.potentials.names import MATGL_FILES, ModelSpec, resolve_model


class ModelData(orm.FolderData):
    """A model's name and checksums and, for a matgl checkpoint, its files."""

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
            node.base.attributes.set_many(spec.model_dump(exclude={"folder"}))
            for file in MATGL_FILES if spec.folder else ():
                node.put_object_from_file(f"{spec.folder}/{file}", file)
        return node

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec.model_validate(self.base.attributes.all)
