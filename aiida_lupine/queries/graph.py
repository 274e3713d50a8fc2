"""Finding a node or a workflow by what the user typed."""

import os
from collections.abc import Collection, Mapping
from datetime import UTC
from pathlib import Path

from aiida import orm
from aiida.common import MultipleObjectsError, NotExistent

from aiida_lupine.errors import InputError
from aiida_lupine.readers.text import parse_json, read_text
from aiida_lupine.records.models import ModelIdentity
from aiida_lupine.records.provenance import Provenance

_WORKFLOW_TYPE = "aiida.workflows:lupine."


def _workflow_behind(file: Path) -> str:
    try:
        return str(parse_json(read_text(file), file)["provenance"]["workflow_uuid"])
    except (KeyError, TypeError):
        raise InputError(f"{file} has no provenance.workflow_uuid") from None


def load(identifier: str | int | Path | orm.Node) -> orm.Node:
    """The node with this PK, or whose UUID starts like this; or the workflow that wrote this result file."""
    if isinstance(identifier, orm.Node):
        return identifier
    name = str(identifier).strip()
    is_file = os.path.isfile(name) and not name.isdecimal()  # noqa: PTH113 (a long name must not raise)
    if is_file or Path(name).suffix.lower() == ".json":
        name = _workflow_behind(Path(name))
    try:
        return orm.load_node(pk=int(name)) if name.isdecimal() and len(name) < 16 else orm.load_node(uuid=name)
    except (NotExistent, MultipleObjectsError, ValueError):
        raise InputError(f"this profile has no single node with PK or UUID {name}") from None


def workflow_kind(node: orm.Node) -> str | None:
    """`benchmark` for a run of `lupine.benchmark`, and so on."""
    process_type = node.process_type or ""
    return process_type.removeprefix(_WORKFLOW_TYPE) if process_type.startswith(_WORKFLOW_TYPE) else None


def load_workflow(identifier: str | int | Path | orm.Node, kinds: Collection[str]) -> orm.WorkChainNode:
    """A workflow that has ended with results, even if some of its cases failed.

    Args:
        identifier: Its node, PK or UUID, or its JSON result file.
        kinds: Those that it may be, such as `screen` for a run of `lupine.screen`.
    """
    node = load(identifier)
    if workflow_kind(node) not in kinds:
        raise InputError(f"node {node.pk} is not a run of {' or '.join(f'lupine.{kind}' for kind in kinds)}")
    if not node.is_terminated:
        raise InputError(f"workflow {node.pk} has not ended; `aiida-lupine status {node.pk}` shows where it is")
    if node.exit_status not in (0, 401):
        cause = node.exit_message or f"it was {node.process_state.value}; see `verdi process report {node.pk}`"
        raise InputError(f"workflow {node.pk} has no results: {cause}")
    return node


def workflows(kind: str) -> list[orm.WorkChainNode]:
    """The runs of `lupine.<kind>` that have results, oldest first.

    Args:
        kind: Such as `elastic` or `screen`.
    """
    filters = {"process_type": f"aiida.workflows:lupine.{kind}", "attributes.exit_status": {"in": [0, 401]}}
    return (
        orm.QueryBuilder()
        .append(orm.WorkChainNode, filters=filters, tag="run")
        .order_by({"run": "ctime"})
        .all(flat=True)
    )


def model_of(node: orm.Data) -> ModelIdentity:
    return ModelIdentity.of(node.spec)


def provenance_of(workflow: orm.WorkChainNode, nodes: Mapping[str, orm.Node] | None = None) -> Provenance:
    provenance = Provenance(
        workflow_uuid=workflow.uuid,
        run_at=workflow.ctime.astimezone(UTC).isoformat(),
        generated_by=f"aiida-lupine {workflow.base.attributes.get('version')['plugin']}",
    )
    return Provenance.of(provenance, nodes={name: node.uuid for name, node in nodes.items()}) if nodes else provenance
