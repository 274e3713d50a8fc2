"""What the commands share: the profile, error messages, and running a workflow."""

import functools
import gc
import json
import logging
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aiida_lupine.cli.parsing import Command, once_each
from aiida_lupine.errors import InputError

if TYPE_CHECKING:
    from aiida_lupine.records.provenance import ResultFile

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
POSITIVE = click.IntRange(1, 10**6)
SEED = click.IntRange(0, 2**32 - 1)
out_option = click.option("--out", type=FOLDER, required=True, help="The folder for the result files.")
optional_out_option = click.option("--out", type=FOLDER, help="A folder for result files and a report.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on stdout.")
_MODEL_HELP = "A name, a weights file, a folder or `offline`."
model_option = click.option("--model", help=f"{_MODEL_HELP}  [default: the preprint's TensorNet]")
screen_model_option = click.option("--model", help=f"{_MODEL_HELP}  [default: nequix-oam-1; for `note`, TensorNet]")
crystals_model_option = click.option("--model", help=f"{_MODEL_HELP}  [default: nequix-oam-1]")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


def _quieten_engine() -> None:
    """Its reports stay in the database, for `verdi process report`."""
    from aiida.manage import get_manager

    get_manager().get_profile_storage()  # This sets up AiiDA's logging anew, so it must come first.
    for handler in logging.getLogger("aiida").handlers:
        if handler.name == "console":
            handler.setLevel(logging.CRITICAL)


def command(computes: bool = False) -> Callable[[Callable[..., None]], click.Command]:
    """A command that runs with a profile loaded, and shows bad input as one message."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @click.command(cls=Command)
        @click.option("-p", "--profile", help="The AiiDA profile; by default the default one.")
        @functools.wraps(function)
        def wrapper(profile: str | None, **arguments: Any) -> None:
            warnings.filterwarnings("ignore", "Creating AiiDA configuration folder")
            from aiida_lupine.profile import LOGGER, load_profile

            LOGGER.handlers, LOGGER.propagate = [_Stderr()], False
            LOGGER.setLevel(logging.INFO)
            try:
                outer = click.get_current_context().find_root().params.get("profile")
                if profile and outer and profile != outer:
                    raise InputError(f"--profile is given twice, as {outer} and as {profile}; give one")
                load_profile(profile or outer, create=computes)
                _quieten_engine()
                function(**arguments)
            except (InputError, OSError) as error:
                raise click.ClickException(str(error)) from None

        return wrapper

    return decorate


_RESOURCE_OPTIONS = (
    click.option("--cores", type=click.IntRange(1, 4096), help="Cores per job.  [default: 1]"),
    click.option("--gpus", type=click.IntRange(1, 64), help="GPUs per job, on SLURM. It implies --device cuda."),
    click.option("--walltime", type=click.IntRange(1, 10**8), metavar="SECONDS", help="Time limit per job."),
    click.option("--memory", type=click.IntRange(1, 10**8), metavar="MB", help="Memory limit per job."),
    click.option("--queue", help="The scheduler's queue or partition."),
    click.option("--account", help="The account to charge."),
    click.option("--parallel-env", metavar="NAME", help="The parallel environment, on SGE."),
    click.option("--module", "modules", multiple=True, help="`module load` this first; may be repeated."),
)
_WORKFLOW_OPTIONS = (
    click.option(
        "--code",
        multiple=True,
        metavar="[MODEL=]LABEL@COMPUTER",
        help="Where the jobs run, by default on this machine; with MODEL=, that model's jobs only.",
    ),
    click.option("--submit", is_flag=True, help="Hand the workflow to the daemon and print its UUID."),
    click.option("--cases-per-job", type=POSITIVE, help="By default cases are packed by estimated cost."),
    click.option("--max-jobs", type=POSITIVE, help="Jobs in flight: by default the cores here, or 8 on a cluster."),
    click.option("--device", type=click.Choice(["cpu", "cuda"]), help="Where the model runs.  [default: cpu]"),
)


_STRUCTURE_OPTIONS = (
    click.argument("files", metavar="FILE...", nargs=-1, type=click.Path(readable=False, path_type=Path)),
    click.option("--group", "groups", multiple=True, help="Also the structures in this AiiDA group."),
    click.option("--node", "nodes", multiple=True, metavar="ID", help="Also this StructureData."),
)


def with_options(function: Callable[..., None], options: Sequence[Any]) -> Callable[..., None]:
    return functools.reduce(lambda decorated, option: option(decorated), reversed(options), function)


def structure_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the ways to name crystals. The command gets them all as `structures`."""

    @functools.wraps(function)
    def wrapper(files: tuple[Path, ...], groups: tuple[str, ...], nodes: tuple[str, ...], **arguments: Any) -> None:
        from aiida_lupine.workchains.crystal_inputs import load_group, load_structure

        function(structures=[*files, *map(load_group, groups), *map(load_structure, nodes)], **arguments)

    return with_options(wrapper, _STRUCTURE_OPTIONS)


