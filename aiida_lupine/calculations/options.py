"""Scheduler resources in plain words, as `metadata.options`."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from aiida_lupine.calculations.job import WorkerJob
from aiida_lupine.calculations.resources import portable_resources, resources_fault


def module_loads(modules: Sequence[str]) -> str:
    return "\n".join(f"module load {shlex.quote(module)}" for module in modules)


def job_options(
    cores: int | None = None,
    walltime: int | None = None,
    memory: int | None = None,
    queue: str | None = None,
    account: str | None = None,
    gpus: int | None = None,
    modules: Sequence[str] = (),
    parallel_env: str | None = None,
) -> dict[str, Any]:
    """The `options` of a builder.

    Args:
        cores: Per job.
        walltime: Per job (s).
        memory: Per job (MB).
        queue: The scheduler's queue or partition.
        account: The account to charge.
        gpus: Per job, on SLURM.
        modules: For `module load`, before the job.
        parallel_env: The parallel environment, on SGE.
    """
    options = {
        "resources": (cores or parallel_env) and portable_resources(cores, parallel_env),
        "max_wallclock_seconds": walltime,
        "max_memory_kb": memory and memory * 1024,
        "queue_name": queue,
        "account": account,
        "custom_scheduler_commands": gpus and f"#SBATCH --gres=gpu:{int(gpus)}",
        "prepend_text": module_loads(modules),
    }
    return {key: value for key, value in options.items() if value}


def options_fault(options: Mapping[str, Any], scheduler: str | None = None) -> str | None:
    """What is wrong with a job's options, also where they did not come from `job_options`."""
    if unknown := set(options) - set(WorkerJob.spec().inputs["metadata"]["options"]):
        return f"unknown job options: {', '.join(sorted(unknown))}"
    resources = options.get("resources", {})
    if not isinstance(resources, Mapping):
        return f"resources must be a dictionary, not {resources!r}"
    names = {key: options[key] for key in ("queue_name", "account", "qos") if key in options}
    if resources.get("parallel_env") and "num_mpiprocs_per_machine" in resources:
        names["parallel_env"] = resources["parallel_env"]
    for key, name in names.items():
        # Schedulers' directives cannot be quoted, so a name must be harmless as it stands.
        if not re.fullmatch(r"\w[\w.@+,:/-]*", str(name)):
            return f"{key} {name!r} may hold only letters, digits and . _ - + , : / @"
    if "#SBATCH" in options.get("custom_scheduler_commands", "") and scheduler is not None and "slurm" not in scheduler:
        return f"GPUs are requested in SLURM's words, and the scheduler is {scheduler}; use --device cuda, or `options`"
    return None if scheduler is None else resources_fault(options, scheduler)
