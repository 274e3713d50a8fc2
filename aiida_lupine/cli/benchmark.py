"""The command that runs the benchmark."""

from pathlib import Path
from typing import Any

import click

from aiida_lupine.cli.common import FILE, command, execution_options, out_option, run_workflow


@command(computes=True)
@out_option
@click.option(
    "--models",
    metavar="A,B,C",
    help="Names or paths; the first is the single model. By default the preprint's. `offline` picks those that need "
    "no download, and `auto` does so only if the preprint's cannot be had.",
)
@click.option("--elements", metavar="Cu,Ni,...", help="At least three; by default all that have DFT constants.")
@click.option("--targets", type=FILE, help="Your own reference constants, as JSON or CSV.")
@click.option("--predictions", type=FILE, help="Analyse the predictions in this result file, and compute nothing.")
@click.option("--repeatability", is_flag=True, help="Also repeat four elements with three seeds.")
@click.option("--compounds", is_flag=True, help="Fit the deployable correction to 102 reference compounds too.")
@click.option("--backend", type=click.Choice(["lupine", "matcalc"]), help="`matcalc` is the slow reference.")
@execution_options
def benchmark(
    out: Path, backend: str | None, compounds: bool, submit: bool, execution: dict[str, Any], **arguments: Any
) -> None:
    """Measure models' elastic errors and cost on cubic metals.

    It compares five methods, the preprint's "arms": one model, two corrections of it, a supercell and an ensemble.
    """
    from aiida_lupine.cli.display import show_benchmark
    from aiida_lupine.workchains.benchmark import BenchmarkWorkChain

    overrides: dict[str, Any] = {"task": {"backend": backend}} if backend else {}
    if compounds:
        overrides["compounds"] = {"most_atoms": 4}
    builder = BenchmarkWorkChain.get_builder_from_protocol(overrides=overrides, **arguments, **execution)
    result = run_workflow(builder, submit, out)
    show_benchmark(result)
    if result.failed_cases or result.failed_models:
        raise click.ClickException(result.caveats[0])


COMMANDS = (benchmark,)
