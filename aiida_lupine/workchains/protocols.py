"""Named sets of settings, with checked overrides."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from aiida_lupine.errors import InputError
from aiida_lupine.graph.nodes import content_of
from aiida_lupine.records.base import Settings, first_fault

S = TypeVar("S", bound=Settings)


def load_protocol(workflow: str, name: str, overrides: Mapping[str, Mapping[str, Any]] | None = None) -> dict[str, Any]:
    """A workflow's sections of settings. Each protocol states only where it differs from `default`."""
    protocols = yaml.safe_load(files(__package__).joinpath("protocols.yaml").read_bytes())[workflow]
    if name not in protocols:
        raise InputError(f"unknown protocol {name}; choose from {', '.join(protocols)}")
    sections = {
        key: value | protocols[name].get(key, {}) for key, value in protocols["default"].items() if key != "description"
    }
    for section, changes in (overrides or {}).items():
        if section not in sections:
            raise InputError(f"unknown override `{section}`; the sections are {', '.join(sections)}")
        # A task has optional settings too, so its schema checks it.
        unknown = set() if section == "task" else set(changes) - set(sections[section])
        if unknown:
            raise InputError(f"unknown override `{section}.{min(unknown)}`; choose from {', '.join(sections[section])}")
        sections[section] |= changes
    return sections


def checked(kind: type[S], section: Mapping[str, Any], **fixed: Any) -> S:
    """A section of a protocol as typed settings. `fixed` are those that come from elsewhere."""
    try:
        return kind.from_dict({**section, **fixed})
    except ValidationError as error:
        raise InputError(f"setting {first_fault(error)}") from None


def settings_validator(kind: type[Settings]) -> Callable[[Any, Any], str | None]:
    """For a port that takes such settings."""

    def validate(node: Any, _: Any) -> str | None:
        try:
            checked(kind, content_of(node))
        except InputError as error:
            return str(error)
        return None

    return validate
