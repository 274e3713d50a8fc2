"""An event loop of our own, in a thread that may already be running one."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager


@contextmanager
def private_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """A new loop that is not running yet. On exit its tasks are cancelled and it is closed.

    A Jupyter kernel runs each cell inside its own loop, which AiiDA would borrow: that fails in the cell that loads the
    profile, and closing the runner stops the kernel. Another thread is no way out, since nodes belong to the database
    session of the thread that made them, and only the main thread gets signals.
    """
    with _running_loop_set_aside(), closing(asyncio.Runner(loop_factory=asyncio.new_event_loop)) as owner:
        yield owner.get_loop()


@contextmanager
def _running_loop_set_aside() -> Iterator[None]:
    """The caller's loop waits, as it does for any blocking call, but asyncio must be told before it runs another."""
    loop = asyncio._get_running_loop()
    task = asyncio.current_task(loop) if loop else None
    if loop and task:
        asyncio._leave_task(loop, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        if loop and task:
            asyncio._enter_task(loop, task)
