"""AiiDA's rounded values and hashes, without doing the work again for a value or a node that was met before."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from aiida import orm
from aiida.common import LinkType, hashing
from aiida.orm.implementation.utils import clean_value
from aiida.orm.nodes.caching import NodeCaching
from aiida.orm.utils.links import LinkTriple

_SCALARS = (str, float, int, bool, type(None))
_REMEMBERED = 4096
_scalar_digests = functools.lru_cache(_REMEMBERED, typed=True)(hashing._make_hash)
_DICT_START, _END = hashing._make_hash({})
_LIST_START, _ = hashing._make_hash([])


@functools.lru_cache(_REMEMBERED)
def _rounded(number: float) -> Any:
    return clean_value(number)


def cleaned(value: Any) -> Any:
    """What `clean_value` gives."""
    kind = type(value)
    if kind is float:
        return _rounded(value) if value else value  # A cache takes -0.0 for 0.0.
    if kind is dict:
        return {key: cleaned(each) for key, each in value.items()}
    if kind is list:
        return [cleaned(each) for each in value]
    return value if kind in _SCALARS else clean_value(value)


@dataclass(frozen=True)
class _Digested:
    digests: list[bytes]


@hashing._make_hash.register(_Digested)
def _ready_digests(value: _Digested, **_: Any) -> list[bytes]:
    return value.digests


def _add_digests(value: Any, digests: list[bytes]) -> None:
    kind = type(value)
    if kind in _SCALARS:
        digests += _scalar_digests(value)
    elif kind is list:
        digests.append(_LIST_START)
        for each in value:
            _add_digests(each, digests)
        digests.append(_END)
    elif kind is dict:
        digests.append(_DICT_START)
        for key in sorted(value, key=_scalar_digests):
            digests += _scalar_digests(key)
            _add_digests(value[key], digests)
        digests.append(_END)
    else:
        digests += hashing._make_hash(value)


def hash_of(value: Any) -> str:
    """What `make_hash` gives."""
    digests: list[bytes] = []
    _add_digests(value, digests)
    return hashing.make_hash(_Digested([b"".join(digests)]))


def process_hash(node: orm.ProcessNode, links: Sequence[LinkTriple]) -> str:
    """Of a process with these incoming links, from the hashes that its inputs were stored with."""
    objects = NodeCaching.get_objects_to_hash(node.base.caching)
    objects["inputs"] = {
        label: _stored_hash(source)
        for source, kind, label in links
        if kind in (LinkType.INPUT_CALC, LinkType.INPUT_WORK) and label not in node.base.caching._hash_ignored_inputs
    }
    if isinstance(node, orm.CalcJobNode):
        del objects["repository_hash"]
    return hash_of(objects)


def _stored_hash(node: orm.Data) -> str | None:
    """A node from an archive has none."""
    return node.backend_entity.bare_model.extras.get(NodeCaching._HASH_EXTRA_KEY) or node.base.caching.compute_hash()
