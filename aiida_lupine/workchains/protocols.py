"""Named sets of settings, with checked overrides."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from aiida_lupine.errors import InputError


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


def settings_fault(schema: type[BaseModel], settings: Mapping[str, Any]) -> str | None:
    """What is wrong with the settings, in the form that port validators return."""
    try:
        schema.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        return f"setting `{'.'.join(map(str, first['loc']))}`: {first['msg']}"
    return None


def settings_validator(schema: type[BaseModel]) -> Callable[[Any, Any], str | None]:
    return lambda node, _: settings_fault(schema, node.get_dict())
