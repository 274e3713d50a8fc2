"""Fitted models as nodes that hold only numbers and text."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from aiida import orm

from aiida_lupine.alloys.expansion import Expansion
from aiida_lupine.alloys.hull import Hull
from aiida_lupine.alloys.relaxation import RelaxationModel
from aiida_lupine.alloys.surrogate import Surrogate

T = TypeVar("T")
FIT_PARTS = ("system", "hull", "expansion", "relaxation", "sigma")
"""The nodes that make up a fitted screen."""


def array_node(**content: Any) -> orm.ArrayData:
    """Arrays go to the repository, and the rest into attributes, where queries can see them."""
    node = orm.ArrayData({name: value for name, value in content.items() if isinstance(value, np.ndarray)})
    node.base.attributes.set_many({name: value for name, value in content.items() if not isinstance(value, np.ndarray)})
    return node


def restore(kind: type[T], node: orm.ArrayData) -> T:
    """The dataclass that `array_node(**vars(instance))` stored."""
    names, arrays = [field.name for field in dataclasses.fields(kind)], node.get_arraynames()  # type: ignore[arg-type]
    return kind(**{name: node.get_array(name) if name in arrays else node.base.attributes.get(name) for name in names})


def joined(nodes: Mapping[str, orm.ArrayData], name: str) -> np.ndarray:
    """One array from several nodes, in the order of their labels."""
    return np.concatenate([nodes[label].get_array(name) for label in sorted(nodes)])


def surrogate_of(fit: Mapping[str, orm.Data]) -> Surrogate:
    return Surrogate(
        elements=fit["system"]["elements"],
        lattice_gaps=np.array(fit["system"]["lattice_gaps"]),
        expansion=restore(Expansion, fit["expansion"]),
        relaxation=restore(RelaxationModel, fit["relaxation"]),
        hull=restore(Hull, fit["hull"]),
        spread=fit["sigma"]["spread"],
        ordinary_leverage=fit["sigma"]["ordinary_leverage"],
    )
