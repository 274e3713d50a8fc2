"""Compositions as metallurgists type them. A spelling with two meanings is refused, with a spelling for each."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from ase.data import atomic_masses, atomic_numbers

from aiida_lupine.arrays import Floats
from aiida_lupine.errors import InputError
from aiida_lupine.readers import text
from aiida_lupine.records.base import Composition

_MOST_CHARACTERS = 400
_TRADE_NAME_SUM = 10  # From here up, the numbers in Ta10W or TiAl6V4 are as likely percentages as counts of atoms.
_BY_WEIGHT = r"(?i:(?:weight|wt|mass)[.\s-]*(?:%|pct\b|percent\b))"
_BY_ATOMS = r"(?i:(?:atomic|atom|at|mole|mol)[.\s-]*(?:%|pct\b|percent\b))"
_UNIT = f"(?:{_BY_WEIGHT}|{_BY_ATOMS})"
_UNIT_OF_ALL = re.compile(rf"[(\[]\s*(?:in\s+)?{_UNIT}\s*[)\]]|^\s*{_UNIT}|(?<![\d\s])\s*(?:in\s+)?{_UNIT}\s*$")
# Neither BAl nor the end of `nbal` is the word.
_BALANCE = r"(?:(?<![A-Za-z])|(?<=[A-Z][a-z])|(?<=[VWY]))(?:[Bb]al(?:ance)?|BAL(?:ANCE)?)(?![a-z])\.?"
_TOKEN = re.compile(
    rf"(?P<gap>[\s,;:=_+/-]*)(?:(?P<balance>\(\s*{_BALANCE}\s*\)|{_BALANCE})"
    rf"|(?P<number>(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][+-]?\d+)?)(?:\s*(?P<percent>%|{_UNIT}))?"
    rf"|(?P<letters>(?:(?!{_BALANCE})[A-Za-z])+)|(?P<open>[(\[{{])|(?P<close>[)\]}}]|$))"
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass
class _Part:
    """An element, or a group in brackets."""

    gap: str
    inner: Composition
    """The amounts inside it, as written."""
    amount: float | None = None
    is_balance: bool = False

    @property
    def name(self) -> str:
        return next(iter(self.inner)) if len(self.inner) == 1 else f"({_spelled(self.inner)})"


class _Number(NamedTuple):
    gap: str
    value: float
    percent: str | None


class _Balance(NamedTuple):
    gap: str


_Item = _Part | _Number | _Balance


def read_composition(typed: str | Mapping[str, float], likely: Sequence[str] = ()) -> Composition:
    """Atomic fractions by element.

    Args:
        typed: Text such as `MoNbTaW`, `Mo62 Ta38`, `Ta-10W wt%` or `(MoNb)0.8W0.2`, or a mapping.
        likely: The elements to prefer where the text is all in one case, as `monbtaw` is.
    """
    amounts = _Reader(typed, likely).amounts() if isinstance(typed, str) else _mapped_amounts(typed)
    total = _total(amounts, typed)
    return {element: amount / total for element, amount in amounts.items() if amount > 0}


def parse_composition(typed: str | Mapping[str, float], elements: Sequence[str]) -> Floats:
    """The atomic fractions of a system's `elements`, in their order, from what `read_composition` takes."""
    composition = read_composition(typed, elements)
    for element in composition:
        if element not in elements:
            raise InputError(f"{typed} holds {element}, which is not in this system ({' '.join(elements)})")
    return np.array([composition.get(element, 0.0) for element in elements])


def _mapped_amounts(given: Mapping[str, float]) -> Composition:
    amounts: Composition = {}
    for name, value in given.items():
        element, amount = text.element(name), text.number(value, f"the amount of {name}")
        if amount < 0:
            raise InputError(f"{given} has a negative fraction of {element}")
        amounts[element] = amounts.get(element, 0.0) + amount
    return amounts


def _total(amounts: Composition, typed: object) -> float:
    total = sum(amounts.values())
    if not 0 < total < math.inf:
        raise InputError(f"the fractions in {typed!r} add up to {total:g}")
    return total


def _spelled(amounts: Composition) -> str:
    return "".join(f"{element}{amount:.4g}" for element, amount in amounts.items())


def _separates(item: _Item) -> bool:
    """Whether more than a space, a colon or the like parts it from what comes before."""
    return bool(set(item.gap) & set(",;+/-"))


def _is_near(total: float, whole: float) -> bool:
    """Thirds are typed as 33 or 0.33."""
    return abs(total - whole) <= 0.0101 * whole


