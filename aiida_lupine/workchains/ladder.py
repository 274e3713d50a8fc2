"""The costlier checks that scored compositions climb."""

from typing import Any

from aiida import orm
from aiida.engine import ExitCode, ToContext, if_

from aiida_lupine.calcfunctions import higher_rungs, rungs
from aiida_lupine.calcfunctions.alloy_system import collect_phases
from aiida_lupine.calcfunctions.storage import FIT_PARTS
from aiida_lupine.calculations.model_data import ModelData
from aiida_lupine.queries.graph import inputs_of
from aiida_lupine.workchains import screen_settings
from aiida_lupine.workchains.base import CaseWorkChain
from aiida_lupine.workchains.elastic import ElasticWorkChain, elastic_task
from aiida_lupine.workchains.protocols import settings_validator

_SECOND = "second_"


def task_node(kind: str, **settings: Any) -> orm.Dict:
    return orm.Dict({"kind": kind, **settings}).store()


class LadderWorkChain(CaseWorkChain):
    """Relax each scored composition; then, as the settings ask, ordered competitors, ordering and elastic tensor."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("model", valid_type=ModelData)
        spec.input("second_model", valid_type=ModelData, required=False, help="Also relaxes the cells.")
        spec.input("scores", valid_type=orm.Dict, help="From `score_compositions`.")
        for part in FIT_PARTS:
            spec.input(f"fit.{part}", valid_type=orm.Data)
        for name in ("ladder", "relaxation"):
            spec.input(name, valid_type=orm.Dict, validator=settings_validator(screen_settings.SECTIONS[name]))
        spec.outline(
            *cls.stage(cls.request_relaxations),
            cls.collect_relaxations,
            if_(cls.wants_ordered_hull)(*cls.stage(cls.request_ordered_phases), cls.collect_ordered_phases),
            if_(cls.wants_ordering)(*cls.stage(cls.request_ordering), cls.collect_ordering),
            if_(cls.wants_elastic)(cls.run_elastic, cls.check_stop, cls.collect_elastic),
            cls.finish,
        )
        spec.output_namespace("rungs", valid_type=orm.List, dynamic=True, help="Each has one entry per scored row.")

    def request_relaxations(self) -> ExitCode | None:
        system = self.inputs.fit.system
        cells = rungs.decorate_candidates(system, self.inputs.scores, self.inputs.ladder)
        task = task_node("decorations", fmax=self.inputs.relaxation["fmax"])
        requests = {name: (node, self.inputs.model, task) for name, node in cells.items()}
        if "second_model" in self.inputs:
            cells["pure"] = rungs.build_pure_cells(system)
            requests |= {_SECOND + name: (node, self.inputs.second_model, task) for name, node in cells.items()}
        return self.request("ladder: relaxing", requests)

    def collect_relaxations(self) -> None:
        system, gathered = self.inputs.fit.system, self.gather()
        results, reasons = ({k: v for k, v in each.items() if not k.startswith(_SECOND)} for each in gathered)
        self.ctx.relaxed = rungs.relaxation_rung(system, self.inputs.scores, orm.Dict(reasons), **results)
        self.out("rungs.relaxation", self.ctx.relaxed)
        if "second_model" in self.inputs:
            results, reasons = (
                {k.removeprefix(_SECOND): v for k, v in each.items() if k.startswith(_SECOND)} for each in gathered
            )
            self.out("rungs.second", rungs.second_opinion(system, self.ctx.relaxed, orm.Dict(reasons), **results))
        self.ctx.climbers = higher_rungs.select_climbers(self.ctx.relaxed, self.inputs.ladder)

    def wants_ordered_hull(self) -> bool:
        return bool(self.ctx.climbers["ordered_hull"])

    def request_ordered_phases(self) -> ExitCode | None:
        fit = self.inputs.fit
        phases = higher_rungs.build_ordered_phases(fit.system, fit.expansion, self.inputs.scores, self.ctx.climbers)
        task = task_node("relax", fmax=self.inputs.relaxation["phase_fmax"])
        return self.request(
            "ladder: ordered phases", {name: (s, self.inputs.model, task) for name, s in phases.items()}
        )

    def collect_ordered_phases(self) -> None:
        (results, reasons), fit = self.gather(), self.inputs.fit
        phases = collect_phases(orm.Dict(reasons), **results)
        entries = higher_rungs.ordered_hull_rung(
            fit.system, fit.hull, phases, self.inputs.scores, self.ctx.relaxed, self.ctx.climbers
        )
        self.out("rungs.ordered_hull", entries)

    def wants_ordering(self) -> bool:
        return bool(self.ctx.climbers["ordering"])

    def request_ordering(self) -> ExitCode | None:
        fit, labels = self.inputs.fit, self.ctx.climbers["ordering"]
        nodes = higher_rungs.prepare_ordering(
            fit.system, fit.expansion, self.inputs.scores, self.ctx.climbers, self.inputs.ladder
        )
        alloys = [label for label in labels if f"{label}_cell" in nodes]
        return self.request(
            "ladder: Monte Carlo", {k: (nodes[f"{k}_cell"], self.inputs.model, nodes[f"{k}_task"]) for k in alloys}
        )

    def collect_ordering(self) -> None:
        results, reasons = self.gather()
        entries = higher_rungs.ordering_rung(
            self.inputs.scores, self.ctx.climbers, self.inputs.fit.expansion, orm.Dict(reasons), **results
        )
        self.out("rungs.ordering", entries)

    def wants_elastic(self) -> bool:
        return bool(self.ctx.climbers["elastic"])

    def run_elastic(self) -> Any:
        cells = higher_rungs.build_elastic_cells(
            self.inputs.fit.system, self.inputs.scores, self.ctx.climbers, self.inputs.ladder
        )
        inputs = {"model": self.inputs.model, "task": elastic_task(), "structures": cells, **self.execution_inputs()}
        return ToContext(elastic=self.submit(ElasticWorkChain, **inputs))

    def collect_elastic(self) -> ExitCode | None:
        child = self.ctx.elastic
        if "summary" not in child.outputs:
            return self.fail({"the elastic rung": child.exit_message or f"see process {child.pk}"})
        summary = child.outputs.summary
        results = {label: node for label, node in inputs_of(summary.creator).items() if label != "failures"}
        self.out("rungs.elastic", higher_rungs.elastic_rung(self.inputs.scores, self.ctx.climbers, summary, **results))
        return None

    def finish(self) -> ExitCode | None:
        failed = [
            row["formula"]
            for rung in self.outputs["rungs"].values()
            for row, entry in zip(self.inputs.scores["rows"], rung.get_list(), strict=True)
            if any(key.endswith("_failure") for key in entry)
        ]
        return (
            self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=", ".join(dict.fromkeys(failed))) if failed else None
        )
