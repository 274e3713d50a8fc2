"""The commands that run workflows."""

from pathlib import Path
from typing import Any

import click

from aiida_lupine.cli.common import FILE, command, execution_options, out_option, resource_options, run_workflow
from aiida_lupine.errors import InputError


@command(computes=True)
@click.option("--computer", metavar="LABEL", help="A computer that you have set up and configured with verdi.")
@click.option("--python", metavar="PATH", help="The Python there that has aiida-lupine.")
@click.option("--container", metavar="IMAGE", help="Run that Python inside this Apptainer image.")
@click.option("--label", default="lupine-worker", show_default=True, help="The Code's label.")
@resource_options
def setup(
    computer: str | None, python: str | None, container: str | None, label: str, resources: dict[str, Any]
) -> None:
    """Make a profile, or register and test the worker on a computer.

    A profile is made only if there is none. Modules are stored with the Code. The other resources are for the test
    job only.
    """
    from aiida_lupine import computers
    from aiida_lupine.calculations.options import job_options, options_fault
    from aiida_lupine.cli.display import progress_display
    from aiida_lupine.profile import local_code

    if (computer is None) != (python is None and container is None):
        raise InputError("--computer goes with --python or --container")
    if computer is None:
        click.echo(local_code().full_label)
        return
    target, modules, gpus = computers.load_computer(computer), resources.pop("modules"), bool(resources["gpus"])
    options = job_options(**resources)
    if fault := options_fault(options, target.scheduler_type):
        raise InputError(fault)
    code = computers.register_worker(target, python or "python3", label, modules, container, gpus)
    click.echo(f"Sending a test job to {code.full_label}.", err=True)
    with progress_display() as watch:
        found = computers.check_worker(code, options, gpus, watch)
    click.echo(f"It works: {found}.", err=True)
    click.echo(code.full_label)


@command(computes=True)
@out_option
@click.option(
    "--models",
    metavar="A,B,C",
    help="Names or paths; the first is the single model. By default the preprint's. `offline` picks those that need "
    "no download, and `auto` does so only if the preprint's cannot be had.",
)
@click.option("--elements", metavar="Cu,Ni,...", help="At least three; by default all that have a target.")
@click.option("--targets", type=FILE, help="Your own reference constants, as JSON or CSV.")
@click.option("--predictions", type=FILE, help="Analyse the predictions in this result file, and compute nothing.")
@click.option("--repeatability", is_flag=True, help="Also repeat four elements with three seeds.")
@click.option("--compounds", is_flag=True, help="Let the deployable arm learn from 102 reference compounds too.")
@click.option("--backend", type=click.Choice(["lupine", "matcalc"]), help="`matcalc` is the slow reference.")
@execution_options
def benchmark(
    out: Path, backend: str | None, compounds: bool, submit: bool, execution: dict[str, Any], **arguments: Any
) -> None:
    """Run the five-arm cost and accuracy benchmark on cubic metals."""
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


COMMANDS = (setup, benchmark)
