"""Run the cases of DFT in lanes, each of which has one calculation in flight."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from aiida import orm
from aiida.engine import ExitCode, ToContext, WorkChain, append_, while_

from aiida_lupine.calcfunctions.espresso import read_espresso
from aiida_lupine.calculations import espresso
from aiida_lupine.calculations.resources import ranks_of
from aiida_lupine.engine.stopping import stop_requested
from aiida_lupine.graph.cases import SCF_LABEL, Case, find_results
from aiida_lupine.graph.extras import DONE_EXTRA, REASONS_EXTRA
from aiida_lupine.graph.nodes import as_node, as_record
from aiida_lupine.records.dft import DftLanePlan, DftSettings
from aiida_lupine.records.plans import PlannedCase
from aiida_lupine.records.tasks import ScfTask
from aiida_lupine.workchains.runners import Runner, lane_reasons


class DftLaneWorkChain(WorkChain):
    """Compute a list of DFT cases in turn. One that fails does so alone."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("plan", valid_type=orm.Dict, help="`cases`, with the code and settings for all of them.")
        spec.outline(cls.setup, while_(cls.has_cases)(cls.run_case, cls.inspect_case))

    @cached_property
    def plan(self) -> DftLanePlan:
        return as_record(DftLanePlan, self.inputs.plan)

    def setup(self) -> None:
        self.ctx.done, self.ctx.reasons = 0, {}

    def has_cases(self) -> bool:
        return self.ctx.done < len(self.plan.cases) and not stop_requested(self.node)

    def run_case(self) -> Any:
        plan = self.plan
        case = plan.cases[self.ctx.done]
        builder = espresso.scf_builder(
            orm.load_node(uuid=plan.code),
            orm.load_node(uuid=case.structure),
            as_record(ScfTask, orm.load_node(uuid=case.task)),
            {element: orm.load_node(uuid=uuid) for element, uuid in plan.pseudos.items()},
            plan.parameters,
            plan.options,
        )
        return ToContext(run=self.submit(builder))

    def inspect_case(self) -> None:
        run, key = self.ctx.run, self.plan.cases[self.ctx.done].key
        if run.is_finished_ok:
            read_espresso(orm.Str(key), orm.Int(ranks_of(self.plan.options)), **espresso.scf_outputs(run))
        else:
            self.ctx.reasons[key] = espresso.why_failed(run)
        self.ctx.done += 1
        self.node.base.extras.set_many({DONE_EXTRA: self.ctx.done, REASONS_EXTRA: self.ctx.reasons})


class DftRunner(Runner):
    def begin(self, cases: Sequence[Case]) -> None:
        ctx = self.chain.ctx
        ctx.dft_keys, ctx.dft_plans, ctx.dft_lanes = [case.key for case in cases], [], []

    def results(self) -> dict[str, orm.Data]:
        """The oldest of each, so that a repeated run takes the same steps."""
        return {key: found[0].node for key, found in find_results(self.chain.ctx.dft_keys, SCF_LABEL).items()}

    def prepare(self, pending: Sequence[Case]) -> ExitCode | None:
        given = self.chain.inputs.dft
        options = given.options.get_dict()
        largest_first = sorted(pending, key=lambda case: -len(case.atoms))
        count = min(len(pending), self.lane_count(given.code, ranks_of(options)))
        for lane in (largest_first[first::count] for first in range(count)):
            elements = {element for case in lane for element in case.atoms.symbols}
            plan = DftLanePlan(
                cases=[PlannedCase(key=case.key, structure=case.structure.uuid, task=case.task.uuid) for case in lane],
                code=given.code.uuid,
                pseudos={element: given.pseudos[element].uuid for element in elements},
                parameters=as_record(DftSettings, given.settings).parameters,
                options=options,
            )
            self.chain.ctx.dft_plans.append(plan.to_dict())
        return None

    def launch(self) -> None:
        chain = self.chain
        for plan in map(DftLanePlan.from_dict, chain.ctx.dft_plans):
            lane = chain.submit(DftLaneWorkChain, plan=as_node(plan), metadata={"call_link_label": "lane"})
            chain.to_context(dft_lanes=append_(lane))
        chain.ctx.dft_plans = []

    def reasons(self, missing: Collection[str]) -> dict[str, str]:
        reasons: dict[str, str] = {}
        for lane in self.chain.ctx.dft_lanes:
            reasons |= lane_reasons(lane, as_record(DftLanePlan, lane.inputs.plan).cases)
        return reasons
