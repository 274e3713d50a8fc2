"""The command that registers and tests the programs that jobs run."""

from collections.abc import Callable
from typing import Any

import click

from aiida_lupine.cli.common import command, resource_options
from aiida_lupine.errors import InputError


def _checked_options(computer: Any, resources: dict[str, Any]) -> dict[str, Any]:
    """For the test job. Modules go with the Code instead."""
    from aiida_lupine.calculations.options import job_options, options_fault

    options = job_options(**{name: value for name, value in resources.items() if name != "modules"})
    if fault := options_fault(options, computer.scheduler_type):
        raise InputError(fault)
    return options


def _test(code: Any, check: Callable[..., str], *arguments: Any) -> None:
    from aiida_lupine.cli.display import progress_display

    click.echo(f"Sending a test job to {code.full_label}.", err=True)
    with progress_display() as watch:
        found = check(code, *arguments, watch)
    click.echo(f"It works: {found}.", err=True)


def _setup_worker(
    computer: str, python: str | None, container: str | None, label: str | None, resources: dict[str, Any]
) -> Any:
    from aiida_lupine import computers
    from aiida_lupine.profile import CODE_LABEL

    target, gpus = computers.load_computer(computer), bool(resources["gpus"])
    options, label = _checked_options(target, resources), CODE_LABEL if label is None else label
    code = computers.register_worker(target, python or "python3", label, resources["modules"], container, gpus)
    _test(code, computers.check_worker, options, gpus)
    return code


def _setup_dft(
    computer: str | None, executable: str, pseudos: str, label: str | None, resources: dict[str, Any]
) -> Any:
    from aiida_lupine.calculations.espresso import check_installed

    check_installed()
    from aiida_lupine.calculations.resources import cores_of, mpi_options
    from aiida_lupine.computers import load_computer
    from aiida_lupine.dft_setup import codes, families
    from aiida_lupine.profile import local_code

    target = load_computer(computer) if computer else local_code().computer
    options = _checked_options(target, resources)
    code = codes.register_pw(target, executable, codes.CODE_LABEL if label is None else label, resources["modules"])
    family = families.load_family(pseudos)
    _test(code, codes.check_pw, family, mpi_options(options, target.scheduler_type, cores_of(options), 1))
    return code


@command(computes=True)
@click.option("--computer", metavar="LABEL", help="A computer that you have set up and configured with verdi.")
@click.option("--python", metavar="PATH", help="The Python there that has aiida-lupine.")
@click.option("--container", metavar="IMAGE", help="Run that Python inside this Apptainer image.")
@click.option("--dft", metavar="PATH_TO_PW_X", help="Register Quantum ESPRESSO, here or on the computer.")
@click.option(
    "--pseudos",
    metavar="FOLDER_OR_FAMILY",
    help="With --dft: a folder of UPF files, an installed family, or `sssp` to download that.  [default: sssp]",
)
@click.option("--label", help="The Code's label.  [default: lupine-worker, or lupine-pw]")
@resource_options
def setup(
    computer: str | None,
    python: str | None,
    container: str | None,
    dft: str | None,
    pseudos: str | None,
    label: str | None,
    resources: dict[str, Any],
) -> None:
    """Make a profile, or register a worker or Quantum ESPRESSO.

    A profile is made only if there is none. A program is tested with a small job. Modules are stored with the Code;
    the other resources are for that job only.
    """
    from aiida_lupine.profile import local_code

    is_worker = python is not None or container is not None
    if dft is not None and is_worker:
        raise InputError("--dft and --python register two programs; run `setup` once for each")
    if dft is not None:
        code = _setup_dft(computer, dft, pseudos or "sssp", label, resources)
    elif pseudos is not None:
        raise InputError("--pseudos goes with --dft")
    elif (computer is not None) != is_worker:
        raise InputError("--computer goes with --python or --container, or with --dft")
    else:
        code = local_code() if computer is None else _setup_worker(computer, python, container, label, resources)
    click.echo(code.full_label)


COMMANDS = (setup,)
