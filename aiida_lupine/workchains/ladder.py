"""The costlier checks that scored compositions go through."""

from typing import Any

from aiida import orm
from aiida.engine import ExitCode, while_

from aiida_lupine.graph.fits import FIT_PARTS
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.queries.ladder import with_findings
from aiida_lupine.records.settings import LadderSettings, RelaxationSettings
from aiida_lupine.workchains.protocols import settings_validator
from aiida_lupine.workchains.rungs import RUNGS
from aiida_lupine.workchains.stages import CaseWorkChain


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
        spec.input("thermodynamics", valid_type=orm.ArrayData, required=False, help="Behind the scores' verdicts.")
        spec.input("ladder", valid_type=orm.Dict, validator=settings_validator(LadderSettings))
        spec.input("relaxation", valid_type=orm.Dict, validator=settings_validator(RelaxationSettings))
        spec.outline(cls.setup, while_(cls.has_rung)(*cls.stage(cls.request_rung), cls.collect_rung), cls.finish)
        spec.output_namespace("rungs", valid_type=orm.Dict, dynamic=True, help="Each has an outcome per scored row.")

    def setup(self) -> None:
        self.ctx.rung = 0

    def has_rung(self) -> bool:
        return self.ctx.rung < len(RUNGS)

    def request_rung(self) -> ExitCode | None:
        rung = RUNGS[self.ctx.rung](self)
        return self.request(f"follow-up: {rung.activity}", rung.request())

    def collect_rung(self) -> None:
        rung = RUNGS[self.ctx.rung](self)
        self.out(f"rungs.{rung.name}", rung.collect(self.gather()))
        self.ctx.rung += 1
        while self.has_rung() and not RUNGS[self.ctx.rung](self).is_wanted():
            self.ctx.rung += 1

    def finish(self) -> ExitCode | None:
        if failed := [row.formula for row in with_findings(self.inputs.scores, self.outputs["rungs"]) if row.failures]:
            return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=", ".join(dict.fromkeys(failed)))
        return None
