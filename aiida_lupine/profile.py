"""The embedded profile, and the worker's Code on this machine."""

import logging
import sys
from pathlib import Path

from aiida import orm
from aiida.common import MultipleObjectsError, NotExistent
from aiida.manage import configuration, get_manager
from aiida.manage.configuration.settings import AiiDAConfigDir
from aiida.plugins import BrokerFactory
from aiida_shell import ShellCode
from filelock import FileLock

from aiida_lupine.engine.hosts import is_this_machine
from aiida_lupine.engine.turns import take_turns
from aiida_lupine.errors import InputError

LOGGER = logging.getLogger("aiida_lupine")
EMBEDDED_PROFILE = "lupine"
CODE_LABEL = "lupine-worker"


def setup_lock() -> FileLock:
    """Hold it from looking for a profile, a computer or a Code to making one, so that two commands make only one."""
    return FileLock(AiiDAConfigDir.get() / "lupine-setup.lock")


def load_profile(name: str | None = None, create: bool = False) -> None:
    """Load an AiiDA profile.

    Args:
        name: By default the default one.
        create: If there is no profile at all, make one that needs no services.
    """
    take_turns()
    with setup_lock():
        if get_manager().get_profile() is None and not configuration.get_config(create=True).default_profile_name:
            configuration.reset_config()  # It may have been read before another command made the profile.
        _load_or_create(name, create)


def _load_or_create(name: str | None, create: bool) -> None:
    config = configuration.get_config(create=True)
    if config.profile_names or name is not None:
        if (name or config.default_profile_name) not in config.profile_names:
            problem = f"there is no AiiDA profile {name}" if name else "AiiDA has no default profile"
            raise InputError(f"{problem}; the profiles are: {', '.join(config.profile_names) or 'none'}")
        get_manager().load_profile(name)
        return
    if not create:
        raise InputError("there is no AiiDA profile, so nothing is stored yet; run a workflow first")
    configuration.create_profile(
        config,
        name=EMBEDDED_PROFILE,
        email="aiida@localhost",
        storage_backend="core.sqlite_dos",
        storage_config={},
        broker_backend="core.zeromq",
        broker_config=BrokerFactory("core.zeromq").get_default_config(),
    )
    config.set_option("runner.poll.interval", 1, scope=EMBEDDED_PROFILE)
    config.set_option("daemon.timeout", 30, scope=EMBEDDED_PROFILE)
    config.set_default_profile(EMBEDDED_PROFILE, overwrite=True)
    config.store()
    get_manager().load_profile(EMBEDDED_PROFILE)
    LOGGER.info(f"Made the AiiDA profile '{EMBEDDED_PROFILE}' (SQLite, built-in broker) in {config.dirpath}.")


def is_this_python(code: orm.AbstractCode) -> bool:
    is_plain = isinstance(code, ShellCode) and not code.prepend_text
    return is_plain and str(code.filepath_executable) == sys.executable and is_this_machine(code.computer)


def load_code(label: str | orm.AbstractCode) -> orm.AbstractCode:
    try:
        code = orm.load_code(label) if isinstance(label, str) else label
    except (NotExistent, MultipleObjectsError, ValueError):
        known = ", ".join(code.full_label for code in orm.QueryBuilder().append(orm.Code).all(flat=True))
        raise InputError(f"there is no single code {label}; the codes are: {known or 'none'}") from None
    check_configured(code.computer)
    return code


def check_configured(computer: orm.Computer) -> None:
    if not computer.is_configured:
        raise InputError(f"computer {computer.label} is not configured; see `verdi computer configure --help`")


def local_code() -> orm.AbstractCode:
    """The Code for the running Python on this machine, registered on first use."""
    with setup_lock():
        return _code_on(_local_computer())


def _code_on(computer: orm.Computer) -> orm.AbstractCode:
    codes = orm.QueryBuilder().append(orm.Code, filters={"dbcomputer_id": computer.pk}).all(flat=True)
    for code in codes:
        if is_this_python(code):
            return code
    label = _free_label(CODE_LABEL, [code.label for code in codes])
    code = ShellCode(computer=computer, filepath_executable=sys.executable, label=label, with_mpi=False).store()
    LOGGER.info(f"Registered the worker as {code.full_label}.")
    return code


def _local_computer() -> orm.Computer:
    """A computer of our own making, so that no user's computer needs its polling changed."""
    computers = orm.Computer.collection.all()
    for computer in computers:
        # One that came with an archive is not configured.
        if computer.get_property("aiida_lupine", False) and computer.is_configured:
            return computer
    profile = get_manager().get_profile()
    computer = orm.Computer(
        label=_free_label("localhost", [computer.label for computer in computers]),
        hostname="localhost",
        description="This machine, for aiida-lupine",
        transport_type="core.local",
        scheduler_type="core.direct",
        workdir=str(Path(configuration.get_config().dirpath, "scratch", profile.name)),
    ).store()
    computer.set_property("aiida_lupine", True)
    computer.set_minimum_job_poll_interval(0.2)
    computer.set_default_mpiprocs_per_machine(1)
    computer.configure(safe_interval=0, use_login_shell=False)
    return computer


def _free_label(wanted: str, taken: list[str]) -> str:
    return next(label for label in (wanted, *(f"{wanted}-{n}" for n in range(2, len(taken) + 3))) if label not in taken)
