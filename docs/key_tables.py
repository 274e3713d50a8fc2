"""A Sphinx extension that fills records.md with a table of keys for each type in a result file."""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from aiida_lupine.records.base import Record
from aiida_lupine.records.files import KINDS

_PLACE = "<!-- key tables -->"
_PLAIN = {str: "text", float: "number", int: "integer", bool: "true or false", np.ndarray: "array", NoneType: "null"}


def _is_record(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Record)


def _records_in(annotation: Any) -> Iterator[type[Record]]:
    if _is_record(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from _records_in(argument)


def file_records() -> list[type[Record]]:
    """Each result file's type, and then every type inside them."""
    found: list[type[Record]] = [kind.record for kind in KINDS.values()]
    for record in found:  # The list grows as it is walked.
        inner = [each for field in record.model_fields.values() for each in _records_in(field.annotation)]
        found += [each for each in dict.fromkeys(inner) if each not in found]
    return found


def _in_words(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if _is_record(annotation):
        return f"[{annotation.__name__}](#record-{annotation.__name__.lower()})"
    if origin is Annotated:
        return _in_words(arguments[0])
    if origin is Literal:
        return ", ".join(f"`{value}`" for value in arguments)
    if origin in (Union, UnionType):
        given = " or ".join(_in_words(each) for each in arguments if each is not NoneType)
        return f"{given}, optional" if NoneType in arguments else given
    if origin is list:
        return f"list of {_in_words(arguments[0])}"
    if origin is dict:
        return f"mapping to {_in_words(arguments[1])}"
    return _PLAIN[annotation]


def _section(record: type[Record], heading: str) -> str:
    rows = [
        f"| `{name}` | {_in_words(field.annotation)} | {' '.join((field.description or '').split())} |"
        for name, field in record.model_fields.items()
    ]
    summary = " ".join((record.__doc__ or "").split())
    lines = [
        f"(record-{record.__name__.lower()})=",
        heading,
        "",
        summary,
        "",
        "| Key | Type | Meaning |",
        "|---|---|---|",
    ]
    return "\n".join([*lines, *rows, ""])


def _fill(app: Any, name: str, source: list[str]) -> None:
    if name != "docs/records":
        return
    files = [_section(kind.record, f"## {kind.file_name}") for kind in KINDS.values()]
    parts = sorted(file_records()[len(KINDS) :], key=lambda record: record.__name__)
    sections = [*files, "## Objects inside them\n", *(_section(each, f"### {each.__name__}") for each in parts)]
    source[0] = source[0].replace(_PLACE, "\n".join(sections))


def setup(app: Any) -> dict[str, bool]:
    app.connect("source-read", _fill)
    return {"parallel_read_safe": True}
