"""The command that compares models."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aiida_lupine.cli import common

if TYPE_CHECKING:
    from aiida_lupine.records.comparison import ComparisonFile


def _show(result: "ComparisonFile") -> None:
    from aiida_lupine.cli.terminal import say, show_table
    from aiida_lupine.reports.comparison_tables import crystal_table, model_table
    from aiida_lupine.reports.words import counted

    say(f"{result.recommendation}\n")
    scored = counted(result.n_scored, "reference crystal")
    say(f"Mean absolute errors of the bulk (K) and shear (G) moduli on {scored}, with 95% intervals:\n")
    show_table(model_table(result))
    say("\nYour crystals. The consensus is a weighted mean of the corrected values, with its 90% interval:\n")
    show_table(crystal_table(result))
    if result.worth_dft:
        say("\nMost worth a DFT calculation:")
    for each in result.worth_dft[:3]:
        say(f"- {each.source}: {each.reason}", indent="  ")


@common.command(computes=True)
@common.structure_options
@click.option("--models", required=True, metavar="A,B,...", help="Two or more names, weights files or folders.")
@click.option("--reference", type=common.FILE, help="Your crystals with DFT moduli, as for `calibrate`.")
@click.option(
    "--alike",
    type=common.POSITIVE,
    help="With no --reference, judge on this many published crystals like yours.  [default: 80]",
)
@common.json_option
@common.optional_out_option
@common.execution_options
def compare(
    as_json: bool,
    out: Path | None,
    submit: bool,
    execution: dict[str, Any],
    **arguments: Any,
) -> None:
    """Find which model to trust for these crystals' moduli."""
    from aiida_lupine.workchains.comparison import ComparisonWorkChain

    builder = ComparisonWorkChain.get_builder_from_protocol(**arguments, **execution)
    result = common.run_workflow(builder, submit, out)
    if as_json:
        click.echo(result.model_dump_json(indent=1))
    else:
        _show(result)
    for crystal in result.structures:
        for name, each in crystal.models.items():
            if each.reason:
                click.echo(f"{crystal.source} failed with {name}: {each.reason}", err=True)
    common.exit_on_failures(result)


COMMANDS = (compare,)
