"""The command that judges alloys."""

from pathlib import Path
from typing import Any

import click

from aiida_lupine.cli import common
from aiida_lupine.cli.dft import budget_option, dft_options

dft_values_option = click.option(
    "--dft-values", multiple=True, type=common.FILE, help="Your own DFT energies, to use before the published."
)


@common.command(computes=True)
@click.argument("compositions", metavar="COMPOSITION...", nargs=-1, required=True)
@common.crystals_model_option
@click.option(
    "--temperature",
    type=float,
    default=0.0,
    metavar="K",
    help="Of the free energy `drive_dft` and of ternary sections.",
)
@dft_values_option
@dft_options
@budget_option
@common.json_option
@common.optional_out_option
@common.execution_options
def phases(as_json: bool, out: Path | None, submit: bool, execution: dict[str, Any], **arguments: Any) -> None:
    """Tell at what temperatures each alloy is one solid solution.

    Type them as MoNbTaW, Mo0.62Ta0.38, "(MoNb)80W20" or "Ta-10W wt%".
    """
    from aiida_lupine.cli import display
    from aiida_lupine.workchains.phases import PhasesWorkChain

    result = common.run_workflow(PhasesWorkChain.get_builder_from_protocol(**arguments, **execution), submit, out)
    if as_json:
        display.show_json(result.alloys)
    else:
        display.show_phases(result)
    display.show_dft_energies(result, as_json)
    common.exit_on_failures(result)


COMMANDS = (phases,)