def resource_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the scheduler's resources. The command gets them as `resources`, the arguments of `job_options`."""

    @functools.wraps(function)
    def wrapper(**arguments: Any) -> None:
        names = ("cores", "gpus", "walltime", "memory", "queue", "account", "modules", "parallel_env")
        resources = {name: arguments.pop(name) for name in names}
        function(resources=resources, **arguments)

    return with_options(wrapper, _RESOURCE_OPTIONS)


def execution_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add all that says where to run. The command gets `submit`, and the builders' arguments as `execution`."""

    @functools.wraps(function)
    def wrapper(code: tuple[str, ...], device: str | None, resources: dict[str, Any], **arguments: Any) -> None:
        from aiida_lupine.calculations.options import job_options

        codes = once_each("--code", (each.rpartition("=")[::2] for each in code))
        execution = {name: arguments.pop(name) for name in ("cases_per_job", "max_jobs")}
        execution |= {"code": codes.pop("", None), "codes": codes, "options": job_options(**resources) or None}
        function(execution=execution | {"device": device or ("cuda" if resources["gpus"] else None)}, **arguments)

    return with_options(resource_options(wrapper), _WORKFLOW_OPTIONS)


def _named_files() -> list[Path]:
    """The files that this command's arguments and options name."""
    given = click.get_current_context().params.values()
    values = [value for each in given for value in (each if isinstance(each, tuple) else [each])]
    return [Path(value) for value in values if isinstance(value, str | Path) and os.path.isfile(value)]  # noqa: PTH113


def run_workflow(builder: Any, submit: bool, out: Path | None) -> Any:
    """Run, write the files and return the record of the results; or submit and exit."""
    from aiida_lupine import launch
    from aiida_lupine.cli.display import progress_display
    from aiida_lupine.reports.folder import check_folder

    if submit:
        node = launch.submit(builder)
        as_json = click.get_current_context().params.get("as_json")
        click.echo(json.dumps({"workflow_uuid": node.uuid}) if as_json else node.uuid)
        click.echo(
            f"Submitted. Follow it with `aiida-lupine status {node.pk}`; then: aiida-lupine report {node.pk} "
            f"--out {out or 'DIR'}",
            err=True,
        )
        raise SystemExit(0)
    if out is not None:  # Find out now, not after the run.
        check_folder(out, _named_files())
    gc.freeze()  # What was imported stays, so no collection need visit it, not even the one at exit.
    preload = ["aiida_lupine.queries.workflows", *["aiida_lupine.reports.page"] * (out is not None)]
    with progress_display() as watch:
        node = launch.run(builder, watch, preload)
    from aiida_lupine.queries.workflows import workflow_record

    result = workflow_record(node)
    if out is not None:
        write_files(result, out)
    return result


def exit_on_failures(result: "ResultFile") -> None:
    """After the results have been shown: exit non-zero if some cases have none."""
    from aiida_lupine.queries.graph import load

    if (workflow := load(result.provenance.workflow_uuid)).exit_status:
        raise click.ClickException(workflow.exit_message)


def write_files(result: "ResultFile", out: Path) -> None:
    from aiida_lupine.reports import write_report

    try:
        files = write_report(result, out)
    except (InputError, OSError) as error:
        again = f"aiida-lupine report {result.provenance.workflow_uuid} --out DIR"
        raise InputError(f"{error}. The results are stored; write them with: {again}") from None
    click.echo(f"Wrote {len(files)} files. The report is {files[1]}, and the data are in {files[0]}.", err=True)
    click.echo(f"Workflow {result.provenance.workflow_uuid}", err=True)