class _Reader:
    def __init__(self, typed: str, likely: Sequence[str]) -> None:
        if len(typed) > _MOST_CHARACTERS:
            raise InputError(f"a composition of {len(typed)} characters is past the limit of {_MOST_CHARACTERS}")
        self.typed, self.likely = typed, likely
        plain = text.plain(typed)
        self.by_weight, by_atoms = bool(re.search(_BY_WEIGHT, plain)), bool(re.search(_BY_ATOMS, plain))
        if self.by_weight and by_atoms:
            raise InputError(f"the composition {typed!r} mixes wt% and at%; use one of them")
        self.has_unit = self.by_weight or by_atoms
        self.body = _UNIT_OF_ALL.sub("", plain).strip()
        symbols = re.sub(f"{_UNIT}|{_BALANCE}", "", self.body)
        self.case_was_meant = not (symbols.islower() or symbols.isupper())
        self.tokens = self._tokens()

    def amounts(self) -> Composition:
        amounts = self._group(closer="")
        if self.by_weight:
            return {element: float(mass / atomic_masses[atomic_numbers[element]]) for element, mass in amounts.items()}
        return amounts

    def _unreadable(self) -> InputError:
        return InputError(
            f"cannot read the composition {self.typed!r}; "
            "write it like MoNbTaW, Mo0.62Ta0.38, 'Mo62 Ta38' or 'Ta-10W wt%'"
        )

    def _ambiguous(self, why: str, one: str, other: str) -> InputError:
        return InputError(f"the composition {self.typed!r} is ambiguous: {why}. Write {one!r} or {other!r}")

    def _tokens(self) -> Iterator[re.Match[str]]:
        position = 0
        while token := _TOKEN.match(self.body, position):
            yield token
            position = token.end()
        raise self._unreadable()

    def _items(self, closer: str) -> list[_Item]:
        items: list[_Item] = []
        while (token := next(self.tokens))["close"] is None:
            gap = token["gap"]
            if token["balance"]:
                items.append(_Balance(gap))
            elif token["number"]:
                items.append(_Number(gap, text.number(token["number"], f"an amount in {self.typed}"), token["percent"]))
            elif token["open"]:
                items.append(_Part(gap, self._group(_CLOSERS[token["open"]])))
            else:
                first, *others = text.symbols(token["letters"], self.typed, self.case_was_meant, self.likely)
                items += [_Part(gap, {first: 1.0}), *(_Part("", {symbol: 1.0}) for symbol in others)]
        if token["close"] != closer:
            raise self._unreadable()
        return items

    def _group(self, closer: str) -> Composition:
        """The amounts up to a closing bracket or, with none, to the end."""
        items = self._items(closer)
        parts = [item for item in items if isinstance(item, _Part)]
        numbers = [item for item in items if isinstance(item, _Number)]
        has_unit = self.has_unit and not closer
        if closer and self.by_weight and len(parts) > 1:
            raise InputError(f"in {self.typed!r} the brackets may hold atoms or weights; give each element's wt%")

        numbers_lead = self._numbers_lead(items)
        self._attach_numbers(items, numbers_lead)
        self._mark_balance(items)
        in_percent = has_unit or any(number.percent for number in numbers)
        if not has_unit and numbers_lead:
            self._check_unit_is_plain(items, parts, numbers)
        if in_percent and not numbers_lead:
            self._check_owners_are_plain(items, parts, numbers)
        if in_percent or any(part.is_balance for part in parts):
            self._fill_balance(parts, in_percent)
        else:
            self._check_counts_are_plain(parts)
        return self._expanded(parts)

    @staticmethod
    def _numbers_lead(items: list[_Item]) -> bool:
        """Whether each number stands before its element, as in Ta-10W, and not after it."""
        if not items or isinstance(items[-1], _Number):
            return False
        for before, item, after in zip([None, *items], items, items[1:], strict=False):
            if isinstance(item, _Number):
                leans_right = item.gap.isspace() and not after.gap and isinstance(after, _Part)
                if not isinstance(before, _Part) or _separates(item) or leans_right:
                    return True
        return False

    def _attach_numbers(self, items: list[_Item], numbers_lead: bool) -> None:
        for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
            if not isinstance(item, _Number):
                continue
            owner = after if numbers_lead else before
            if not isinstance(owner, _Part):
                raise self._unreadable()
            if "-" in item.gap and (before is None or not numbers_lead):
                raise InputError(f"{self.typed} has a negative fraction of {owner.name}")
            if _separates(owner if numbers_lead else item):
                raise self._unreadable()
            owner.amount = item.value

    def _mark_balance(self, items: list[_Item]) -> None:
        for index, item in enumerate(items):
            if isinstance(item, _Balance):
                beside = items[max(index - 1, 0) : index + 2]
                unstated = [each for each in beside if isinstance(each, _Part) and each.amount is None]
                if not unstated:
                    raise self._unreadable()
                unstated[0].is_balance = True

    def _check_unit_is_plain(self, items: list[_Item], parts: list[_Part], numbers: list[_Number]) -> None:
        """Ti-6Al-4V is by weight in the trade, and Ti-48Al-2Cr by atoms in the journals."""
        are_fractions = all(part.amount is not None for part in parts) and _is_near(sum(n.value for n in numbers), 1)
        has_base_first = items[0] is parts[0] and parts[0].amount is None and not parts[0].is_balance
        is_designation = has_base_first or any("-" in item.gap for item in items)
        if not are_fractions and (is_designation or not all(number.percent for number in numbers)):
            bare = self.body.replace("%", "")
            raise self._ambiguous("such names are used both by weight and by atoms", f"{bare} wt%", f"{bare} at%")

    def _check_owners_are_plain(self, items: list[_Item], parts: list[_Part], numbers: list[_Number]) -> None:
        """In `Ta 10 wt% W`, the number may be either neighbour's."""
        alternates = len(items) == 2 * len(numbers) + 1 and all(isinstance(each, _Part) for each in items[::2])
        if not numbers or not alternates or any(map(_separates, items)):
            return
        pairs = list(zip(numbers, parts[1:], strict=True))
        if all(not number.gap.isspace() and (number.percent == "%" or after.gap) for number, after in pairs):
            return
        unit = "wt%" if self.by_weight else "at%"
        leading = "".join(f"-{number.value:g}{after.name}" for number, after in pairs)
        trailing = "".join(f"{part.name}{part.amount:g} " for part in parts[:-1])
        raise self._ambiguous(
            "a number may belong to the element on either side",
            f"{parts[0].name}{leading} {unit}",
            f"{trailing}{parts[-1].name} bal. {unit}",
        )

    def _fill_balance(self, parts: list[_Part], in_percent: bool) -> None:
        unstated = [part for part in parts if part.amount is None]
        stated = sum(part.amount or 0.0 for part in parts)
        if len(unstated) > 1:
            names = " and ".join(part.name for part in unstated)
            raise InputError(
                f"in {self.typed!r}, {names} have no percentage, and only one can be the balance; "
                "give the others theirs, or put equal shares in brackets"
            )
        if stated >= 100 if unstated else not _is_near(stated, 100):
            fault = f"which leaves no {unstated[0].name}" if unstated else "not 100"
            raise InputError(f"the percentages in {self.typed!r} add up to {stated:g}, {fault}")
        if not in_percent and 0 < stated < 1:
            fractions = "".join(f"{part.name}{1 - stated if part.amount is None else part.amount:g}" for part in parts)
            raise self._ambiguous("the numbers may be fractions or percentages", fractions, f"{self.body} at%")
        for part in unstated:
            part.amount = 100 - stated

    def _check_counts_are_plain(self, parts: list[_Part]) -> None:
        """An amount defaults to 1, as in Ni3Al; but Ti6Al4V is no formula."""
        unstated = [part for part in parts if part.amount is None]
        if not unstated or sum(part.amount or 0.0 for part in parts) < _TRADE_NAME_SUM:
            return
        counts = "".join(f"{part.name}{1 if part.amount is None else part.amount:g}" for part in parts)
        values = [part.amount for part in parts if part.amount is not None]
        additions = "".join(f"-{value:g}{part.name}" for value, part in zip(values, parts[1:], strict=False))
        named = f"{parts[0].name}{additions} wt%" if len(unstated) == 1 and sum(values) < 100 else "Ta-10W wt%"
        why = f"{unstated[0].name} has no amount, so the numbers may be atoms or percentages"
        raise self._ambiguous(why, counts, named)

    def _expanded(self, parts: list[_Part]) -> Composition:
        """A bracket's number is its share of the alloy where the numbers make a whole: 1 or 100."""
        shares: Composition = {}
        multiples: Composition = {}
        amounts = [1.0 if part.amount is None else part.amount for part in parts]
        for part, amount in zip(parts, amounts, strict=True):
            inside = _total(part.inner, self.typed)
            for element, count in part.inner.items():
                shares[element] = shares.get(element, 0.0) + amount * count / inside
                multiples[element] = multiples.get(element, 0.0) + amount * count
        if _is_near(sum(amounts), 1) or _is_near(sum(amounts), 100) or not parts:
            return shares
        ratio = _total(multiples, self.typed) / _total(shares, self.typed)
        if not all(math.isclose(multiples[element], ratio * share, rel_tol=0.011) for element, share in shares.items()):
            why = "a bracket's number may be shared among its elements or multiply each"
            raise self._ambiguous(why, _spelled(shares), _spelled(multiples))
        return shares
