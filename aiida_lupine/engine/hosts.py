"""Where a job runs."""

import os

from aiida import orm


def has_no_queue(computer: orm.Computer) -> bool:
    """There a job's ID is that of its process."""
    return computer.scheduler_type == "core.direct"


def is_this_machine(computer: orm.Computer) -> bool:
    return computer.transport_type == "core.local" and has_no_queue(computer)


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
