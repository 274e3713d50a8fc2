"""Scheduler resources in plain words, as `metadata.options`."""

import re
from typing import Any

from aiida_lupine.errors import InputError


def _name(value: str, what: str) -> str:
    """Schedulers' directives cannot be quoted, so a name must be harmless as it stands."""
    if not re.fullmatch(r"\w[\w.@+,:/-]*", value):
        raise InputError(f"{what} {value!r} may hold only letters, digits and . _ - + , : / @")
    return value


def job_options(
    cores: int | None = None,
    walltime: int | None = None,
    memory: int | None = None,
    queue: str | None = None,
    account: str | None = None,
) -> dict[str, Any]:
    """The `options` of a builder. `walltime` is in seconds and `memory` in MB, both per job."""
    options = {
        "resources": cores and {"num_machines": 1, "num_mpiprocs_per_machine": 1, "num_cores_per_mpiproc": cores},
        "max_wallclock_seconds": walltime,
        "max_memory_kb": memory and memory * 1024,
        "queue_name": queue and _name(queue, "queue"),
        "account": account and _name(account, "account"),
    }
    return {key: value for key, value in options.items() if value}
