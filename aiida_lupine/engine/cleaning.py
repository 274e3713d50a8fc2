"""Remove a job's work folder once its results are stored, over the connection that fetched them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from aiida import orm
from aiida.transports import Transport

LOGGER = logging.getLogger("aiida_lupine")
_LONGEST_SECONDS = 60
_TASKS: set[asyncio.Task[None]] = set()


async def remove_work_folder(job: orm.CalcJobNode, transport: Transport) -> None:
    """Every transport removes a link, and not what it points to, so the computer's weights stay."""
    try:
        folder = job.outputs.remote_folder
        await transport.rmtree_async(folder.get_remote_path())
    except Exception as error:  # Each transport has its own errors, and a folder that stays harms no result.
        LOGGER.debug(f"could not remove the folder of job {job.pk}: {error}")
    else:
        folder.base.extras.set(orm.RemoteData.KEY_EXTRA_CLEANED, True)


class CleaningQueue:
    """Stands in for the transport queue while a job is retrieved, and keeps the connection until the job has ended."""

    def __init__(self, process: Any) -> None:
        self.process = process

    @asynccontextmanager
    async def request_transport(self, authinfo: orm.AuthInfo) -> AsyncIterator[Any]:
        async with AsyncExitStack() as connection:
            request = await connection.enter_async_context(self.process.runner.transport.request_transport(authinfo))
            yield request
            task = asyncio.create_task(self._clean(request.result(), connection.pop_all()))
            _TASKS.add(task)
            task.add_done_callback(_TASKS.discard)

    async def _clean(self, transport: Transport, connection: AsyncExitStack) -> None:
        async with connection:
            await asyncio.wait([self.process.future()], timeout=_LONGEST_SECONDS)
            if self.process.node.is_finished and not self.process.needs_its_folder():
                await remove_work_folder(self.process.node, transport)


async def until_clean() -> None:
    if tasks := [task for task in _TASKS if task.get_loop() is asyncio.get_running_loop()]:
        await asyncio.wait(tasks, timeout=_LONGEST_SECONDS)
