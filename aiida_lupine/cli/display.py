"""Tables on stdout and progress on stderr."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic, thread_time
from typing import Any

import click
from rich import progress as bars
from rich.console import Console

from aiida_lupine.alloys.shortlist import distinct
from aiida_lupine.cli.terminal import say, show_table
from aiida_lupine.correction.arms import ARMS, ENSEMBLE, RAW
from aiida_lupine.queries.progress import progress
from aiida_lupine.records.base import Record
from aiida_lupine.records.benchmark import BenchmarkFile
from aiida_lupine.records.calibration import CalibrationFile
from aiida_lupine.records.crystals import ElasticFile
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.screen import Candidate, ScreenFile
from aiida_lupine.records.stability import PhasesFile
from aiida_lupine.reports import crystal_tables, dft
from aiida_lupine.reports.candidates import VERDICT_KEY, alloy_table, best_first, cubic_constants, headline, outcome
from aiida_lupine.reports.sentences import benchmark_sentences, calibration_sentence, verdict_sentence
from aiida_lupine.reports.verdicts import OTHERWISE, phases_headline, phases_table
from aiida_lupine.reports.words import alloy_name, counted, estimate, span, without_empty_columns

_SECONDS_BETWEEN_LINES = 10
_SHARE_OF_A_CORE = 0.007
_LONGEST_REST_SECONDS = 3
_ALLOYS_SHOWN = 12
_DRIVE_KEY = (
    "dG (`drive` in the files) is the solid solution's free energy above the competing phases: below zero, it is the "
    "more stable. Sigma is its standard uncertainty. Leverage grows with the distance from the training cells."
)
_QUANTITIES = {
    "k_vrh": "bulk modulus K (GPa)",
    "g_vrh": "shear modulus G (GPa)",
    "youngs_modulus": "Young's modulus (GPa)",
    "pugh_ratio": "Pugh ratio G/K",
    "poisson_ratio": "Poisson's ratio",
}


def _sparingly(watch: Callable[[Any], None]) -> Callable[[Any], None]:
    """Skip calls, so that watching leaves the cores to the jobs."""
    due = 0.0

    def when_due(workflow: Any) -> None:
        nonlocal due
        if monotonic() >= due:
            start = thread_time()
            watch(workflow)
            due = monotonic() + min((thread_time() - start) / _SHARE_OF_A_CORE, _LONGEST_REST_SECONDS)

    return when_due


@contextmanager
def progress_display() -> Iterator[Callable[[Any], None]]:
    """A bar in a terminal; elsewhere a line for each stage, and now and then during it."""
    console = Console(stderr=True)
    columns = (
        bars.SpinnerColumn(),
        "{task.description}",
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    shown: set[str] = set()
    last_line = 0.0
    with bars.Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("starting", total=None)

        def watch(workflow: Any) -> None:
            nonlocal last_line
            now = progress(workflow)
            bar.update(task, description=now.stage, completed=now.done, total=now.total, refresh=True)
            lines = list(now.paused)
            is_due = now.stage not in shown or monotonic() > last_line + _SECONDS_BETWEEN_LINES
            if now.total and is_due and not console.is_terminal:
                lines.append(f"{now.stage}: {now.done} of {counted(now.total, 'case')}")
                shown.add(now.stage)
                last_line = monotonic()
            for line in lines:
                if line not in shown:
                    shown.add(line)
                    console.print(line, markup=False, highlight=False, soft_wrap=True)

        yield _sparingly(watch)


def show_benchmark(result: BenchmarkFile) -> None:
    say(f"{benchmark_sentences(result)}\n")
    say(f"Single model: {result.arms[RAW].model}{' (imported)' if result.provenance.imported else ''}")
    say(f"Ensemble: {', '.join(result.arms[ENSEMBLE].models or ())}")
    say("Mean absolute error (MAE) of C11, C12 and C44:\n")
    show_table(
        [
            {
                "method": f"{ARMS[name].letter or '-'} {name}{' *' if arm.uses_held_out_reference else ''}",
                "against PBE (GPa)": arm.mae_cij_mean,
                "95% interval": span(arm.mae_cij_ci95, 2),
                "against r2SCAN (GPa)": arm.mae_cij_mean_r2scan,
                "cost (core-s)": 3600 * arm.core_hours,
                "prediction": ARMS[name].prediction,
            }
            for name, arm in result.arms.items()
        ]
    )
    say("\n* Adds the shift, the metal's own r2SCAN minus PBE constants, so it cannot correct a material with no DFT.")


def show_json(records: Sequence[Record]) -> None:
    click.echo(json.dumps([record.to_dict() for record in records], indent=1, allow_nan=False))


def _higher_findings(row: Candidate) -> Iterator[str]:
    if row.verdict_changed_because:
        yield f"the verdict changed, since {row.verdict_changed_because}"
    if row.overtaking_temperature is not None:
        yield (
            f"dG = {row.ordered_drive:+.0f} meV/atom against ordered phases, and more stable than those above "
            f"{row.overtaking_temperature:.0f} K"
        )
    if row.ordering_temperature:
        temperature = f"{row.ordering_temperature:.0f} +- {row.ordering_uncertainty:.0f} K"
        yield f"{row.ordering_kind} at {temperature} ({row.ordering_energies} energies)"
    if constants := cubic_constants(row):
        stability = "stable" if row.stable else "unstable"
        yield f"C11, C12, C44 = {constants} GPa, mechanically {stability}, G/K = {row.pugh_ratio:.2f}"
    yield from dict.fromkeys(filter(None, [row.ordering_reason, row.elastic_reason, *row.failures]))


def _show_drives(rows: Sequence[Candidate]) -> None:
    say("Energies in meV/atom:\n")
    table = [
        {
            "alloy": alloy_name(row),
            "dG": row.drive,
            "sigma": row.sigma,
            "dG + sigma": row.conservative,
            "leverage": estimate(row.leverage, digits=3),
            "verdict": None if row.has_verdict else outcome(row),
            "DFT-based dG": row.drive_dft,
            "its sigma": row.sigma_dft,
            "relaxed dG": row.relaxed_drive,
            "mixing enthalpy": row.mixing_enthalpy,
            "second model's difference": row.disagreement,
        }
        for row in rows
    ]
    show_table(without_empty_columns(table), digits=1)
    say(f"\n{_DRIVE_KEY}")


def _show_terms(rows: Sequence[Candidate]) -> None:
    say("\ndG = cluster expansion - relaxation - TS - convex hull, in meV/atom:\n")
    table = [
        {
            "alloy": alloy_name(row),
            "cluster expansion": row.terms.expansion,
            "relaxation": row.terms.relaxation,
            "TS": row.terms.entropy,
            "convex hull": row.terms.hull,
            "sigma of expansion": row.terms.sigma_expansion,
            "sigma of relaxation": row.terms.sigma_relaxation,
            "competing phases": ", ".join(f"{x:.0%} {name}" for name, x in sorted(row.terms.hull_phases.items())),
        }
        for row in rows
    ]
    show_table(table, digits=1)


def show_candidates(
    rows: Sequence[Candidate], terms: bool = False, drives: bool = True, objectives: Objectives | None = None
) -> None:
    if table := alloy_table(rows, objectives):
        show_table(table)
        say(f"\n{VERDICT_KEY}" + "\n" * drives)
    if drives:
        _show_drives(rows)
    for row in rows:
        if findings := list(_higher_findings(row)):
            say(f"- {alloy_name(row)}: {'; '.join(findings)}", indent="  ")
    if terms:
        _show_terms(rows)


def show_screen(result: ScreenFile) -> None:
    system, checks = result.system, result.checks
    say(f"{'-'.join(system.elements)}, screened as {system.lattice}: {headline(result)}\n")
    if result.thermodynamics:
        show_candidates(distinct(best_first(result))[:_ALLOYS_SHOWN], drives=False, objectives=result.objectives)
        if overturned := [row for row in result.candidates if row.verdict_changed_because and not row.survives]:
            say(f"Follow-up calculations overturned {counted(len(overturned), 'verdict')}:")
        for row in overturned:
            say(f"- {alloy_name(row)}: {row.verdict_changed_because}", indent="  ")
    else:
        show_candidates(result.candidates[:_ALLOYS_SHOWN])
    if own := result.label_checks:
        say(
            f"\nOn {own.n_held_out} of your cells, held out, the RMS error is {own.rmse:.1f} meV/atom, "
            f"and the largest {own.largest_error:.1f}."
        )
    if result.labels == "user":
        say(
            f"On {counted(checks.n_checks, 'cell')} relaxed by {result.model.name}, the screen and that model differ "
            f"by {checks.rmse:.1f} meV/atom (RMS). Relaxed values are that model's too."
        )
    else:
        say(
            f"\nOn {counted(checks.n_checks, 'relaxed cell')} that no fit has seen, the screen's RMS error against the "
            f"model is {checks.rmse:.1f} meV/atom: {checks.within_one_sigma:.0%} are within one standard uncertainty "
            f"(sigma), and {checks.within_two_sigma:.0%} within two."
        )
    if result.refinement:
        before, *_, after = result.refinement.rounds * 2
        say(
            f"With {counted(after.n_labels - before.n_labels, 'new training cell')}, the 95th percentile of sigma went "
            f"from {before.sigma95:.1f} to {after.sigma95:.1f} meV/atom."
        )
    for caveat in result.caveats:
        say(f"- {caveat}", indent="  ")


def show_phases(result: PhasesFile) -> None:
    say(f"{phases_headline(result)}\n")
    show_table(phases_table(result))
    say(f"\n{OTHERWISE}\nEnergies are from DFT, and from {result.model.name} where there is no DFT value.")


def show_crystals(result: ElasticFile) -> None:
    say(f"Model: {result.model.name}.\n{crystal_tables.headline(result)}\n")
    show_table(crystal_tables.moduli_table(result, in_full=False))
    brackets = " Brackets hold 90% intervals." if result.calibration else ""
    say(f"\nK, G and E are the bulk, shear and Young's moduli (Voigt-Reuss-Hill). Raw is the model's own.{brackets}")
    say(calibration_sentence(result))
    for flag, meaning in crystal_tables.flag_meanings(result).items():
        say(f"- {flag}: {meaning}.", indent="  ")
    if rows := dft.tensor_rows(result):
        say("\nBy DFT:\n")
        show_table(rows)
    if len(result.structures) == 1 and result.computed:
        crystal = result.computed[0]
        _show_tensor("The model's tensor", crystal.elastic_tensor_ieee)
        _show_tensor("DFT's tensor", getattr(crystal.dft, "elastic_tensor_ieee", None))


def _show_tensor(whose: str, tensor: list[list[float]] | None) -> None:
    if tensor:
        say(f"\n{whose} in the standard (IEEE) frame, in GPa (xx yy zz yz xz xy); --json has the input's too:")
        for line in tensor:
            click.echo("".join(f"{value:z9.1f}" for value in line))


def show_dft_energies(result: PhasesFile, as_json: bool) -> None:
    """With `as_json`, only what goes to stderr."""
    for row in result.dft or ():
        if row.reason:
            click.echo(f"DFT of {row.name} failed: {row.reason}", err=True)
    if result.dft == []:
        click.echo(dft.NOTHING_TO_COMPUTE, err=True)
    if result.dft and not as_json:
        say("\nBy DFT, relative to the elements, beside the model's estimates and their 90% intervals:\n")
        show_table(dft.energy_rows(result))
        say("\n".join(["", *dft.changed_verdicts(result)]))


def show_calibration(result: CalibrationFile) -> None:
    validation = result.validation
    say(f"{verdict_sentence(result)}\n")
    say(
        f"{result.model.name}, cross-validated on {validation.n_scored} of {result.n_reference} crystals "
        f"({validation.n_unstable} unstable, {len(result.failed_crystals)} failed). MAE is the mean absolute error:\n"
    )
    show_table(
        [
            {"quantity": _QUANTITIES[name], "MAE, raw": each.mae_raw, "MAE, calibrated": each.mae_calibrated}
            | {"within 90% interval": f"{each.coverage90:.1%}", "its median width": each.median_width90}
            for name, each in validation.accuracy
            if each
        ]
    )
    click.echo(f"\nUse it: aiida-lupine elastic FILE --calibration {result.provenance.workflow_uuid}")
