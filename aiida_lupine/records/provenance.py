"""What every result file says of its origin."""

from aiida_lupine.records.base import Record


class Provenance(Record):
    workflow_uuid: str
    run_at: str
    generated_by: str
    nodes: dict[str, str] | None = None
    """The UUIDs of the workflow's outputs."""


class ResultFile(Record):
    dump_mode = "json"

    provenance: Provenance
