"""The commands for any crystal."""

from pathlib import Path
from typing import Any

import click

from aiida_lupine.cli import common
from aiida_lupine.cli.dft import dft_options

_clamped_option = click.option("--clamped", is_flag=True, help="Do not relax the ions under strain.")


@common.command(computes=True)
@common.structure_options
@common.crystals_model_option
@click.option(
    "--calibration",
    metavar="ID|FILE|none",
    help="For the error bars. It implies its own model.  [default: the package's, or the newest for the model]",
)
@_clamped_option
@dft_options
@common.json_option
@common.optional_out_option
@common.execution_options
def elastic(
    clamped: bool,
    as_json: bool,
    out: Path | None,
    submit: bool,
    execution: dict[str, Any],
    **arguments: Any,
) -> None:
    """Compute crystals' elastic tensors and moduli, with error bars.

    It takes CIF, POSCAR, extended XYZ and whatever else ASE reads. Results are in GPa.
    """
    from aiida_lupine.cli import display
    from aiida_lupine.workchains.elastic import ElasticWorkChain

    protocol = "clamped" if clamped else "default"
    builder = ElasticWorkChain.get_builder_from_protocol(protocol=protocol, **arguments, **execution)
    result = common.run_workflow(builder, submit, out)
    if as_json:
        display.show_json(result.structures)
    else:
        display.show_crystals(result)
    for entry in result.failed:
        click.echo(f"{entry.source} failed: {entry.reason}", err=True)
    for crystal in result.computed:
        if crystal.dft and crystal.dft.status == "failed":
            click.echo(f"DFT of {crystal.source} failed: {crystal.dft.reason}", err=True)
    common.exit_on_failures(result)


@common.command(computes=True)
@common.out_option
@common.crystals_model_option
@click.option("--reference", type=common.FILE, help="Crystals with moduli, as JSON or CSV.  [default: de Jong's 1,000]")
@click.option("--reference-group", "reference_nodes", metavar="LABEL", help="Dict or ArrayData nodes with moduli.")
@click.option("--with-shipped", is_flag=True, help="Add your values to de Jong's crystals.")
@click.option("--without-dft", is_flag=True, help="Leave out the tensors that `elastic --dft` has stored.")
@click.option("--limit", type=common.POSITIVE, help="Use only this many, drawn at random.")
@_clamped_option
@common.execution_options
def calibrate(out: Path, clamped: bool, submit: bool, execution: dict[str, Any], **arguments: Any) -> None:
    """Fit a correction and 90% intervals for a model's moduli."""
    from aiida_lupine.cli.display import show_calibration
    from aiida_lupine.workchains.calibration import CalibrationWorkChain

    builder = CalibrationWorkChain.get_builder_from_protocol(
        protocol="clamped" if clamped else "default", **arguments, **execution
    )
    show_calibration(common.run_workflow(builder, submit, out))


COMMANDS = (elastic, calibrate)
