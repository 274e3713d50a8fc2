"""The commands that read stored results."""

from pathlib import Path

import click

from aiida_lupine.cli.common import FILE, command, out_option, write_files
from aiida_lupine.cli.parsing import Command
from aiida_lupine.errors import InputError

_FAULTS_SHOWN = 10

_HEADINGS = {
    "n_atoms": "atoms",
    "k_vrh": "K (GPa)",
    "g_vrh": "G (GPa)",
    **{f"c{pair}": f"C{pair} (GPa)" for pair in (11, 12, 44)},
    "magnetic_state": "magnetic state",
    "n_scf": "SCF runs",
    "arm": "method",
    "mae": "MAE, PBE (GPa)",
    "mae_r2scan": "MAE, r2SCAN (GPa)",
    "drive": "dG (meV/atom)",
    "conservative": "dG + sigma",
    "relaxed_drive": "relaxed dG",
    "survives": "passes",
    "single_phase_from": "single-phase from (K)",
    "temperature": "dG at (K)",
    "superseded_by": "superseded by",
}
"""For the terminal. CSV has the keys."""


def _show_check(name: str, faults: list[str]) -> None:
    click.echo(f"{'FAIL' if faults else 'ok  '}  {name}")
    for fault in faults[:_FAULTS_SHOWN]:
        click.echo(f"        {fault}")
    if len(faults) > _FAULTS_SHOWN:
        click.echo(f"        and {len(faults) - _FAULTS_SHOWN} more")


@command()
@click.argument("identifier", metavar="ID")
@out_option
def report(identifier: str, out: Path) -> None:
    """Write a stored workflow's report and result files again. ID is its result file, PK or UUID."""
    from aiida_lupine.queries.workflows import workflow_record

    write_files(workflow_record(identifier), out)


@command()
@click.argument("identifier", metavar="ID")
@click.option("--file", type=FILE, help="Also compare this result file with the graph.")
@click.option("--draw", metavar="ARM/ELEMENT|UUID", help="Draw the provenance of one number, such as raw-1x1x1/Cu.")
@click.option("--to", type=click.Path(dir_okay=False, path_type=Path), default="provenance.svg", show_default=True)
def audit(identifier: str, file: Path | None, draw: str | None, to: Path) -> None:
    """Check a workflow's numbers against its provenance.

    ID is its PK or UUID, or its result file. The exit status is 0 only if every check holds.
    """
    from aiida_lupine.queries.workflows import audit_workflow, draw_provenance, node_of_number
    from aiida_lupine.readers.text import parse_json, read_text

    file = file or (Path(identifier) if Path(identifier).is_file() else None)
    content = parse_json(read_text(file), file) if file else None
    if file and not isinstance(content, dict):
        raise InputError(f"{file} is not a result file")
    if draw:
        draw_provenance(node_of_number(identifier, draw), to)
        click.echo(f"Wrote {to}.", err=True)
    checks, notes = audit_workflow(identifier, content)
    for name, faults in checks.items():
        _show_check(name, faults)
    for note in notes:
        click.echo(f"note  {note}")
    if any(checks.values()):
        raise SystemExit(1)


@command()
@click.option("--element", help="Only crystals that contain this element.")
@click.option("--model", help="Only this model, by name or SHA-256.")
@click.option("--arm", help="List each benchmark's errors for this method, such as raw-1x1x1.")
@click.option("--alloys", is_flag=True, help="List the candidates of stored screens (meV/atom).")
@click.option("--dft", is_flag=True, help="List the elastic constants that DFT has given (GPa).")
@click.option("--superseded", is_flag=True, help="List what rests on a fit or a DFT value that was replaced since.")
@click.option("--csv", is_flag=True, help="Print CSV.")
def results(
    element: str | None, model: str | None, arm: str | None, alloys: bool, dft: bool, superseded: bool, csv: bool
) -> None:
    """List stored results across runs. They are elastic constants (GPa) or, if none match, alloy candidates."""
    from aiida_lupine.cli.terminal import show_table
    from aiida_lupine.queries.results import alloy_results, arm_results, dft_results, elastic_results
    from aiida_lupine.queries.results import superseded as resting_on_old_fits
    from aiida_lupine.reports.tables import to_csv

    if sum(map(bool, (arm, alloys, dft, superseded))) > 1:
        raise InputError("--arm, --alloys, --dft and --superseded each choose a list; give one of them")
    if superseded and (element or model):
        raise InputError("--superseded takes neither --element nor --model")
    if dft and model:
        raise InputError("DFT's results do not depend on a model, so --dft takes no --model")
    if superseded:
        rows = resting_on_old_fits()
    elif dft:
        rows = dft_results(element)
    elif arm:
        rows = arm_results(arm, element, model)
    else:
        rows = [] if alloys else elastic_results(element=element, model=model)
        rows = rows or alloy_results(element, model)
    if not rows:
        click.echo("No stored result matches.", err=True)
    elif csv:
        click.echo(to_csv(rows), nl=False)
    else:
        show_table([{_HEADINGS.get(key, key): value for key, value in row.items()} for row in rows], fit=False)


@command()
@click.argument("identifier", metavar="ID")
def status(identifier: str) -> None:
    """Show a workflow's progress, and why any job is paused."""
    from aiida_lupine.queries.graph import load
    from aiida_lupine.queries.progress import describe_state

    click.echo("\n".join(describe_state(load(identifier))))


@click.command(cls=Command)
@click.argument("file", type=FILE)
def verify(file: Path) -> None:
    """Check a result file's schema and internal consistency. This needs no profile."""
    from aiida_lupine.readers.text import parse_json, read_text
    from aiida_lupine.reports.verify import verify as find_faults

    try:
        faults = find_faults(parse_json(read_text(file), file))
    except InputError as error:
        raise click.ClickException(str(error)) from None
    _show_check(f"{file} follows its schema, and its numbers agree", faults)
    if faults:
        raise SystemExit(1)


COMMANDS = (status, report, audit, verify, results)
