"""Hand a workflow to AiiDA's daemon."""

import logging
import shutil
import sysconfig
from typing import Any

from aiida import engine, orm
from aiida.common import ConfigurationError
from aiida.engine.daemon import client as daemon_client
from aiida.manage import get_manager

from aiida_lupine.engine import overrides
from aiida_lupine.engine.foreground import take_over
from aiida_lupine.errors import InputError

LOGGER = logging.getLogger("aiida_lupine")


def submit(builder: Any) -> orm.WorkChainNode:
    """Hand the workflow to the daemon, which is started if it is not running.

    Args:
        builder: The builder of any workchain or job.
    """
    manager = get_manager()
    try:
        if manager.get_broker() is None:
            raise ConfigurationError("it has no broker")
        client = manager.get_daemon_client()
        if not client.is_daemon_running:
            if overrides.ENABLED:
                _use_own_verdi()
            client.start_daemon(timeout=60)
            LOGGER.info("Started the AiiDA daemon; `verdi daemon stop` ends it.")
    except ConfigurationError as error:
        raise InputError(f"this profile cannot run a daemon: {error}") from None
    take_over()
    try:
        return engine.submit(builder)
    except ValueError as error:
        raise InputError(str(error)) from None


def _use_own_verdi() -> None:
    """AiiDA looks on PATH, which has no verdi, or one without this plugin, unless the environment is activated."""
    daemon_client.VERDI_BIN = shutil.which("verdi", path=sysconfig.get_path("scripts")) or shutil.which("verdi")
