"""Tell a foreground run that died from one that is alive.

A run holds a lock on a file, which the system releases however the process ends. A second file marks the run as not
ended. Each host has its own folder, since a network file system may not show one host's locks to another. A daemon's
workflows have neither file.
"""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiida import orm
from aiida.manage import get_config, get_manager
from filelock import FileLock, Timeout

_GLANCE_SECONDS = 0.1
"""Long enough for a command that only looks to let go."""


def _folder() -> Path:
    return Path(get_config().dirpath, "lupine-runs", get_manager().get_profile().name, socket.gethostname())


class Claim:
    """On the run whose first process has this UUID."""

    def __init__(self, uuid: str) -> None:
        self.uuid = uuid
        self._mark = _folder() / f"{uuid}.run"
        self._lock = FileLock(self._mark.with_suffix(".lock"))

    @contextmanager
    def held(self) -> Iterator[None]:
        self._mark.parent.mkdir(parents=True, exist_ok=True)
        with self._lock:
            self._mark.touch()
            yield

    @contextmanager
    def seized(self) -> Iterator[bool]:
        """Whether the run died on this host. If so, no other command can seize it during the block."""
        if not (self._mark.exists() and self._try_lock()):
            yield False
            return
        try:
            yield self._mark.exists()
        finally:
            self._lock.release()

    def settle(self) -> None:
        """Nothing of the run is left to take over."""
        self._mark.unlink(missing_ok=True)
        Path(self._lock.lock_file).unlink(missing_ok=True)

    def _try_lock(self) -> bool:
        try:
            self._lock.acquire(timeout=_GLANCE_SECONDS)
        except Timeout:
            return False
        return True


def open_claims() -> list[Claim]:
    """Of this host's runs that have not ended, alive or not."""
    return [Claim(mark.stem) for mark in sorted(_folder().glob("*.run"))]


def is_abandoned(node: orm.ProcessNode) -> bool:
    if node.caller is not None:
        return is_abandoned(node.caller)
    with Claim(node.uuid).seized() as died:
        return died
