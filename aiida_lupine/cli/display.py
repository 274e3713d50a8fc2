"""Tables on stdout and progress on stderr."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic, thread_time
from typing import Any

import click
from rich import progress as bars
from rich.console import Console
from tabulate import tabulate

from aiida_lupine.correction.arms import ARMS, ENSEMBLE, RAW
from aiida_lupine.queries.progress import progress
from aiida_lupine.records.base import Record
from aiida_lupine.records.benchmark import BenchmarkFile
from aiida_lupine.records.calibration import CalibrationFile
from aiida_lupine.records.crystals import ComputedCrystal, ElasticFile, UncomputedCrystal
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.screen import Candidate, ScreenFile
from aiida_lupine.records.stability import PhasesFile
from aiida_lupine.reports import dft
from aiida_lupine.reports.candidates import alloy_table, best_first, headline
from aiida_lupine.reports.sentences import calibration_sentence, verdict_sentence

_SECONDS_BETWEEN_LINES = 10
_SHARE_OF_A_CORE = 0.007
_LONGEST_REST_SECONDS = 3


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
                lines.append(f"{now.stage}: {now.done} of {now.total} cases")
                shown.add(now.stage)
                last_line = monotonic()
            for line in lines:
                if line not in shown:
                    shown.add(line)
                    console.print(line, markup=False, highlight=False, soft_wrap=True)

        yield _sparingly(watch)


def show_table(rows: Sequence[Mapping[str, Any]], digits: int = 2) -> None:
    cells = [[f"{v:z.{digits}f}" if isinstance(v, float) else v for v in row.values()] for row in rows]
    numeric = [any(isinstance(row[key], float | int) for row in rows) for key in rows[0]]
    alignment = ["right" if is_numeric else "left" for is_numeric in numeric]
    click.echo(tabulate(cells, list(rows[0]), disable_numparse=True, colalign=alignment))


def show_benchmark(result: BenchmarkFile) -> None:
    raw, ensemble, same = result.arms[RAW], result.arms[ENSEMBLE], result.equivalence
    click.echo(f"Single model: {raw.model}{' (imported)' if result.provenance.imported else ''}")
    click.echo(f"Ensemble: {', '.join(ensemble.models or ())}")
    click.echo(f"Mean MAE of C11, C12 and C44 over {raw.n_cases} elements, in GPa:\n")
    show_table(
        [
            {
                "arm": f"{ARMS[name].letter or '-'} {name}{' *' if arm.uses_held_out_reference else ''}",
                "vs PBE": arm.mae_cij_mean,
                "95% interval": "{:.2f} to {:.2f}".format(*arm.mae_cij_ci95),
                "vs r2SCAN": arm.mae_cij_mean_r2scan,
                "core-hours": f"{arm.core_hours:.3g}",
            }
            for name, arm in result.arms.items()
        ]
    )
    click.echo("\n* Uses the scored element's own reference, so it cannot be deployed.")
    click.echo(
        f"1x1x1 is {'equivalent' if same.equivalent else 'not shown to be equivalent'} to 3x3x3 "
        f"(MAE difference {same.mae_difference:z.2f} GPa), "
        f"at 1/{result.cost_ratios['ref_vs_raw']:.1f} of the cost."
    )


def show_json(records: Sequence[Record]) -> None:
    click.echo(json.dumps([record.to_dict() for record in records], indent=1, allow_nan=False))


def _higher_findings(row: Candidate) -> Iterator[str]:
    if row.verdict_changed_because:
        yield f"the verdict changed, since {row.verdict_changed_because}"
    if row.overtaking_temperature is not None:
        yield (
            f"{row.ordered_drive:+.0f} against ordered phases, which it overtakes at {row.overtaking_temperature:.0f} K"
        )
    if row.ordering_temperature:
        temperature = f"{row.ordering_temperature:.0f} +- {row.ordering_uncertainty:.0f} K"
        yield f"{row.ordering_kind} at {temperature} ({row.ordering_energies} energies)"
    if c := row.elastic_tensor:
        c11, c12, c44 = row.corrected_constants or (c[0][0], c[0][1], c[3][3])
        stability = "stable" if row.stable else "unstable"
        yield (
            f"C11, C12, C44 = {c11:.0f}, {c12:.0f}, {c44:.0f} GPa, mechanically {stability}, G/K = {row.pugh_ratio:.2f}"
        )
    yield from dict.fromkeys(filter(None, [row.ordering_reason, row.elastic_reason, *row.failures]))


def _show_drives(rows: Sequence[Candidate]) -> None:
    higher = [
        key
        for key in ("relaxed_drive", "mixing_enthalpy", "disagreement")
        if any(getattr(row, key) is not None for row in rows)
    ]
    show_table(
        [
            {key: getattr(row, key) for key in ("formula", "drive", "sigma", "conservative")}
            | {"leverage": f"{row.leverage:.3f}"}
            | (
                {"drive_dft": row.drive_dft, "sigma_dft": row.sigma_dft}
                if row.has_verdict
                else {"verdict": "survives" if row.survives else "uncertain" if row.uncertain else "rejected"}
            )
            | {key: getattr(row, key) for key in higher}
            for row in rows
        ],
        digits=1,
    )


def show_candidates(
    rows: Sequence[Candidate], terms: bool = False, drives: bool = True, objectives: Objectives | None = None
) -> None:
    if table := alloy_table(rows, objectives):
        show_table(table)
        click.echo()
    if drives:
        _show_drives(rows)
    for row in rows:
        if findings := list(_higher_findings(row)):
            click.echo(f"{row.formula}: {'; '.join(findings)}")
    if terms:
        click.echo("\ndrive = expansion - relaxation - entropy - hull\n")
        names = ("expansion", "relaxation", "entropy", "hull", "sigma_expansion", "sigma_relaxation")
        show_table(
            [
                {"formula": row.formula, **{name: getattr(row.terms, name) for name in names}}
                | {"hull phases": ", ".join(f"{x:.2f} {name}" for name, x in sorted(row.terms.hull_phases.items()))}
                for row in rows
            ],
            digits=1,
        )


def show_screen(result: ScreenFile) -> None:
    system, checks = result.system, result.checks
    if result.thermodynamics:
        click.echo(f"{'-'.join(system.elements)}, screened as {system.lattice}: {headline(result)}\n")
        show_candidates(best_first(result)[:12], drives=False, objectives=result.objectives)
        if overturned := [row for row in result.candidates if row.verdict_changed_because and not row.survives]:
            click.echo(f"The ladder overturned {len(overturned)}:")
            click.echo("\n".join(f"  {row.formula}: {row.verdict_changed_because}" for row in overturned))
    else:
        click.echo(
            f"{system.lattice} {' '.join(system.elements)} at {result.temperature:g} K by {result.source}: "
            f"{result.n_survivors} of {len(result.candidates)} candidates survive. The best, in meV/atom:\n"
        )
        show_candidates(result.candidates[:12])
    if own := result.label_checks:
        click.echo(
            f"\nOn {own.n_held_out} of your cells, held out: RMSE {own.rmse:.1f} meV/atom, "
            f"and at most {own.largest_error:.1f}."
        )
    if result.labels == "user":
        click.echo(
            f"On {checks.n_checks} cells relaxed by {result.model.name}, the screen and that model differ by "
            f"{checks.rmse:.1f} meV/atom (RMS). Relaxed drives are that model's too."
        )
    else:
        click.echo(
            f"\nOn {checks.n_checks} held-out relaxed cells: RMSE {checks.rmse:.1f} meV/atom, "
            f"{checks.within_one_sigma:.0%} within one sigma, {checks.within_two_sigma:.0%} within two."
        )
    if result.refinement:
        before, *_, after = result.refinement.rounds * 2
        click.echo(
            f"With {after.n_labels - before.n_labels} new labels, the sigma that 95% of the region is "
            f"below went from {before.sigma95:.1f} to {after.sigma95:.1f}."
        )
    for caveat in result.caveats:
        click.echo(f"- {caveat}")


def _with_interval(value: float, interval: Sequence[float]) -> str:
    return f"{value:.0f} ({interval[0]:.0f} to {interval[1]:.0f})"


def _crystal_row(entry: ComputedCrystal | UncomputedCrystal, is_calibrated: bool) -> dict[str, Any]:
    computed = entry if isinstance(entry, ComputedCrystal) else None
    row: dict[str, Any] = {"source": entry.name or entry.source, "formula": entry.formula}
    columns = {"K": "k_vrh", "G": "g_vrh", "E": "youngs_modulus", "Poisson": "poisson_ratio"}
    row |= {heading: getattr(computed, name, None) for heading, name in columns.items()}
    if is_calibrated:
        found, young = computed.calibrated if computed else None, None
        row["calibrated K (90%)"] = found and _with_interval(found.k_vrh, found.k_interval90)
        row["calibrated G (90%)"] = found and _with_interval(found.g_vrh, found.g_interval90)
        if found and found.youngs_modulus is not None and found.youngs_interval90:
            young = _with_interval(found.youngs_modulus, found.youngs_interval90)
        row["calibrated E (90%)"] = young
    flags = [*computed.flags, *["uncertain"] * bool(computed.uncertain)] if computed else ["failed"]
    return row | {"flags": " ".join(flags)}


def show_crystals(result: ElasticFile) -> None:
    click.echo(f"Model: {result.model.name}. Moduli in GPa:\n")
    show_table([_crystal_row(entry, result.calibration is not None) for entry in result.structures])
    click.echo(f"\n{calibration_sentence(result)}")
    if rows := dft.tensor_rows(result):
        click.echo("\nBy DFT, in GPa:\n")
        show_table(rows)
    if len(result.structures) == 1 and result.computed:
        crystal = result.computed[0]
        _show_tensor("The model's tensor", crystal.elastic_tensor_ieee)
        _show_tensor("DFT's tensor", getattr(crystal.dft, "elastic_tensor_ieee", None))


def _show_tensor(whose: str, tensor: list[list[float]] | None) -> None:
    if tensor:
        click.echo(f"\n{whose} in the standard (IEEE) frame, in GPa (xx yy zz yz xz xy); --json has the input's too:")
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
        click.echo("\nBy DFT, in meV/atom above the elements:\n")
        show_table(dft.energy_rows(result))
        click.echo("\n".join(["", *dft.changed_verdicts(result)]))


def show_calibration(result: CalibrationFile) -> None:
    validation = result.validation
    click.echo(
        f"{result.model.name}, cross-validated on {validation.n_scored} of {result.n_reference} crystals "
        f"({validation.n_unstable} unstable, {len(result.failed_crystals)} failed), in GPa:\n"
    )
    show_table(
        [
            {"modulus": name, "MAE raw": each.mae_raw, "MAE calibrated": each.mae_calibrated}
            | {"within the 90% interval": f"{each.coverage90:.1%}", "its median width": each.median_width90}
            for name, each in validation.accuracy
            if each
        ]
    )
    click.echo(f"\n{verdict_sentence(result)}")
    click.echo(f"Use it: aiida-lupine elastic FILE --calibration {result.provenance.workflow_uuid}")
