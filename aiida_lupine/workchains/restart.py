"""Run a list of jobs in turn, and resubmit the cases that a job left undone."""

from typing import Any

from aiida import orm
from aiida.engine import ExitCode, ToContext, WorkChain, while_

from aiida_lupine.calculations.job import WorkerJob
from aiida_lupine.engine.stopping import stop_requested

DONE_EXTRA = "lupine_cases_done"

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

    def setup(self) -> None:
        self.ctx.queue = [{**job, "tries": 0} for job in self.inputs.plan["jobs"]]
        self.ctx.reasons = []
        self.ctx.fruitless = 0

    def has_jobs(self) -> bool:
        return bool(self.ctx.queue) and not stop_requested(self.node)

    def run_job(self) -> Any:
        job = self.ctx.queue[0]
        names = {uuid: f"task_{n}" for n, uuid in enumerate(dict.fromkeys(case["task"] for case in job["cases"]))}
        structures: dict[str, dict[str, orm.Data]] = {name: {} for name in names.values()}
        wanted = {"uuid": {"in": [case["structure"] for case in job["cases"]]}}
        nodes = {node.uuid: node for node in orm.QueryBuilder().append(orm.Node, filters=wanted).all(flat=True)}
        for case in job["cases"]:
            structures[names[case["task"]]][case["label"]] = nodes[case["structure"]]
        inputs = {
            "code": orm.load_node(uuid=job["code"]),
            "model": orm.load_node(uuid=job["model"]),
            "device": orm.Str(self.inputs.plan["device"]),
            "tasks": {name: orm.load_node(uuid=uuid) for uuid, name in names.items()},
            "structures": structures,
            "nodes": {"weights": orm.load_node(uuid=job["weights"])} if job["weights"] else {},
            "metadata": {"options": self.inputs.plan["options"], "call_link_label": "job"},
        }
        return ToContext(job=self.submit(WorkerJob, **inputs))

    def inspect_job(self) -> None:
        node, job = self.ctx.job, self.ctx.queue.pop(0)
        ended = {label.removeprefix("results__") for label in node.base.links.get_outgoing().all_link_labels()}
        rest = [case for case in job["cases"] if case["label"] not in ended]
        done = len(job["cases"]) - len(rest)
        self.node.base.extras.set(DONE_EXTRA, self.node.base.extras.get(DONE_EXTRA, 0) + done)
        self.ctx.fruitless = 0 if done else self.ctx.fruitless + 1
        if not rest:
            return
        job = {**job, "cases": rest, "tries": 0 if done else job["tries"] + 1}
        codes = WorkerJob.exit_codes
        refusals = (codes.ERROR_MODEL.status, codes.ERROR_WEIGHTS.status, codes.ERROR_VERSION.status)
        if node.exit_status == codes.ERROR_WEIGHTS.status and job["weights"] not in (None, job["model"]):
            self.handle_lost_weights(job)
        elif node.exit_status in refusals or node.is_killed or self.ctx.fruitless >= _MOST_FRUITLESS_JOBS:
            self.give_up(job, others_too=True)
        elif "summary" not in ended:
            self.handle_no_start(job)
        else:
            self.handle_interrupted(job)

    def handle_lost_weights(self, job: dict[str, Any]) -> None:
        """The computer's copy was purged or changed. The next workflow will send a new one."""
        orm.load_node(uuid=job["weights"]).base.extras.set(orm.RemoteData.KEY_EXTRA_CLEANED, True)
        self.ctx.queue = [
            {**each, "weights": each["model"]} if each["weights"] == job["weights"] else each
            for each in (job, *self.ctx.queue)
        ]
        self.report(f"{self.failure}; sending the weights with the job")

    def handle_no_start(self, job: dict[str, Any]) -> None:
        """No case is to blame, so a smaller job would not help."""
        if job["tries"] >= 2:
            self.give_up(job, others_too=True)
            return
        self.ctx.queue.insert(0, job)
        self.report(f"{self.failure}; trying once more")

    def handle_interrupted(self, job: dict[str, Any]) -> None:
        """Walltime, memory, a crash or a cancellation: keep what ended, and halve the rest if nothing did."""
        cases = job["cases"]
        if job["tries"] and len(cases) > 1:
            self.ctx.queue[:0] = [{**job, "cases": cases[half::2], "tries": 0} for half in (1, 0)]
            self.report(f"{self.failure}; resubmitting its {len(cases)} cases as two jobs")
        elif job["tries"] < _TRIES:
            self.ctx.queue.insert(0, job)
            self.report(f"{self.failure}; resubmitting the {len(cases)} cases that are left")
        else:
            self.give_up(job, others_too=False)

    def give_up(self, job: dict[str, Any], others_too: bool) -> None:
        """Drop this job's cases and, with `others_too`, the waiting ones of the same model."""
        if others_too:
            self.ctx.queue = [other for other in self.ctx.queue if other["model"] != job["model"]]
            self.ctx.fruitless = 0
        self.ctx.reasons.append(self.failure)
        self.report(f"{self.failure}; giving up")

    @property
    def failure(self) -> str:
        node = self.ctx.job
        cause = node.exit_message or (node.exception or "it was killed").strip().splitlines()[-1]
        return f"{cause} (job {node.pk})"

    def finish(self) -> ExitCode | None:
        reasons = self.ctx.reasons[:3] + (["the workflow was stopped"] if self.ctx.queue else [])
        return self.exit_codes.ERROR_CASES_UNFINISHED.format(reasons="; ".join(reasons)) if reasons else None
