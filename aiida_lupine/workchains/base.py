"""What every workflow shares: reusing stored cases, sending weights, and running the rest in lanes."""

import hashlib
import os
from collections.abc import Mapping
from typing import Any

from aiida import orm
from aiida.engine import ExitCode, WorkChain, append_

from aiida_lupine.calculations.cases import FAILURE_LABEL, Case, find_results
from aiida_lupine.calculations.job import SendWeights, cores_of
from aiida_lupine.calculations.model_data import ModelData
from aiida_lupine.calculations.options import options_fault
from aiida_lupine.calculations.packing import LONGEST_JOB_SECONDS, pack
from aiida_lupine.engine.links import QuickLinks, cheap_commits
from aiida_lupine.engine.stopping import stop_requested
from aiida_lupine.errors import InputError
from aiida_lupine.potentials.names import MATGL_FILES, ModelSpec, resolve_model
from aiida_lupine.profile import is_this_machine, load_code, local_code
from aiida_lupine.workchains.restart import RestartWorkChain

STAGE_EXTRA = "lupine_stage"
_WEIGHTS_LABEL = "lupine.weights."
_CLUSTER_JOBS = 8

Request = tuple[orm.Data, ModelData, orm.Dict]
"""A structure, a model and a task, all stored."""


def _validate_positive(value: orm.Int | None, port: Any) -> str | None:
    return f"`{port.name}` must be at least 1" if value is not None and value.value < 1 else None


def _validate_device(value: orm.Str, _: Any) -> str | None:
    return None if value.value in ("cpu", "cuda") else f"device must be cpu or cuda, not {value.value}"


def _validate_options(value: orm.Dict | None, _: Any) -> str | None:
    return None if value is None else options_fault(value.get_dict())


def _code_label(model: ModelSpec) -> str:
    return f"model_{hashlib.sha256(model.fingerprint.encode()).hexdigest()[:12]}"


