"""The options of the commands that can spend DFT."""

import functools
from collections.abc import Callable
from typing import Any

import click

from aiida_lupine.cli.common import POSITIVE, with_options
from aiida_lupine.errors import InputError

_OPTIONS = (
    click.option(
        "--dft",
        type=click.Choice(["all", "uncertain"]),
        is_flag=False,
        flag_value="all",
        help="Check the results with DFT: all of them, which is what --dft alone means, or only the uncertain ones.",
    ),
    click.option("--dft-code", metavar="LABEL@COMPUTER", help="Where DFT runs.  [default: beside the model's jobs]"),
    click.option("--dft-cores", type=click.IntRange(1, 4096), help="MPI ranks per machine.  [default: --cores]"),
    click.option("--dft-machines", type=POSITIVE, help="Machines per DFT calculation.  [default: 1]"),
    click.option("--dft-protocol", metavar="NAME", help="`quick` has coarse meshes, to try a set-up."),
)
budget_option = click.option(
    "--dft-budget", type=click.IntRange(1, 1000), help="The most energies to compute by DFT.  [default: 4]"
)


def dft_options(function: Callable[..., None]) -> Callable[..., None]:
    """The command gets them, with any `budget_option`, as `dft`: a `DftRequest`, or None."""

    @functools.wraps(function)
    def wrapper(dft: str | None, **arguments: Any) -> None:
        from aiida_lupine.workchains.dft_inputs import DftRequest

        names = ("code", "cores", "machines", "protocol", "budget")
        given = {name: value for name in names if (value := arguments.pop(f"dft_{name}", None)) is not None}
        if given and dft is None:
            raise InputError(f"--dft-{next(iter(given))} goes with --dft")
        overrides = {"budget": given.pop("budget")} if "budget" in given else {}
        function(dft=dft and DftRequest(dft, overrides=overrides, **given), **arguments)

    return with_options(wrapper, _OPTIONS)
