"""Run the cases of potentials in lanes of worker jobs."""

from collections.abc import Collection, Sequence

from aiida import orm
from aiida.engine import ExitCode, append_

from aiida_lupine.calculations.options import options_fault
from aiida_lupine.calculations.packing import LONGEST_JOB_SECONDS, PackedJob, pack
from aiida_lupine.calculations.resources import cores_of
from aiida_lupine.calculations.reuse import current_results, refresh_versions
from aiida_lupine.engine.hosts import local_cores
from aiida_lupine.graph.cases import FAILURE_LABEL, Case, Mlip, find_results
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.records.cases import CaseOrigin
from aiida_lupine.records.plans import LanePlan, PlannedCase, PlannedJob
from aiida_lupine.workchains.restart import RestartWorkChain
from aiida_lupine.workchains.runners import Runner, lane_reasons
from aiida_lupine.workchains.weights import send_weights, sent_weights


def _by_method(cases: Sequence[Case]) -> dict[Mlip, list[Case]]:
    groups: dict[Mlip, list[Case]] = {}
    for case in cases:
        assert isinstance(case.method, Mlip)
        groups.setdefault(case.method, []).append(case)
    return groups


class MlipRunner(Runner):
    def begin(self, cases: Sequence[Case]) -> None:
        ctx, groups = self.chain.ctx, _by_method(cases)
        ctx.keys_by_model = {method.model.uuid: [case.key for case in each] for method, each in groups.items()}
        ctx.plans, ctx.lanes, ctx.transfers = [], [], []
        for method in groups:
            if code := self.chain.code_for(method.model):
                refresh_versions(code, method.model.spec)

    def results(self) -> dict[str, orm.Data]:
        found: dict[str, orm.Data] = {}
        for uuid, keys in self.chain.ctx.keys_by_model.items():
            model = orm.load_node(uuid=uuid)
            found |= current_results(find_results(keys), model.spec, self.chain.code_for(model))
        return found

    def prepare(self, pending: Sequence[Case]) -> ExitCode | None:
        chain, groups = self.chain, _by_method(pending)
        if "code" not in chain.inputs:
            return chain.exit_codes.ERROR_NO_CODE
        options = chain.setting("options", {})
        for method in groups:
            if fault := method.model.trust_fault() or options_fault(
                options, chain.code_for(method.model).computer.scheduler_type
            ):
                return chain.exit_codes.ERROR_OPTIONS.format(reason=fault)
        longest = min(LONGEST_JOB_SECONDS, options.get("max_wallclock_seconds", float("inf")) / 2) * cores_of(options)
        for lane in pack(groups, self._lane_count(), chain.setting("cases_per_job"), longest):
            plan = LanePlan(jobs=list(map(self._planned, lane)), device=chain.setting("device", "cpu"), options=options)
            chain.ctx.plans.append(plan.to_dict())
        for model in {method.model.spec.fingerprint: method.model for method in groups}.values():
            send_weights(chain, model, chain.code_for(model).computer, options)
        return None

    def launch(self) -> None:
        chain = self.chain
        plans = [LanePlan.from_dict(each) for each in chain.ctx.plans]
        copies = {}
        for uuid in {job.model for plan in plans for job in plan.jobs if job.weights}:
            model = orm.load_node(uuid=uuid)
            copies[uuid] = (sent_weights(model, chain.code_for(model).computer) or model).uuid
        for plan in plans:
            jobs = [PlannedJob.of(job, weights=copies.get(job.model)) for job in plan.jobs]
            lane = chain.submit(
                RestartWorkChain, plan=as_node(plan.of(plan, jobs=jobs)), metadata={"call_link_label": "lane"}
            )
            chain.to_context(lanes=append_(lane))
        chain.ctx.plans = []

    def reasons(self, missing: Collection[str]) -> dict[str, str]:
        reasons: dict[str, str] = {}
        for lane in self.chain.ctx.lanes:
            jobs = as_record(LanePlan, lane.inputs.plan).jobs
            reasons |= lane_reasons(lane, [case for job in jobs for case in job.cases])
        stale = "the model's weights changed between jobs, or the version of its package did; run it again"
        reasons |= dict.fromkeys(find_results(missing), stale)
        for key, failures in find_results(missing, FAILURE_LABEL).items():
            if failures[-1].node.ctime > self.chain.node.ctime:
                reasons[key] = str(as_record(CaseOrigin, failures[-1].node).reason)
        return reasons

    def _planned(self, job: PackedJob) -> PlannedJob:
        model = job.method.model
        return PlannedJob(
            model=model.uuid,
            code=self.chain.code_for(model).uuid,
            weights=model.uuid if model.spec.files else None,
            cases=[PlannedCase(key=case.key, structure=case.structure.uuid, task=case.task.uuid) for case in job.cases],
        )

    def _lane_count(self) -> int:
        chain = self.chain
        is_gpu = chain.setting("device") == "cuda"  # Then one job has this machine to itself.
        return self.lane_count(chain.inputs.code, local_cores() if is_gpu else cores_of(chain.setting("options", {})))
