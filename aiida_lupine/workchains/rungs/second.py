"""Relax the first rung's cells, and the elements, with another model."""

from collections.abc import Mapping

from aiida import orm

from aiida_lupine.calcfunctions.rungs.second import PURE, build_pure_cells, second_opinion
from aiida_lupine.records.tasks import DecorationsTask
from aiida_lupine.workchains.rungs.base import Rung
from aiida_lupine.workchains.stages import Gathered, Requests


class SecondOpinion(Rung):
    name, activity = "second", "a second opinion"

    def is_wanted(self) -> bool:
        return "second_model" in self.chain.inputs

    def request(self) -> Requests:
        cells = self.ctx.cells | {PURE: build_pure_cells(self.fit.system)}
        task = DecorationsTask(fmax=self.tolerances.fmax)
        return {"cells": self.chain.cases(cells, task, self.chain.inputs.second_model)}

    def collect(self, gathered: Mapping[str, Gathered]) -> orm.Dict:
        cells = gathered["cells"]
        return second_opinion(self.fit.system, self.scores, self.ctx.relaxed, cells.failures, **cells.results)
