"""What every result file says of its origin."""

from aiida_lupine.records.base import Record


class Provenance(Record):
    workflow_uuid: str
    """The run, for commands that take an ID."""
    run_at: str
    """When it started (UTC)."""
    generated_by: str
    """The package and its version."""
    nodes: dict[str, str] | None = None
    """The UUIDs of the workflow's outputs."""


class ResultFile(Record):
    dump_mode = "json"

    provenance: Provenance
    """Which run made this file."""
