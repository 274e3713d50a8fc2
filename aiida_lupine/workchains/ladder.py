"""The costlier checks that scored compositions climb."""

from typing import Any

from aiida import orm
from aiida.engine import ExitCode

from aiida_lupine.calcfunctions import rungs
from aiida_lupine.calcfunctions.storage import FIT_PARTS
from aiida_lupine.calculations.model_data import ModelData
from aiida_lupine.workchains import screen_settings
from aiida_lupine.workchains.base import CaseWorkChain
from aiida_lupine.workchains.protocols import settings_validator


def task_node(kind: str, **settings: Any) -> orm.Dict:
    return orm.Dict({"kind": kind, **settings}).store()


class LadderWorkChain(CaseWorkChain):
    """Relax each scored composition with the model, over several decorations."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("model", valid_type=ModelData)
        spec.input("scores", valid_type=orm.Dict, help="From `score_compositions`.")
        for part in FIT_PARTS:
            spec.input(f"fit.{part}", valid_type=orm.Data)
        for name in ("ladder", "relaxation"):
            spec.input(name, valid_type=orm.Dict, validator=settings_validator(screen_settings.SECTIONS[name]))
        spec.outline(*cls.stage(cls.request_relaxations), cls.collect_relaxations, cls.finish)
        spec.output_namespace("rungs", valid_type=orm.List, dynamic=True, help="Each has one entry per scored row.")

    def request_relaxations(self) -> ExitCode | None:
        cells = rungs.decorate_candidates(self.inputs.fit.system, self.inputs.scores, self.inputs.ladder)
        task = task_node("decorations", fmax=self.inputs.relaxation["fmax"])
        return self.request("ladder: relaxing", {name: (node, self.inputs.model, task) for name, node in cells.items()})

    def collect_relaxations(self) -> None:
        results, reasons = self.gather()
        entries = rungs.relaxation_rung(self.inputs.fit.system, self.inputs.scores, orm.Dict(reasons), **results)
        self.out("rungs.relaxation", entries)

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
