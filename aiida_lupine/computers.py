"""Register the worker on a computer that the user has configured, and test it with a job."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from aiida import orm
from aiida.common import NotExistent
from aiida_shell import ShellCode, ShellJob
from packaging.requirements import Requirement

from aiida_lupine import __version__, launch
from aiida_lupine.calculations import computer_check
from aiida_lupine.calculations.options import module_loads
from aiida_lupine.calculations.resources import options_for
from aiida_lupine.calculations.reuse import remember_versions
from aiida_lupine.errors import InputError
from aiida_lupine.profile import CODE_LABEL, check_configured, setup_lock


def load_computer(label: str) -> orm.Computer:
    try:
        computer = orm.load_computer(label=label)
    except NotExistent:
        known = ", ".join(each.label for each in orm.Computer.collection.all()) or "none"
        raise InputError(f"there is no computer {label} (known: {known}); add it with `verdi computer setup`") from None
    check_configured(computer)
    return computer


def check_label(label: str) -> None:
    if "@" in label or not label.strip():
        raise InputError(f"a code's label must not be empty or hold @, as {label!r} does")


def register_code(wanted: orm.AbstractCode) -> orm.AbstractCode:
    """The Code with this label and these settings. One that had the label and other settings is renamed, not lost."""
    filters = {"label": wanted.label, "dbcomputer_id": wanted.computer.pk}
    with setup_lock():
        for code in orm.QueryBuilder().append(orm.Code, filters=filters).all(flat=True):
            if code.base.attributes.all == wanted.base.attributes.all:
                return code
            code.label = f"{wanted.label}-{code.pk}"
        return wanted.store()


def check_connection(computer: orm.Computer) -> None:
    try:
        with launch.without_broker(), computer.get_transport():
            pass
    except Exception as error:  # Each transport has its own errors, and the engine would retry for minutes.
        raise InputError(f"cannot connect to {computer.label}: {error}; try `verdi computer test`") from None


def register_worker(
    computer: orm.Computer,
    python: str,
    label: str = CODE_LABEL,
    modules: Sequence[str] = (),
    container: str | None = None,
    gpus: bool = False,
) -> orm.AbstractCode:
    """The worker's Code for this Python, which may be inside an Apptainer image."""
    check_label(label)
    shared = {"computer": computer, "filepath_executable": python, "label": label, "with_mpi": False}
    shared["prepend_text"] = module_loads(modules)
    wanted = ShellCode(**shared) if container is None else _in_container(container, computer, gpus, shared)
    return register_code(wanted)


def _in_container(image: str, computer: orm.Computer, gpus: bool, shared: Mapping[str, Any]) -> orm.ContainerizedCode:
    # The weights are in a folder beside the job's, so the whole work directory is bound.
    workdir = computer.get_workdir()
    bound = workdir if "{" not in workdir else workdir.split("{")[0].rpartition("/")[0]
    if re.search(r"\s", image + bound) or not image.startswith("/"):
        raise InputError("the image needs an absolute path, and neither it nor the work directory may hold a space")
    command = f"apptainer exec {'--nv ' if gpus else ''}--bind {bound} {{image_name}}"
    return orm.ContainerizedCode(
        engine_command=command, image_name=image, default_calc_job_plugin="core.shell", **shared
    )


def check_worker(
    code: orm.AbstractCode, options: Mapping[str, Any], gpus: bool = False, watch: Callable[..., None] | None = None
) -> str:
    """Send a job that looks at the Python. Return what it found, or raise an error that says what to mend."""
    check_connection(code.computer)
    builder = ShellJob.get_builder()
    builder.update(
        code=code, arguments=orm.List(["{script}"]), nodes={"script": orm.SinglefileData(Path(computer_check.__file__))}
    )
    builder.metadata = {"options": options_for(options, code.computer.scheduler_type), "disable_cache": True}
    job = launch.run(builder, watch)
    output, errors = (
        job.outputs[name].get_content("rb").decode(errors="replace").strip() if name in job.outputs else ""
        for name in ("stdout", "stderr")
    )
    try:
        found = json.loads(output.splitlines()[-1])
    except (IndexError, ValueError):
        said = errors.splitlines()[-1] if errors else job.exit_message or job.process_status
        raise InputError(
            f"{code.filepath_executable} did not run on {code.computer.label}: {said}. Check --python and --module; "
            f"`verdi calcjob gotocomputer {job.pk}` opens the job's folder."
        ) from None
    if faults := _faults(found, gpus):
        raise InputError("\n- ".join([f"{code.full_label} is registered, but cannot run jobs yet:", *faults]))
    remember_versions(code, found["versions"])
    python, versions = ".".join(map(str, found["python"])), found["versions"]
    return f"Python {python}, aiida-lupine {found['release']}, torch {versions['torch']}, matgl {versions['matgl']}"


def _faults(found: dict[str, Any], gpus: bool) -> list[str]:
    if found["python"] < [3, 11]:
        return [f"its Python is {'.'.join(map(str, found['python']))}, and 3.11 or later is needed"]
    faults = [f"{name.split('.')[0]} cannot be imported: {error}" for name, error in found["missing"].items()]
    if found["release"] not in (None, __version__):
        faults.append(f"it has aiida-lupine {found['release']}, and this machine has {__version__}: install the same")
    for requirement in map(Requirement, requires("aiida-lupine") or ()):
        version = found["versions"].get(requirement.name)
        if (
            requirement.name in computer_check.MODULES
            and version
            and not requirement.specifier.contains(version, prereleases=True)
        ):
            faults.append(f"it has {requirement.name} {version}, and needs {requirement.specifier}")
    if gpus and not found["cuda"]:
        faults.append("torch sees no GPU there: install a CUDA build, and check the queue")
    return faults
