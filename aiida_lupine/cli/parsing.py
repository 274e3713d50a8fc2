"""Commands that refuse a repeated option, where click would keep the last value and drop the rest."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

import click

from aiida_lupine.errors import InputError

Value = TypeVar("Value")


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            takes_one_value = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if count > 1 and takes_one_value and not ctx.resilient_parsing:
                raise click.ClickException(
                    f"{max(option.opts, key=len)} is given {count} times, and takes one value; "
                    "give it once, or run the command once for each"
                )
        return super().parse_args(ctx, args)


class Group(Command, click.Group):
    pass


def once_each(option: str, pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """The values of a repeatable `KEY=VALUE` option, by key."""
    values: dict[str, Value] = {}
    for key, value in pairs:
        if values.setdefault(key, value) != value:
            raise InputError(f"{option} is given twice{f' for {key}' if key else ''}; give it once")
    return values
