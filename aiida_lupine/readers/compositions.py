"""Compositions as people type them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text

_AMOUNT = r"-?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e-\d+)?"


def parse_composition(typed: str | Mapping[str, float], elements: Sequence[str]) -> Floats:
    """Fractions of `elements` from `MoNbTaW`, `Mo0.62Ta0.38`, `Mo62 Ta38` or a mapping. An amount defaults to 1."""
    amounts = _amounts(typed, elements) if isinstance(typed, str) else [(text.element(e), x) for e, x in typed.items()]
    fractions = np.zeros(len(elements))
    for element, amount in amounts:
        if element not in elements:
            raise InputError(f"{typed} holds {element}, which is not in this system ({' '.join(elements)})")
        if not amount >= 0:
            raise InputError(f"{typed} has a negative fraction of {element}")
        fractions[elements.index(element)] += amount
    if not 0 < fractions.sum() < np.inf:
        raise InputError(f"the fractions in {typed!r} add up to {fractions.sum():g}")
    return fractions / fractions.sum()


def _amounts(typed: str, elements: Sequence[str]) -> list[tuple[str, float]]:
    typed = typed.replace("\N{MINUS SIGN}", "-")
    # The system's own symbols match in any case, unless the case is mixed and so was meant.
    own = "|".join(sorted(elements, key=len, reverse=True))
    symbol = rf"(?i:{own})|[A-Za-z]{{1,2}}" if typed.islower() or typed.isupper() else "[A-Z][a-z]?"
    term = re.compile(rf"[\s,;_-]*({symbol})\s*[:=]?\s*({_AMOUNT})?%?[\s,;]*")
    amounts, position = [], 0
    while position < len(typed):
        match = term.match(typed, position)
        if match is None:
            raise InputError(f"cannot read the composition {typed!r}; write it like MoNbTaW, Mo0.62Ta0.38 or Mo62 Ta38")
        amounts.append(
            (text.element(match[1], typed), text.number(match[2] or 1, f"the amount of {match[1]} in {typed}"))
        )
        position = match.end()
    return amounts
