"""The commands of the alloy screen."""

import re
from pathlib import Path
from typing import Any

import click

from aiida_lupine.cli import common
from aiida_lupine.cli.dft import budget_option, dft_options
from aiida_lupine.cli.parsing import once_each
from aiida_lupine.cli.phases import dft_values_option
from aiida_lupine.errors import InputError

_second_model_option = click.option("--second-model", metavar="MODEL", help="Also relax with it, for a second opinion.")


def _bounds(typed: tuple[str, ...]) -> dict[str, list[float]]:
    from aiida_lupine.readers import text

    bounds = []
    for each in typed:
        match = re.fullmatch(r"\s*(\w+)\s*=(.*):(.*)", each)
        if match is None:
            raise InputError(f"cannot read the bound {each!r}; write it like Mo=0.1:0.4")
        limits = [text.number(match[n].strip() or n - 2, f"a bound in {each}") for n in (2, 3)]
        bounds.append((text.element(match[1]), limits))
    return once_each("--bound", bounds)


def _cutoffs(typed: str | None) -> list[float]:
    from aiida_lupine.readers import text

    return [] if typed is None else [text.number(each, "a cutoff") for each in typed.split(",")]


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, {}, [])}


@common.command(computes=True)
@common.out_option
@click.option("--elements", metavar="Mo,Nb,...", help="2 to 12 metals.  [default: Hf,Mo,Nb,Ta,Ti,V,W,Zr]")
@common.screen_model_option
@click.option("--temperature", type=float, metavar="K", help="Where it must be single-phase.  [default: any]")
@click.option("--protocol", default="default", help="`default`; `quick`, to try it; or `note`, the original screen.")
@click.option("--seed", type=common.SEED, default=0, help="Of the random choices.  [default: 0]")
@click.option("--lattice", type=click.Choice(["bcc", "fcc"], case_sensitive=False), help="[default: the more stable]")
@click.option("--bound", multiple=True, metavar="Mo=0.1:0.4", help="Limits on an element's fraction in the candidates.")
@click.option("--where", multiple=True, metavar='"density<9"', help="A limit on any numeric column of candidates.csv.")
@click.option("--maximise", "--maximize", "maximise", multiple=True, metavar="KEY", help="Such as youngs_modulus.")
@click.option("--minimise", "--minimize", "minimise", multiple=True, metavar="KEY", help="Such as density.")
@click.option("--min-elements", type=common.POSITIVE, help="The fewest in a candidate.  [default: 2]")
@click.option("--max-elements", type=common.POSITIVE, help="The most in a candidate.")
@click.option(
    "--competitor", "competitors", multiple=True, type=common.FILE, help="Structures of further competing phases."
)
@dft_values_option
@click.option("--no-dft-reference", is_flag=True, help="Rank by the model's free energy alone, with no verdicts.")
@click.option(
    "--labels", type=common.FILE, help="Fit to the energies (eV) in this extxyz file, in place of the model's."
)
@click.option("--relaxed-labels", is_flag=True, help="Those cells are relaxed, not on one shared lattice.")
@_second_model_option
@click.option("--cutoffs", metavar="PAIR[,TRIPLET]", help="Of the cluster expansion, in angstroms.")
@common.execution_options
def screen(out: Path, submit: bool, execution: dict[str, Any], **arguments: Any) -> None:
    """Search a system for single-phase alloys, and rank them."""
    from aiida_lupine.cli.display import show_screen
    from aiida_lupine.workchains.screen import ScreenWorkChain

    cutoffs = _cutoffs(arguments.pop("cutoffs"))
    sizes = {name: arguments.pop(name) for name in ("min_elements", "max_elements")}
    overrides = {
        "stability": {"dft_reference": False} if arguments.pop("no_dft_reference") else {},
        "system": _given(lattice=arguments.pop("lattice"), cutoffs=cutoffs),
        "generator": _given(bounds=_bounds(arguments.pop("bound")), **sizes),
    }
    builder = ScreenWorkChain.get_builder_from_protocol(overrides=overrides, **arguments, **execution)
    result = common.run_workflow(builder, submit, out)
    show_screen(result)
    common.exit_on_failures(result)


