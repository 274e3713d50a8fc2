"""One machine with some cores, in the words of each scheduler."""

from collections.abc import Mapping
from typing import Any

from aiida.common import ConfigurationError
from aiida.plugins import SchedulerFactory
from aiida.schedulers.datastructures import ParEnvJobResource
from aiida.schedulers.plugins.lsf import LsfJobResource

DEFAULT_RESOURCES = {"num_machines": 1, "num_mpiprocs_per_machine": 1}
"""SLURM, PBS Pro, Torque and the direct scheduler take these as they are."""
_SHARED_OPTIONS = ("max_wallclock_seconds", "max_memory_kb", "queue_name", "account", "qos")


def portable_resources(cores: int | None, parallel_env: str | None) -> dict[str, Any]:
    """Resources that `options_for` can put in any scheduler's words."""
    wishes = {"num_cores_per_mpiproc": cores, "parallel_env": parallel_env}
    return DEFAULT_RESOURCES | {key: value for key, value in wishes.items() if value}


def cores_of(options: Mapping[str, Any]) -> int:
    """The cores that the scheduler is asked to give the worker."""
    resources = options.get("resources", {})
    counts_slots = not resources.keys() & DEFAULT_RESOURCES.keys()  # As SGE and LSF do.
    slots = resources.get("tot_num_mpiprocs") if counts_slots else None
    return int(resources.get("num_cores_per_mpiproc") or resources.get("num_cores_per_machine") or slots or 1)


def options_for(options: Mapping[str, Any], scheduler: str) -> dict[str, Any]:
    """`options` for the scheduler with this entry point. Resources that the user wrote in its words stay the same."""
    resources = options.get("resources", DEFAULT_RESOURCES)
    cores, parallel_env = resources.get("num_cores_per_mpiproc"), resources.get("parallel_env")
    if resources != portable_resources(cores, parallel_env):
        return dict(options)
    kind, slots = SchedulerFactory(scheduler).job_resource_class, {"tot_num_mpiprocs": cores or 1}
    if issubclass(kind, ParEnvJobResource):
        return {**options, "resources": slots | {"parallel_env": parallel_env}}
    if issubclass(kind, LsfJobResource):
        # LSF would be free to spread the slots over several hosts.
        commands = [options.get("custom_scheduler_commands"), '#BSUB -R "span[hosts=1]"']
        return {**options, "resources": slots, "custom_scheduler_commands": "\n".join(filter(None, commands))}
    return {**options, "resources": portable_resources(cores, None)}


def resources_fault(options: Mapping[str, Any], scheduler: str) -> str | None:
    """Why the scheduler with this entry point would refuse them."""
    plugin, resources = SchedulerFactory(scheduler), dict(options_for(options, scheduler)["resources"])
    if issubclass(plugin.job_resource_class, ParEnvJobResource) and not resources.get("parallel_env"):
        return (
            f"{scheduler} needs a parallel environment: name one that stays on one machine, as in --parallel-env smp "
            "(`qconf -spl` lists them)"
        )
    try:
        plugin.preprocess_resources(resources, default_mpiprocs_per_machine=1)
        plugin.validate_resources(**resources)
    except (ValueError, TypeError, ConfigurationError) as error:
        return f"{scheduler} does not accept the resources {resources}: {error}"
    return None


def mpi_options(options: Mapping[str, Any], scheduler: str, cores: int, machines: int) -> dict[str, Any]:
    """The worker's `options` for an MPI program with a rank on each of the `cores` of each machine."""
    kind, ranks = SchedulerFactory(scheduler).job_resource_class, cores * machines
    resources: dict[str, Any] = {"num_machines": machines, "num_mpiprocs_per_machine": cores}
    if issubclass(kind, ParEnvJobResource):
        resources = {"tot_num_mpiprocs": ranks, "parallel_env": options.get("resources", {}).get("parallel_env")}
    elif issubclass(kind, LsfJobResource):
        resources = {"tot_num_mpiprocs": ranks}
    shared = {name: options[name] for name in _SHARED_OPTIONS if name in options}
    return shared | {"resources": resources, "withmpi": ranks > 1}


def ranks_of(options: Mapping[str, Any]) -> int:
    """Of an MPI program with these options."""
    resources = options.get("resources", {})
    per_machine = resources.get("num_mpiprocs_per_machine", 1)
    return int(resources.get("tot_num_mpiprocs") or resources.get("num_machines", 1) * per_machine)
