"""Constraints such as `density<9`, and the keys to maximise or minimise."""

import re
from collections.abc import Collection, Sequence

from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.records.objectives import Constraint, Objectives


def read_objectives(
    where: str | Sequence[str], maximise: str | Sequence[str], minimise: str | Sequence[str], known: Collection[str]
) -> Objectives:
    """Each argument is one text or several. Every key must be among those `known`."""
    highest, lowest = ([_key(each, known) for each in _listed(typed)] for typed in (maximise, minimise))
    if both := sorted(set(highest) & set(lowest)):
        raise InputError(f"{both[0]} cannot be both maximised and minimised")
    return Objectives(where=[_constraint(each, known) for each in _listed(where)], maximise=highest, minimise=lowest)


def _listed(typed: str | Sequence[str]) -> Sequence[str]:
    return [typed] if isinstance(typed, str) else typed


def _key(typed: str, known: Collection[str]) -> str:
    key = typed.strip().lower()
    if key not in known:
        raise InputError(f"this screen's candidates have no number {typed!r}; choose from {', '.join(sorted(known))}")
    return key


def _constraint(typed: str, known: Collection[str]) -> Constraint:
    match = re.fullmatch(r"([^<>=]+)([<>]=?)([^<>=]+)", typed)
    if match is None:
        raise InputError(f'cannot read the constraint {typed!r}; write one like "density<9", with <, <=, > or >=')
    key, limit = _key(match[1], known), text.number(match[3].strip(), f"the limit in {typed!r}")
    return Constraint.of(key=key, comparison=match[2], limit=limit)
