"""How far a running workflow has come."""

import contextlib
import functools
from pathlib import Path
from typing import NamedTuple

from aiida import orm
from aiida.common import LinkType
from aiida.orm.implementation import StorageBackend

from aiida_lupine.engine.claims import is_abandoned
from aiida_lupine.engine.hosts import is_this_machine
from aiida_lupine.errors import InputError
from aiida_lupine.graph.extras import DONE_EXTRA, STAGE_EXTRA
from aiida_lupine.records.base import Json
from aiida_lupine.records.plans import Stage
from aiida_lupine.reports.words import counted
from aiida_lupine.worker.protocol import RESULT_FILES


class Progress(NamedTuple):
    stage: str
    done: int
    total: int
    paused: list[str]
    """Each paused job, with its reason."""


class _Call(NamedTuple):
    node: orm.ProcessNode
    state: str
    stage: Json | None
    done: int | None

    @property
    def is_active(self) -> bool:
        return self.state in ("created", "waiting", "running")


@functools.lru_cache(maxsize=256)
def _calls_query(storage: StorageBackend, pk: int) -> orm.QueryBuilder:
    """Kept, since building a query takes several times as long as running it."""
    query = orm.QueryBuilder(storage).append(orm.Node, filters={"id": pk}, tag="caller")
    fields = ["*", "attributes.process_state", f"extras.{STAGE_EXTRA}", f"extras.{DONE_EXTRA}"]
    is_call = {"type": {"in": [LinkType.CALL_CALC.value, LinkType.CALL_WORK.value]}}
    return query.append(orm.Node, with_incoming="caller", edge_filters=is_call, project=fields)


def _calls(node: orm.ProcessNode) -> list[_Call]:
    return [_Call(*row) for row in _calls_query(node.backend, node.pk).all()]


def _jobs_under(calls: list[_Call]) -> list[orm.CalcJobNode]:
    return [job for call in calls if call.is_active for job in active_jobs(call.node)]


def active_jobs(node: orm.ProcessNode) -> list[orm.CalcJobNode]:
    return [node] if isinstance(node, orm.CalcJobNode) else _jobs_under(_calls(node))


def progress(workflow: orm.WorkChainNode) -> Progress:
    calls = _calls(workflow)
    for call in calls:
        if call.is_active and call.stage:
            return progress(call.node)
    stage = Stage.from_dict(workflow.base.extras.get(STAGE_EXTRA, {}))
    jobs = _jobs_under(calls)
    done = sum(call.done or 0 for call in calls if call.node.pk > stage.after) + sum(map(_saved_cases, jobs))
    paused = [f"job {job.pk} is paused: {_why_paused(job)}" for job in jobs if job.paused]
    return Progress(stage.name, min(done, stage.cases), stage.cases, paused)


def describe_state(workflow: orm.Node) -> list[str]:
    if not isinstance(workflow, orm.ProcessNode):
        raise InputError(f"node {workflow.pk} is not a workflow")
    if workflow.is_terminated:
        return [": ".join(filter(None, [workflow.process_state.value, workflow.exit_message]))]
    if is_abandoned(workflow):
        return ["interrupted: the same command takes over the finished cases, and continues"]
    now = progress(workflow)
    mend = ["When the cause is mended, `verdi process play --all` resumes them."] if now.paused else []
    return [f"{now.stage}: {now.done} of {counted(now.total, 'case')}", *now.paused, *mend]


def _why_paused(job: orm.CalcJobNode) -> str:
    """AiiDA's status names only the step that failed; the cause is the last line of the job's last error."""
    errors = [
        log.message.strip()
        for log in orm.Log.collection.get_logs_for(job, order_by=[{"time": "asc"}])
        if log.levelname == "ERROR"
    ]
    return f"{job.process_status} ({errors[-1].splitlines()[-1]})" if errors else str(job.process_status)


def _saved_cases(job: orm.CalcJobNode) -> int:
    """A job on this machine can be seen at work; one elsewhere counts when it returns."""
    folder = job.get_remote_workdir()
    if folder is None or not is_this_machine(job.computer):
        return 0
    with contextlib.suppress(FileNotFoundError):  # The job has just ended, and its folder is being removed.
        return sum(file.read_bytes().count(b'{"record":"finished"') for file in Path(folder).glob(RESULT_FILES))
    return 0
