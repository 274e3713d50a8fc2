"""Run a workflow in this process, or hand it to the daemon."""

import asyncio
import logging
import shutil
import signal
import sysconfig
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from aiida import engine, orm
from aiida.common import ConfigurationError
from aiida.engine.daemon import client as daemon_client
from aiida.engine.daemon import execmanager
from aiida.engine.runners import Runner
from aiida.manage import get_manager
from plumpy import run_with_portal

from aiida_lupine.engine.links import cheap_commits
from aiida_lupine.engine.stopping import STOP_EXTRA
from aiida_lupine.errors import InputError

LOGGER = logging.getLogger("aiida_lupine")
_POLL_SECONDS = 0.1
_WATCH_SECONDS = 0.5
_PAUSE_SECONDS = 60

Watcher = Callable[[Any], None]


class _Foreground(Runner):
    """Keeps its processes at hand: with no broker, nothing else can resume or kill a paused one."""

    def __init__(self) -> None:
        super().__init__(poll_interval=_POLL_SECONDS)
        self.processes: dict[int, Any] = {}
        self.stopping = False
        self._paused_since: dict[int, float] = {}
        self._cancelled: set[int] = set()

    def instantiate_process(self, process: Any, **inputs: Any) -> Any:
        instance = super().instantiate_process(process, **inputs)
        self.processes[instance.pid] = instance
        return instance

    def interrupt(self, *_: Any) -> None:
        if self.stopping:
            raise KeyboardInterrupt
        self.stopping = True

    async def supervise(self, root: orm.ProcessNode, watch: Watcher | None) -> None:
        while True:
            self.processes = {pk: process for pk, process in self.processes.items() if not process.has_terminated()}
            if self.stopping and not root.base.extras.get(STOP_EXTRA, False):
                LOGGER.info("Stopping, and storing the finished cases. Press Ctrl-C again to quit at once.")
                root.base.extras.set(STOP_EXTRA, True)
            if watch:
                watch(root)
            for process in list(self.processes.values()):
                if isinstance(process, engine.CalcJob):
                    await (self._stop(process) if self.stopping else self._resume(process))
            await asyncio.sleep(_WATCH_SECONDS)

    async def _resume(self, job: Any) -> None:
        """AiiDA pauses a job whose computer it cannot reach."""
        if job.paused and time.monotonic() > self._paused_since.setdefault(job.pid, time.monotonic()) + _PAUSE_SECONDS:
            del self._paused_since[job.pid]
            job.play()

    async def _stop(self, job: Any) -> None:
        """Cancel at the scheduler, not in AiiDA, so that the job's files are still retrieved and parsed."""
        if job.paused:
            job.kill("stopped while paused")
        elif job.pid not in self._cancelled and job.node.get_job_id():
            self._cancelled.add(job.pid)
            try:
                async with self.transport.request_transport(job.node.get_authinfo()) as request:
                    await run_with_portal(execmanager.kill_calculation, job.node, await request)
            except Exception as error:  # It may have ended by itself; if not, it runs on and is retrieved later.
                LOGGER.debug(f"could not cancel job {job.pid}: {error}")


@contextmanager
def without_broker() -> Iterator[None]:
    """The SSH transport asks for AiiDA's global runner, which would wait for the daemon's broker."""
    manager = get_manager()
    has_broker = manager.get_runner(communicator=None).communicator is not None
    try:
        yield
    finally:
        if not has_broker:
            manager.reset_runner()


@without_broker()
@cheap_commits()
def run(builder: Any, watch: Watcher | None = None) -> Any:
    """Run to the end and return the node. `watch` is called with it twice a second.

    Unlike `aiida.engine.run`, this does not wait for the profile's poll interval, writes no checkpoints, retries paused
    jobs, and on Ctrl-C cancels the jobs but still stores the cases that they had finished.
    """
    logging.getLogger("plumpy.processes").addFilter(_is_not_about_checkpoints)
    runner = _Foreground()
    try:
        process = runner.instantiate_process(builder)
    except ValueError as error:
        raise InputError(str(error)) from None
    previous = {number: signal.signal(number, runner.interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    supervisor = runner.loop.create_task(runner.supervise(process.node, watch))
    try:
        process.execute()
    finally:
        supervisor.cancel()
        runner.run_until_complete(asyncio.gather(supervisor, return_exceptions=True))
        for number, handler in previous.items():
            signal.signal(number, handler)
    return process.node


def _is_not_about_checkpoints(record: logging.LogRecord) -> bool:
    return "Disabling persistence" not in str(record.msg)


def submit(builder: Any) -> orm.WorkChainNode:
    """Hand the workflow to the daemon, which is started if it is not running."""
    manager = get_manager()
    try:
        if manager.get_broker() is None:
            raise ConfigurationError("it has no broker")
        client = manager.get_daemon_client()
        if not client.is_daemon_running:
            # AiiDA looks on PATH, which has no verdi, or one without this plugin, unless the environment is activated.
            daemon_client.VERDI_BIN = shutil.which("verdi", path=sysconfig.get_path("scripts")) or shutil.which("verdi")
            client.start_daemon(timeout=60)
            LOGGER.info("Started the AiiDA daemon; `verdi daemon stop` ends it.")
    except ConfigurationError as error:
        raise InputError(f"this profile cannot run a daemon: {error}") from None
    try:
        return engine.submit(builder)
    except ValueError as error:
        raise InputError(str(error)) from None
