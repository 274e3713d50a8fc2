"""Workflows in stages: a step asks for cases, those that are not stored yet run, and a later step gathers them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from aiida import orm
from aiida.engine import ExitCode

from aiida_lupine.engine.links import cheap_commits
from aiida_lupine.engine.stopping import stop_requested
from aiida_lupine.graph.cases import Case, Dft, Mlip
from aiida_lupine.graph.extras import STAGE_EXTRA
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node
from aiida_lupine.records.plans import Stage
from aiida_lupine.records.tasks import Task
from aiida_lupine.reports.words import counted
from aiida_lupine.workchains.dft_lanes import DftRunner
from aiida_lupine.workchains.execution import ExecutionWorkChain
from aiida_lupine.workchains.lanes import MlipRunner
from aiida_lupine.workchains.runners import Runner

RUNNERS: dict[str, type[Runner]] = {Mlip.name: MlipRunner, Dft.name: DftRunner}
"""By the name of their method."""

Requests: TypeAlias = Mapping[str, Mapping[str, Case]]
"""Cases by group, and then by label."""


class Gathered(NamedTuple):
    """One group's cases, by label."""

    results: dict[str, orm.Data]
    reasons: dict[str, str]
    """Why the others have no result."""

    @property
    def failures(self) -> orm.Dict:
        return orm.Dict(self.reasons)


def all_reasons(groups: Mapping[str, Gathered]) -> dict[str, str]:
    return {f"{group} {label}": reason for group, each in groups.items() for label, reason in each.reasons.items()}


class CaseWorkChain(ExecutionWorkChain):
    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.exit_code(310, "ERROR_STOPPED", message="stopped; the same command continues with the unfinished cases")
        spec.exit_code(400, "ERROR_CASES_FAILED", message="{reason}")
        spec.exit_code(401, "ERROR_SOME_CASES_FAILED", message="there are results, but none for {names}")

    @classmethod
    def stage(cls, request: Any) -> tuple[Any, ...]:
        """The outline steps that compute the cases which the step `request` asks for."""
        return request, cls.run_cases, cls.check_stop

    def cases(
        self, structures: Mapping[str, orm.Data], task: orm.Dict | Task, model: ModelData | None = None
    ) -> dict[str, Case]:
        """A case for each stored structure, by default with the workflow's `model`."""
        method = Mlip(model or self.inputs.model, self.setting("device", "cpu"))
        node = task if isinstance(task, orm.Dict) else as_node(task).store()
        return {label: Case(structures[label], method, node) for label in sorted(structures)}

    @cheap_commits()
    def request(self, stage: str, requests: Requests) -> ExitCode | None:
        """Plan the cases that the graph does not hold yet."""
        self.ctx.requested = {
            group: {label: case.key for label, case in each.items()} for group, each in requests.items()
        }
        distinct: dict[str, Case] = {}
        for each in requests.values():
            for case in each.values():
                distinct.setdefault(case.key, case)
        count, earlier = 0, max((child.pk for child in self.node.called), default=0)
        for name, runner in self._runners().items():
            own = [case for case in distinct.values() if case.method.name == name]
            runner.begin(own)
            stored = runner.results()
            pending = [case for case in own if case.key not in stored]
            count += len(pending)
            if pending and (fault := runner.prepare(pending)):
                return fault
        self.report(f"{stage}: {counted(count, 'case')} to compute, {len(distinct) - count} reused")
        self.node.base.extras.set(STAGE_EXTRA, Stage(name=stage, cases=count, after=earlier).to_dict())
        return None

    def run_cases(self) -> None:
        for runner in self._runners().values():
            runner.launch()

    def check_stop(self) -> ExitCode | None:
        return self.exit_codes.ERROR_STOPPED if stop_requested(self.node) else None

    @cheap_commits()
    def gather(self) -> dict[str, Gathered]:
        """Each group of the last request."""
        runners = self._runners().values()
        found = {key: node for runner in runners for key, node in runner.results().items()}
        missing = {key for keys in self.ctx.requested.values() for key in keys.values() if key not in found}
        reasons = {key: why for runner in runners if missing for key, why in runner.reasons(missing).items()}
        return {
            group: Gathered(
                results={label: found[key] for label, key in keys.items() if key in found},
                reasons={label: reasons[key] for label, key in keys.items() if key in missing},
            )
            for group, keys in self.ctx.requested.items()
        }

    def fail(self, reasons: Mapping[str, str]) -> ExitCode:
        name, reason = next(iter(reasons.items()))
        return self.exit_codes.ERROR_CASES_FAILED.format(
            reason=f"{len(reasons)} cases failed; the first, {name}: {reason}"
        )

    def _runners(self) -> dict[str, Runner]:
        return {name: kind(self) for name, kind in RUNNERS.items()}
