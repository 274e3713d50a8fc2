"""Run a list of jobs in turn, and resubmit the cases that a job left undone."""

from functools import cached_property
from typing import Any

from aiida import orm
from aiida.engine import ExitCode, ToContext, WorkChain, while_

from aiida_lupine.calculations.job import WorkerJob
from aiida_lupine.calculations.resources import options_for
from aiida_lupine.calculations.reuse import remember_versions
from aiida_lupine.engine.stopping import stop_requested
from aiida_lupine.graph.extras import DONE_EXTRA, REASONS_EXTRA
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.walks import outputs_of
from aiida_lupine.records.cases import JobSummary
from aiida_lupine.records.plans import LanePlan, PlannedJob

_TRIES = 3
# Enough to halve the largest job down to the one case that crashes it.
_MOST_FRUITLESS_JOBS = 12


class RestartWorkChain(WorkChain):
    """One lane of a workflow. It has one job in flight at a time, so the number of lanes bounds the jobs.

    The plan names nodes by UUID: the jobs link to them, and a second set of links would double the engine's work.
    """

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("plan", valid_type=orm.Dict, help="`jobs`, with the `device` and `options` for all of them.")
        spec.outline(cls.setup, while_(cls.has_jobs)(cls.run_job, cls.inspect_job), cls.finish)
        spec.exit_code(300, "ERROR_CASES_UNFINISHED", message="{reasons}")

    @cached_property
    def plan(self) -> LanePlan:
        return as_record(LanePlan, self.inputs.plan)

    @property
    def queue(self) -> list[PlannedJob]:
        """The jobs that are left. A checkpoint holds them as plain values."""
        return [PlannedJob.from_dict(job) for job in self.ctx.queue]

    def put_first(self, *jobs: PlannedJob) -> None:
        self.ctx.queue[:0] = [job.to_dict() for job in jobs]

    def setup(self) -> None:
        self.ctx.queue, self.ctx.reasons, self.ctx.fruitless = [], {}, 0
        self.put_first(*self.plan.jobs)

    def has_jobs(self) -> bool:
        return bool(self.ctx.queue) and not stop_requested(self.node)

    def run_job(self) -> Any:
        job = PlannedJob.from_dict(self.ctx.queue[0])
        names = {uuid: f"task_{n}" for n, uuid in enumerate(dict.fromkeys(case.task for case in job.cases))}
        structures: dict[str, dict[str, orm.Data]] = {name: {} for name in names.values()}
        wanted = {"uuid": {"in": [case.structure for case in job.cases]}}
        nodes = {node.uuid: node for node in orm.QueryBuilder().append(orm.Node, filters=wanted).all(flat=True)}
        for case in job.cases:
            structures[names[case.task]][case.label] = nodes[case.structure]
        code = orm.load_node(uuid=job.code)
        options = options_for(self.plan.options, code.computer.scheduler_type)
        inputs = {
            "code": code,
            "model": orm.load_node(uuid=job.model),
            "device": orm.Str(self.plan.device),
            "tasks": {name: orm.load_node(uuid=uuid) for uuid, name in names.items()},
            "structures": structures,
            "nodes": {"weights": orm.load_node(uuid=job.weights)} if job.weights else {},
            "metadata": {"options": options, "call_link_label": "job"},
        }
        return ToContext(job=self.submit(WorkerJob, **inputs))

    def inspect_job(self) -> None:
        node, job = self.ctx.job, PlannedJob.from_dict(self.ctx.queue.pop(0))
        outputs = outputs_of(node)
        if "summary" in outputs:
            remember_versions(node.inputs.code, as_record(JobSummary, outputs["summary"]).versions)
        rest = [case for case in job.cases if case.label not in outputs.get("results", {})]
        done = len(job.cases) - len(rest)
        self.node.base.extras.set(DONE_EXTRA, self.node.base.extras.get(DONE_EXTRA, 0) + done)
        self.ctx.fruitless = 0 if done else self.ctx.fruitless + 1
        if not rest:
            return
        job = job.of(job, cases=rest, tries=0 if done else job.tries + 1)
        codes = WorkerJob.exit_codes
        refusals = (codes.ERROR_MODEL.status, codes.ERROR_WEIGHTS.status, codes.ERROR_VERSION.status)
        if node.exit_status == codes.ERROR_WEIGHTS.status and job.weights not in (None, job.model):
            self.handle_lost_weights(job)
        elif node.exit_status in refusals or node.is_killed or self.ctx.fruitless >= _MOST_FRUITLESS_JOBS:
            self.give_up_model(job)
        elif "summary" not in outputs:
            self.handle_no_start(job)
        else:
            self.handle_interrupted(job)

    def handle_lost_weights(self, job: PlannedJob) -> None:
        """The computer's copy was purged or changed. The next workflow will send a new one."""
        orm.load_node(uuid=job.weights).base.extras.set(orm.RemoteData.KEY_EXTRA_CLEANED, True)
        jobs, self.ctx.queue = [job, *self.queue], []
        self.put_first(*(each.of(each, weights=each.model) if each.weights == job.weights else each for each in jobs))
        self.report(f"{self.failure}; sending the weights with the job")

    def handle_no_start(self, job: PlannedJob) -> None:
        """No case is to blame, so a smaller job would not help."""
        if job.tries >= 2:
            self.give_up_model(job)
            return
        self.put_first(job)
        self.report(f"{self.failure}; trying once more")

    def handle_interrupted(self, job: PlannedJob) -> None:
        """Walltime, memory, a crash or a cancellation: keep what ended, and halve the rest if nothing did."""
        if job.tries and len(job.cases) > 1:
            self.put_first(*(job.of(job, cases=job.cases[half::2], tries=0) for half in (1, 0)))
            self.report(f"{self.failure}; resubmitting its {len(job.cases)} cases as two jobs")
        elif job.tries < _TRIES:
            self.put_first(job)
            self.report(f"{self.failure}; resubmitting the {len(job.cases)} cases that are left")
        else:
            self.give_up(job)

    def give_up_model(self, job: PlannedJob) -> None:
        """Drop this job, and the waiting ones of the same model."""
        waiting, self.ctx.queue, self.ctx.fruitless = self.queue, [], 0
        self.put_first(*(other for other in waiting if other.model != job.model))
        self.give_up(job, *(other for other in waiting if other.model == job.model))

    def give_up(self, *jobs: PlannedJob) -> None:
        self.ctx.reasons |= dict.fromkeys((case.key for job in jobs for case in job.cases), self.failure)
        self.report(f"{self.failure}; giving up")

    @property
    def failure(self) -> str:
        node = self.ctx.job
        cause = node.exit_message or (node.exception or "it was killed").strip().splitlines()[-1]
        return f"{cause} (job {node.pk})"

    def finish(self) -> ExitCode | None:
        reasons = self.ctx.reasons | {case.key: "the workflow was stopped" for job in self.queue for case in job.cases}
        if not reasons:
            return None
        self.node.base.extras.set(REASONS_EXTRA, reasons)
        return self.exit_codes.ERROR_CASES_UNFINISHED.format(
            reasons="; ".join(list(dict.fromkeys(reasons.values()))[:3])
        )
