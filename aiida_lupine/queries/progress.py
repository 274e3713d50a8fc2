"""How far a running workflow has come."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from aiida import orm

from aiida_lupine.engine.claims import is_abandoned
from aiida_lupine.engine.hosts import is_this_machine
from aiida_lupine.errors import InputError
from aiida_lupine.graph.extras import DONE_EXTRA, STAGE_EXTRA
from aiida_lupine.records.plans import Stage
from aiida_lupine.worker.protocol import RESULT_FILES


class Progress(NamedTuple):
    stage: str
    done: int
    total: int
    paused: list[str]
    """Each paused job, with its reason."""


def _active_children(node: orm.ProcessNode) -> list[orm.ProcessNode]:
    query = orm.QueryBuilder().append(orm.Node, filters={"id": node.pk}, tag="parent")
    running = {"attributes.process_state": {"in": ["created", "waiting", "running"]}}
    return query.append(orm.ProcessNode, with_incoming="parent", filters=running).all(flat=True)


def active_jobs(node: orm.ProcessNode) -> list[orm.CalcJobNode]:
    if isinstance(node, orm.CalcJobNode):
        return [node]
    return [job for child in _active_children(node) for job in active_jobs(child)]


def progress(workflow: orm.WorkChainNode) -> Progress:
    for child in _active_children(workflow):
        if child.base.extras.get(STAGE_EXTRA, None):
            return progress(child)
    stage = Stage.from_dict(workflow.base.extras.get(STAGE_EXTRA, {}))
    query = orm.QueryBuilder().append(orm.Node, filters={"id": workflow.pk}, tag="workflow")
    query.append(
        orm.WorkChainNode,
        with_incoming="workflow",
        filters={"id": {">": stage.after}},
        project=f"extras.{DONE_EXTRA}",
    )
    jobs = active_jobs(workflow)
    done = sum(count or 0 for count in query.all(flat=True)) + sum(map(_saved_cases, jobs))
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
    return [f"{now.stage}: {now.done} of {now.total} cases", *now.paused, *mend]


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
