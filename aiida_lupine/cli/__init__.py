"""The `aiida-lupine` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import click

from aiida_lupine import __version__
from aiida_lupine.cli import alloys, benchmark, comparison, crystals, phases, setup, stored
from aiida_lupine.cli.parsing import Group
from aiida_lupine.collector import collect_rarely


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
@click.option("-p", "--profile", help="The AiiDA profile; by default the default one.")
def main(profile: str | None) -> None:
    """How far to trust a machine-learned interatomic potential, with every number traceable."""
    collect_rarely()


for _module in (setup, benchmark, crystals, comparison, phases, alloys, stored):
    for _command in _module.COMMANDS:
        main.add_command(_command)
