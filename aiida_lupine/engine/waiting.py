"""Wait for a job without taking its cores. Each of AiiDA's polls costs four commits."""

import asyncio
import time
from functools import cached_property
from typing import Any

import psutil
from aiida import orm
from aiida.engine.processes.calcjobs.tasks import Waiting, task_retrieve_job, task_update_job
from aiida.schedulers import JobState

from aiida_lupine.engine import overrides
from aiida_lupine.engine.cleaning import CleaningQueue
from aiida_lupine.engine.hosts import is_this_machine

_LOOK_SECONDS = 0.05
_LONGEST_SECONDS = 10


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _is_running_here(job: orm.CalcJobNode) -> bool:
    return is_this_machine(job.computer) and job.get_scheduler_state() == JobState.RUNNING


async def _until_ended(pid: int, cancellable: asyncio.Future[Any]) -> None:
    deadline = time.monotonic() + _LONGEST_SECONDS
    while _is_running(pid) and time.monotonic() < deadline and not cancellable.done():
        await asyncio.sleep(_LOOK_SECONDS)


class QuietWaiting(Waiting):
    if overrides.ENABLED:

        @cached_property
        def monitors(self) -> Any:
            """AiiDA would load all the job's inputs at each poll, to find that it has none."""
            return super().monitors

        async def _launch_task(self, task: Any, *arguments: Any, **options: Any) -> Any:
            """On this machine a job's ID is its process, so the next poll can wait until that ends."""
            job = self.process.node
            if task is task_update_job and _is_running_here(job):
                await super()._launch_task(_until_ended, int(job.get_job_id()))
            return await super()._launch_task(task, *arguments, **options)


class CleaningWaiting(QuietWaiting):
    """It also removes the job's folder."""

    if overrides.ENABLED:

        async def _launch_task(self, task: Any, *arguments: Any, **options: Any) -> Any:
            if task is task_retrieve_job:
                arguments = (self.process, CleaningQueue(self.process))
            return await super()._launch_task(task, *arguments, **options)


def wait_quietly(job: Any) -> None:
    """For one running job of another plugin, such as pw.x, whose class cannot be changed."""
    states = job.get_states_map()
    if states[Waiting.LABEL] is Waiting:
        job.get_states_map = lambda: {**states, Waiting.LABEL: QuietWaiting}
