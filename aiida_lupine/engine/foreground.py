"""Run a workflow in this process, with no daemon and no broker."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any

from aiida import engine, orm
from aiida.engine.daemon import execmanager
from aiida.engine.runners import Runner
from aiida.manage import get_manager
from plumpy import run_with_portal

from aiida_lupine.engine import overrides
from aiida_lupine.engine.claims import Claim
from aiida_lupine.engine.cleaning import until_clean
from aiida_lupine.engine.links import cheap_commits
from aiida_lupine.engine.loops import private_loop
from aiida_lupine.engine.stopping import STOP_EXTRA
from aiida_lupine.engine.takeover import take_over_dead_runs
from aiida_lupine.engine.terminal import Terminal
from aiida_lupine.engine.waiting import wait_quietly
from aiida_lupine.errors import InputError

LOGGER = logging.getLogger("aiida_lupine")
_POLL_SECONDS = 0.1
_WATCH_SECONDS = 0.5
_PAUSE_SECONDS = 60

Watcher = Callable[[Any], None]


class _Foreground(Runner):
    """Keeps its processes at hand: with no broker, nothing else can resume or kill a paused one."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(poll_interval=_POLL_SECONDS, loop=loop)
        self.processes: dict[int, Any] = {}
        self.stopping = False
        self._terminal = Terminal()
        self._is_seen = True
        self._paused_since: dict[int, float] = {}
        self._cancelled: set[int] = set()

    @property
    def is_daemon_runner(self) -> bool:
        """Otherwise each calcfunction takes over Ctrl-C while it runs, and is killed by it."""
        return True

    def instantiate_process(self, process: Any, **inputs: Any) -> Any:
        instance = super().instantiate_process(process, **inputs)
        self.processes[instance.pid] = instance
        if isinstance(instance, engine.CalcJob):
            wait_quietly(instance)
        return instance

    def call_on_process_finish(self, pk: int, callback: Callable[[], Any]) -> None:
        """AiiDA polls the database from the start. A process that runs here can tell when to begin."""
        poll = super().call_on_process_finish
        if pk in self.processes:
            self.processes[pk].future().add_done_callback(lambda _: poll(pk, callback))
        else:
            poll(pk, callback)

    def interrupt(self, *_: Any) -> None:
        if self.stopping:
            raise KeyboardInterrupt
        self.stopping = True

    def hang_up(self, *_: Any) -> None:
        """Like a first Ctrl-C, however often it comes: both the shell and the system send it."""
        self.stopping = True
        self._go_unseen()

    def _go_unseen(self) -> None:
        self._is_seen = False
        self._terminal.let_go()

    def _show(self, write: Callable[[Any], None], what: Any) -> None:
        try:
            if self._is_seen:
                write(what)
        except OSError:  # A run that the shell has disowned loses its terminal with no signal.
            self._go_unseen()

    def _is_waiting_for_jobs(self) -> bool:
        jobs = [process for process in self.processes.values() if isinstance(process, engine.CalcJob)]
        return bool(jobs) and all(job.node.get_job_id() for job in jobs)

    async def import_while_waiting(self, modules: Sequence[str]) -> None:
        while modules and not self._is_waiting_for_jobs():
            await asyncio.sleep(_WATCH_SECONDS)
        for name in modules:
            import_module(name)
            await asyncio.sleep(0)

    async def supervise(self, root: orm.ProcessNode, watch: Watcher | None) -> None:
        while True:
            self.processes = {pk: process for pk, process in self.processes.items() if not process.has_terminated()}
            if self.stopping and not root.base.extras.get(STOP_EXTRA, False):
                self._show(LOGGER.info, "Stopping, and storing the finished cases. Press Ctrl-C again to quit at once.")
                root.base.extras.set(STOP_EXTRA, True)
            if watch:
                self._show(watch, root)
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
def _foreground_runner() -> Iterator[_Foreground]:
    """It stands in for AiiDA's global runner, whose loop the SSH transport uses. `set_runner` would close that one."""
    manager = get_manager()
    with private_loop() as loop:
        runner = _Foreground(loop)
        previous, manager._runner = manager._runner, runner
        try:
            yield runner
        finally:
            manager._runner = previous


@contextmanager
def without_broker() -> Iterator[None]:
    """Open transports inside this. SSH asks for AiiDA's global runner, which would wait for the daemon's broker."""
    with _foreground_runner() if overrides.ENABLED else nullcontext():
        yield


@contextmanager
def _stopped_by_signals(runner: _Foreground) -> Iterator[None]:
    handlers = {signal.SIGINT: runner.interrupt, signal.SIGTERM: runner.interrupt}
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # Under nohup the run goes on.
        handlers[signal.SIGHUP] = runner.hang_up
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items() if in_main_thread}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def take_over() -> None:
    """Store the finished cases of this host's foreground runs that died, and stop the jobs that they left."""
    if overrides.ENABLED:
        with cheap_commits(), _foreground_runner() as runner:
            runner.run_until_complete(take_over_dead_runs(runner.transport))


def run(builder: Any, watch: Watcher | None = None, preload: Sequence[str] = ()) -> Any:
    """Run to the end and return the node.

    Unlike `aiida.engine.run`, this does not wait for the profile's poll interval, writes no checkpoints, retries paused
    jobs, and on Ctrl-C cancels the jobs but still stores the cases that they had finished. In Jupyter it works in any
    cell, and interrupting the kernel is Ctrl-C. With AIIDA_LUPINE_PLAIN_ENGINE=1 it is AiiDA's own run.
    A closed terminal is Ctrl-C too. First it takes over the finished cases of runs that were killed.
    Any thread may call it, if that is the one thread that stores nodes: AiiDA ties its user to one database session.

    Args:
        builder: The builder of any workchain or job.
        watch: Called with the node twice a second, except by the plain engine.
        preload: Modules that the caller needs afterwards, to import while the first jobs run.
    """
    if not overrides.ENABLED:
        return engine.run_get_node(_instantiate(get_manager().create_runner(communicator=None), builder)).node
    for name in ("plumpy.processes", "aiida.engine.processes.calcjobs.tasks"):
        logging.getLogger(name).addFilter(_is_news)
    take_over()
    with cheap_commits(), _foreground_runner() as runner, _stopped_by_signals(runner):
        process = _instantiate(runner, builder)
        claim = Claim(process.node.uuid)
        with claim.held():
            supervisor = runner.loop.create_task(runner.supervise(process.node, watch))
            importer = runner.loop.create_task(runner.import_while_waiting(preload))
            process.execute()
            importer.cancel()
            supervisor.cancel()
            runner.run_until_complete(until_clean())
            if all(each.has_terminated() for each in runner.processes.values()):
                claim.settle()
    return process.node


def _instantiate(runner: Runner, builder: Any) -> Any:
    try:
        return runner.instantiate_process(builder)
    except ValueError as error:
        raise InputError(str(error)) from None


def _is_news(record: logging.LogRecord) -> bool:
    """This runner is meant to write no checkpoints, and the transfer of weights to have no job at the scheduler."""
    return not any(words in str(record.msg) for words in ("Disabling persistence", "there is no job id"))