class CaseWorkChain(WorkChain, QuickLinks):
    """A workflow in stages: a step calls `request`, the cases run, and a later step calls `gather`."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)

        def optional(name: str, kind: type, validator: Any, help: str) -> None:
            spec.input(
                name, valid_type=kind, required=False, serializer=orm.to_aiida_type, validator=validator, help=help
            )

        spec.input("code", valid_type=orm.AbstractCode, required=False, help="A Python that has the worker.")
        spec.input_namespace("codes", valid_type=orm.AbstractCode, required=False, help="For models that need another.")
        optional("options", orm.Dict, _validate_options, "`metadata.options` of every job.")
        optional("cases_per_job", orm.Int, _validate_positive, "By default cases are packed by estimated cost.")
        optional("max_jobs", orm.Int, _validate_positive, "Jobs in flight: by default the cores here, or 8 elsewhere.")
        optional("device", orm.Str, _validate_device, "`cpu` (the default) or `cuda`.")
        spec.exit_code(200, "ERROR_NO_CODE", message="cases must be computed, and no `code` was given")
        spec.exit_code(310, "ERROR_STOPPED", message="stopped; the same command continues with the unfinished cases")
        spec.exit_code(400, "ERROR_CASES_FAILED", message="{reason}")
        spec.exit_code(401, "ERROR_SOME_CASES_FAILED", message="there are results, but none for {names}")

    @classmethod
    def execution_builder(
        cls,
        code: orm.AbstractCode | str | None = None,
        codes: Mapping[str, orm.AbstractCode | str] | None = None,
        **execution: Any,
    ) -> Any:
        """A builder with the inputs that say where and how to run. With no code, this machine's is used.

        `codes` gives a model, by name, a Code of its own.
        """
        builder = cls.get_builder()
        builder.code = local_code() if code is None else load_code(code)
        builder.codes = {_code_label(resolve_model(name)): load_code(own) for name, own in (codes or {}).items()}
        if fault := options_fault(execution.get("options") or {}, builder.code.computer.scheduler_type):
            raise InputError(fault)
        for name, value in execution.items():
            if name not in CaseWorkChain.spec().inputs:
                raise InputError(f"unknown argument `{name}`")
            if value is not None:
                builder[name] = value
        return builder

    def setting(self, name: str, default: Any = None) -> Any:
        return self.inputs[name].value if name in self.inputs else default

    @cheap_commits()
    def request(self, stage: str, requests: Mapping[str, Request]) -> ExitCode | None:
        """Plan the named cases that the graph does not hold yet, and send the weights that they need."""
        cases = {name: Case(*each, self.setting("device", "cpu")) for name, each in requests.items()}
        self.ctx.keys_by_name = {name: case.key for name, case in cases.items()}
        models = {case.model.uuid: case.model for case in cases.values()}
        unchecked = [uuid for uuid, model in models.items() if model.spec.sha256 is None]
        self.ctx.unchecked = [[case.key for case in cases.values() if case.model.uuid == uuid] for uuid in unchecked]
        stored = self._current_results()
        pending = list({case.key: case for case in reversed(cases.values()) if case.key not in stored}.values())[::-1]
        self.report(f"{stage}: {len(pending)} cases to compute, {len(stored)} reused")
        earlier = max((child.pk for child in self.node.called), default=0)
        self.node.base.extras.set(STAGE_EXTRA, {"name": stage, "cases": len(pending), "after": earlier})
        self.ctx.plans, self.ctx.lanes, self.ctx.transfers = [], [], []
        if not pending:
            return None
        if "code" not in self.inputs:
            return self.exit_codes.ERROR_NO_CODE
        options = self.setting("options", {})
        longest = min(LONGEST_JOB_SECONDS, options.get("max_wallclock_seconds", float("inf")) / 2) * cores_of(options)
        for lane in pack(pending, self._lane_count(), self.setting("cases_per_job"), longest):
            self.ctx.plans.append([{"model": job[0].model.uuid, "cases": list(map(_plan, job))} for job in lane])
        for model in {case.model.spec.fingerprint: case.model for case in pending}.values():
            self._send_weights(model)
        return None

    def run_cases(self) -> None:
        shared = {"device": self.setting("device", "cpu"), "options": self.setting("options", {})}
        places = {}
        for uuid in {job["model"] for jobs in self.ctx.plans for job in jobs}:
            model = orm.load_node(uuid=uuid)
            weights = (self._sent_weights(model) or model).uuid if model.spec.provider == "matgl" else None
            places[uuid] = {"code": self.code_for(model).uuid, "weights": weights}
        for jobs in self.ctx.plans:
            plan = orm.Dict({"jobs": [job | places[job["model"]] for job in jobs], **shared})
            self.to_context(
                lanes=append_(self.submit(RestartWorkChain, plan=plan, metadata={"call_link_label": "lane"}))
            )
        self.ctx.plans = []

    @cheap_commits()
    def gather(self) -> tuple[dict[str, orm.Data], dict[str, str]]:
        """The result of each requested case that has one, and the reason for each that has none."""
        keys = self.ctx.keys_by_name
        found = self._current_results()
        missing = {key for key in keys.values() if key not in found}
        reasons: dict[str, str] = {}
        for lane in self.ctx.lanes if missing else ():
            labels = [case["label"] for job in lane.inputs.plan["jobs"] for case in job["cases"]]
            reason = lane.exit_message or f"process {lane.pk} did not finish"
            reasons |= {label.removeprefix("case_"): reason for label in labels}
        reasons |= dict.fromkeys(find_results(missing), "the model's weights changed between jobs; run it again")
        for key, node in find_results(missing, FAILURE_LABEL).items():
            if node.ctime > self.node.ctime:
                reasons[key] = node.base.attributes.get("reason")
        results = {name: found[key] for name, key in keys.items() if key in found}
        return results, {name: reasons[key] for name, key in keys.items() if key in missing}

    def execution_inputs(self) -> dict[str, Any]:
        """The inputs that say where and how to run, to pass on to another workflow."""
        return {
            name: self.inputs[name]
            for name in CaseWorkChain.spec().inputs
            if name in self.inputs and name != "metadata"
        }

    def fail(self, reasons: Mapping[str, str]) -> ExitCode:
        name, reason = next(iter(reasons.items()))
        return self.exit_codes.ERROR_CASES_FAILED.format(
            reason=f"{len(reasons)} cases failed; the first, {name}: {reason}"
        )

    def check_stop(self) -> ExitCode | None:
        return self.exit_codes.ERROR_STOPPED if stop_requested(self.node) else None

    @classmethod
    def stage(cls, request: Any) -> tuple[Any, ...]:
        """The outline steps that compute the cases which the step `request` asks for."""
        return request, cls.run_cases, cls.check_stop

    def code_for(self, model: ModelData) -> orm.AbstractCode:
        return self.inputs.get("codes", {}).get(_code_label(model.spec), self.inputs.code)

    def _current_results(self) -> dict[str, orm.Data]:
        """Where only the worker sees a model's weights, results count only if they had those of its newest one."""
        found = find_results(self.ctx.keys_by_name.values())
        for keys in self.ctx.unchecked:
            checksums = {key: found[key].base.attributes.get("model_sha256") for key in keys if key in found}
            newest = max(checksums, key=lambda key: found[key].ctime, default="")
            found = {key: node for key, node in found.items() if checksums.get(key) in (None, checksums.get(newest))}
        return found

    def _lane_count(self) -> int:
        if "max_jobs" in self.inputs or not is_this_machine(self.inputs.code.computer):
            return self.setting("max_jobs", _CLUSTER_JOBS)
        if self.setting("device") == "cuda":
            return 1
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return max(1, cores // cores_of(self.setting("options", {})))

    def _sent_weights(self, model: ModelData) -> orm.RemoteData | None:
        filters = {"label": _WEIGHTS_LABEL + model.spec.fingerprint, "dbcomputer_id": self.code_for(model).computer.pk}
        for transfer in orm.QueryBuilder().append(orm.Node, filters=filters).all(flat=True):
            if transfer.is_finished_ok and not transfer.outputs.remote_folder.is_cleaned:
                return transfer.outputs.remote_folder
        return None

    def _send_weights(self, model: ModelData) -> None:
        if model.spec.provider != "matgl" or self._sent_weights(model):
            return
        files = [["model", file, file] for file in MATGL_FILES]
        transfer = self.submit(
            SendWeights,
            source_nodes={"model": model},
            instructions=orm.Dict({"retrieve_files": False, "local_files": files}),
            metadata={
                "computer": self.code_for(model).computer,
                "label": _WEIGHTS_LABEL + model.spec.fingerprint,
                "call_link_label": "send_weights",
            },
        )
        self.to_context(transfers=append_(transfer))


def _plan(case: Case) -> dict[str, str]:
    return {"label": f"case_{case.key}", "structure": case.structure.uuid, "task": case.task.uuid}
