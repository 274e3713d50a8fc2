"""Where a job runs."""

from aiida import orm


def has_no_queue(computer: orm.Computer) -> bool:
    """There a job's ID is that of its process."""
    return computer.scheduler_type == "core.direct"


def is_this_machine(computer: orm.Computer) -> bool:
    return computer.transport_type == "core.local" and has_no_queue(computer)
