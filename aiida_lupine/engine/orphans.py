"""Stop a job that no engine watches. Its ID may be another's by now, so the ID alone is never trusted."""

import contextlib
import shlex
from pathlib import Path

import psutil
from aiida import orm
from aiida.engine.daemon import execmanager
from aiida.schedulers import JobState
from aiida.transports import Transport

from aiida_lupine.engine.hosts import has_no_queue, is_this_machine

_STOP_TREE = """
family() {{ echo "$1"; for child in $(pgrep -P "$1"); do family "$child"; done; }}
if test /proc/{pid}/cwd -ef {folder}; then kill $(family {pid}); fi
"""


def stop_orphan(job: orm.CalcJobNode, transport: Transport) -> None:
    job_id, folder = job.get_job_id(), job.get_remote_workdir()
    if job_id is None or job.get_scheduler_state() == JobState.DONE:
        return
    if is_this_machine(job.computer):
        _stop_here(int(job_id), folder)
    elif has_no_queue(job.computer):  # AiiDA would look for the process's children on this machine.
        transport.exec_command_wait(_STOP_TREE.format(pid=int(job_id), folder=shlex.quote(folder)))
    elif _is_queued(job, transport):
        execmanager.kill_calculation(job, transport)


def _stop_here(pid: int, folder: str) -> None:
    try:
        script = psutil.Process(pid)
        family = [script, *script.children(recursive=True)] if Path(folder).samefile(script.cwd()) else []
    except (psutil.Error, OSError):
        return
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _is_queued(job: orm.CalcJobNode, transport: Transport) -> bool:
    scheduler, job_id = job.computer.get_scheduler(), job.get_job_id()
    scheduler.set_transport(transport)
    which = {"user": "$USER"} if scheduler.get_feature("can_query_by_user") else {"jobs": [job_id]}
    listed = scheduler.get_jobs(as_dict=True, **which).get(job_id)
    return listed is not None and listed.job_state != JobState.DONE and listed.title == f"aiida-{job.pk}"
