"""Run a workflow in this process, or hand it to the daemon."""

import asyncio
import logging
import signal
from collections.abc import Callable
from typing import Any

from aiida import engine, orm
from aiida.common import ConfigurationError
from aiida.engine.daemon import execmanager
from aiida.manage import get_manager

from aiida_lupine.errors import InputError
from aiida_lupine.queries.progress import active_jobs
from aiida_lupine.workchains.restart import STOP_EXTRA

LOGGER = logging.getLogger("aiida_lupine")
_POLL_SECONDS = 0.1
_WATCH_SECONDS = 0.5


def run(builder: Any, watch: Callable[[orm.WorkChainNode], None] | None = None) -> orm.WorkChainNode:
    """Run to the end and return the node. `watch` is called twice a second.

    Unlike `aiida.engine.run`, this does not wait for the profile's poll interval, writes no checkpoints, and on
    Ctrl-C cancels the jobs but still stores the cases that they had finished.
    """
    logging.getLogger("plumpy.processes").addFilter(_is_not_about_checkpoints)
    runner = get_manager().create_runner(with_persistence=False, communicator=None, poll_interval=_POLL_SECONDS)
    try:
        process = runner.instantiate_process(builder)
    except ValueError as error:
        raise InputError(str(error)) from None
    interrupted = False

    def interrupt(*_: Any) -> None:
        nonlocal interrupted
        if interrupted:
            raise KeyboardInterrupt
        interrupted = True

    async def supervise() -> None:
        cancelled: set[int] = set()
        while True:
            if interrupted:
                if not process.node.base.extras.get(STOP_EXTRA, False):
                    LOGGER.info("Stopping, and storing the finished cases. Press Ctrl-C again to quit at once.")
                    process.node.base.extras.set(STOP_EXTRA, True)
                for job in active_jobs(process.node):
                    if job.get_job_id() and job.pk not in cancelled:
                        cancelled.add(job.pk)
                        await _cancel(runner, job)
            if watch:
                watch(process.node)
            await asyncio.sleep(_WATCH_SECONDS)

    previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    supervisor = runner.loop.create_task(supervise())
    try:
        process.execute()
    finally:
        supervisor.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler)
    return process.node


def _is_not_about_checkpoints(record: logging.LogRecord) -> bool:
    return "Disabling persistence" not in str(record.msg)


async def _cancel(runner: Any, job: orm.CalcJobNode) -> None:
    """Cancel at the scheduler, not in AiiDA, so that the job's files are still retrieved."""
    with runner.transport.request_transport(job.get_authinfo()) as request:
        try:
            execmanager.kill_calculation(job, await request)
        except Exception as error:  # It may have ended by itself; if not, it runs on and is retrieved later.
            LOGGER.debug(f"could not cancel job {job.pk}: {error}")


def submit(builder: Any) -> orm.WorkChainNode:
    """Hand the workflow to the daemon, which is started if it is not running."""
    manager = get_manager()
    try:
        if manager.get_broker() is None:
            raise ConfigurationError("it has no broker")
        client = manager.get_daemon_client()
        if not client.is_daemon_running:
            client.start_daemon(timeout=60)
            LOGGER.info("Started the AiiDA daemon; `verdi daemon stop` ends it.")
    except ConfigurationError as error:
        raise InputError(f"this profile cannot run a daemon: {error}") from None
    try:
        return engine.submit(builder)
    except ValueError as error:
        raise InputError(str(error)) from None
