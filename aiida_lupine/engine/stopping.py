"""Ask a workflow to stop, in a way that keeps what its jobs have finished."""

from aiida import orm

STOP_EXTRA = "lupine_stop"
"""Set on a workflow, this makes it start no further job."""


def stop_requested(node: orm.ProcessNode | None) -> bool:
    return node is not None and (node.base.extras.get(STOP_EXTRA, False) or stop_requested(node.caller))
