"""What every record can do: be stored, be loaded from an earlier version, and be a row of a table."""

from collections.abc import Callable, ItemsView, Mapping
from typing import Annotated, Any, ClassVar, Self, TypeAlias

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

from aiida_lupine.errors import InputError

VERSION_KEY = "record_version"

Json: TypeAlias = dict[str, Any]
Cell: TypeAlias = str | float | bool | None
Migration: TypeAlias = Callable[[Json], Json]


def _as_array(value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError("must hold only finite numbers")
    return array


Array = Annotated[
    np.ndarray,
    PlainValidator(_as_array, json_schema_input_type=list),
    PlainSerializer(np.ndarray.tolist, when_used="json"),
]
NINETY_PERCENT = 1.645  # Sigmas from the middle of a 90% interval to either end.
Interval = Annotated[list[float], Field(min_length=2, max_length=2)]
Vector = Annotated[list[float], Field(min_length=3, max_length=3)]
Tensor = Annotated[list[Annotated[list[float], Field(min_length=6, max_length=6)]], Field(min_length=6, max_length=6)]
Composition: TypeAlias = dict[str, float]


class Record(BaseModel):
    """A new field needs a default, or a migration that fills it. An optional field that was not given has no key."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, protected_namespaces=(), defer_build=True
    )

    migrations: ClassVar[tuple[Migration, ...]] = ()
    """The first turns the stored content of version 1 into that of version 2, and so on."""
    dump_mode: ClassVar[str] = "python"
    """`json` gives arrays as lists."""

    @model_serializer(mode="wrap")
    def _without_absent_fields(self, serialize: SerializerFunctionWrapHandler) -> Json:
        given = self.model_fields_set
        return {name: value for name, value in serialize(self).items() if value is not None or name in given}

    @classmethod
    def of(cls, *parts: "Record | None", **fields: Any) -> Self:
        """A record with those fields of the `parts` that this type has too. Later parts win, and `fields` over all."""
        inherited = {
            name: value
            for part in parts
            if part is not None
            for name, value in vars(part).items()
            if name in cls.model_fields and (value is not None or name in part.model_fields_set)
        }
        return cls(**inherited | fields)

    @classmethod
    def from_dict(cls, content: Mapping[str, Any], strict: bool = False) -> Self:
        """Load what `to_dict` gave in this or any earlier release. With `strict`, text does not pass for a number."""
        current = dict(content)
        version = current.pop(VERSION_KEY, 1)
        if version not in range(1, len(cls.migrations) + 2):
            raise InputError(f"this {cls.__name__} was stored by a later release; upgrade aiida-lupine")
        for migrate in cls.migrations[version - 1 :]:
            current = migrate(current)
        return cls.model_validate(current, strict=strict)

    def to_dict(self) -> Json:
        """Plain values, and arrays. Content with no version is of version 1."""
        return self.model_dump(mode=self.dump_mode) | (
            {VERSION_KEY: len(self.migrations) + 1} if self.migrations else {}
        )

    def items(self) -> ItemsView[str, Any]:
        """What `orm.Dict(record)` stores."""
        return self.to_dict().items()

    def cells(self) -> dict[str, Cell]:
        """The record as a row of a table: the fields that fit in one cell."""
        return {name: value for name, value in self.model_dump().items() if not isinstance(value, dict | list)}


class Settings(Record):
    """What a user may choose. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid")


def first_fault(error: ValidationError) -> str:
    """The first thing that is wrong, with its place."""
    first = error.errors()[0]
    return f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}"