@common.command()
@click.argument("identifier", metavar="ID")
@click.argument("compositions", metavar="COMPOSITION...", nargs=-1, required=True)
@click.option("--temperature", type=float, metavar="K", help="By default the screen's.")
@click.option("--verify", is_flag=True, help="Relax several random cells of each with the model.")
@click.option("--ordered-hull", is_flag=True, help="Also compare it with ordered phases on the lattice.")
@click.option("--ordering", is_flag=True, help="Also find its ordering temperature; about a second each.")
@click.option("--elastic", is_flag=True, help="Also compute its elastic tensor.")
@_second_model_option
@click.option("--terms", is_flag=True, help="Show each term of the free energy and of its uncertainty.")
@dft_options
@budget_option
@common.json_option
@common.optional_out_option
@common.execution_options
def score(
    identifier: str,
    compositions: tuple[str, ...],
    temperature: float | None,
    verify: bool,
    second_model: str | None,
    terms: bool,
    dft: Any,
    as_json: bool,
    out: Path | None,
    submit: bool,
    execution: dict[str, Any],
    **flags: bool,
) -> None:
    """Judge further alloys with a stored screen.

    ID is the screen's result file, PK or UUID.
    Type alloys as MoNbTaW, Mo0.62Ta0.38, "Mo62 Ta38", "(MoNb)80W20" or "Ta-10W wt%".
    """
    from aiida_lupine.cli import display
    from aiida_lupine.queries.graph import load, load_workflow
    from aiida_lupine.queries.ladder import with_findings
    from aiida_lupine.queries.screen import SCREEN_KINDS
    from aiida_lupine.workchains import scoring

    rungs = [rung for rung, is_wanted in flags.items() if is_wanted]
    verify = verify or bool(rungs or second_model)
    if (submit or out) and not (verify or dft):
        raise InputError(
            "--submit and --out go with --dft or a calculation, such as --verify; scores alone are printed at once"
        )
    if submit and verify and dft:
        raise InputError(
            "--submit takes --dft or the model's calculations, not both; once the DFT is stored, both are quick"
        )
    stored = load_workflow(identifier, SCREEN_KINDS)
    phases = None
    if dft:
        builder = scoring.dft_builder(stored, compositions, temperature, dft, **execution)
        phases = common.run_workflow(builder, submit, None if verify else out)
    anchored = phases and load(phases.provenance.nodes["thermodynamics"])
    scores = scoring.score(stored, compositions, temperature, anchored)
    result = None
    if verify:
        builder = scoring.ladder_builder(stored, scores, rungs, second_model, **execution)
        result = common.run_workflow(builder, submit, out)
    candidates = result.candidates if result else with_findings(scores, {})
    if as_json:
        display.show_json(candidates)
    else:
        fitted = "; the screened energies rest on your labels" if "labels_file" in stored.inputs else ""
        click.echo(f"Model: {stored.inputs.model.spec.name}{fitted}.\n")
        display.show_candidates(candidates, terms)
    if phases:
        display.show_dft_energies(phases, as_json)
    for each in filter(None, (phases, result)):
        common.exit_on_failures(each)


@common.command()
@click.argument("identifier", metavar="ID")
@common.out_option
@click.option("--rounds", type=common.POSITIVE, help="The most rounds of training.  [default: 3]")
@click.option("--batch", type=common.POSITIVE, help="New training compositions in each round.  [default: 60]")
@click.option(
    "--target-sigma",
    type=click.FloatRange(0, 10**4, min_open=True),
    metavar="MEV",
    help="Stop once the uncertainty (meV/atom) is below this in 95% of the search region.",
)
@click.option("--seed", type=common.SEED, help="Of the random choices.")
@common.execution_options
def refine(identifier: str, out: Path, submit: bool, execution: dict[str, Any], **settings: Any) -> None:
    """Train a stored screen further, where it is least sure.

    ID is its result file, PK or UUID. This gives a new screen, and leaves the old one as it is.
    """
    from aiida_lupine.cli.display import show_screen
    from aiida_lupine.workchains.refine import RefineWorkChain

    builder = RefineWorkChain.get_builder_from_protocol(
        screen=identifier, overrides={"learning": _given(**settings)}, **execution
    )
    result = common.run_workflow(builder, submit, out)
    show_screen(result)
    common.exit_on_failures(result)


COMMANDS = (screen, score, refine)
