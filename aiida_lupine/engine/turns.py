"""Make commands that share a SQLite profile wait for each other.

AiiDA gives up on a lock after five seconds, and at once if a transaction reads before it writes: SQLite lets no reader
wait for the write lock, as two of them would wait for ever. So a transaction takes that lock when it begins.

Only this process's connections change, and nothing in the profile. A write-ahead log would need less waiting, but it
is unsafe on network file systems, and `verdi storage backup` would copy the database without it.
"""

import functools
import itertools
import logging
import sqlite3
from pathlib import Path
from typing import Any

from aiida.storage.sqlite_dos.backend import FILENAME_DATABASE
from sqlalchemy import Connection, Engine, event
from sqlalchemy.sql.expression import RollbackToSavepointClause, SavepointClause

from aiida_lupine.engine import overrides

LOGGER = logging.getLogger("aiida_lupine")
_PATIENCE_MS = 3_600_000
# SQLite's own wait is deaf to Ctrl-C, and looks so seldom that a busy campaign would keep it out.
_TRY_MS = 5
_TRIES_BEFORE_NOTICE = 2000
_OUTERMOST = "aiida_lupine.outermost_savepoint"


@functools.cache
def take_turns() -> None:
    """From now on, for every connection of this process to a SQLite profile."""
    if overrides.ENABLED:
        event.listen(Engine, "begin", _be_patient)
        event.listen(Engine, "before_execute", _lock_before_savepoint)
        event.listen(Engine, "after_execute", _unlock_after_rollback)


def _profile_database(connection: Connection) -> sqlite3.Connection | None:
    driver = connection.connection.driver_connection
    is_profile = Path(connection.engine.url.database or "").name == FILENAME_DATABASE
    return driver if is_profile and isinstance(driver, sqlite3.Connection) else None


def _be_patient(connection: Connection) -> None:
    if database := _profile_database(connection):
        database.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")


def _lock_before_savepoint(connection: Connection, statement: Any, *_: Any) -> None:
    """Each of AiiDA's transactions is a savepoint."""
    if not isinstance(statement, SavepointClause):
        return
    database = _profile_database(connection)
    if database and not database.in_transaction:
        _wait_for_lock(database)
        connection.info[_OUTERMOST] = statement.ident


def _wait_for_lock(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA busy_timeout = {_TRY_MS}")
    try:
        for tries in itertools.count():
            try:
                database.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            if tries == _TRIES_BEFORE_NOTICE:
                LOGGER.info("Waiting for another command that is using the profile.")
    finally:
        database.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")


def _unlock_after_rollback(connection: Connection, statement: Any, *_: Any) -> None:
    """AiiDA leaves the transaction open after an error, or after a query that is not read to its end."""
    if isinstance(statement, RollbackToSavepointClause) and connection.info.get(_OUTERMOST) == statement.ident:
        del connection.info[_OUTERMOST]
        connection.connection.rollback()
