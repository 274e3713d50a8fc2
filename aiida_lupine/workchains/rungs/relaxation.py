"""Relax quasirandom cells of every candidate, and choose those that go higher."""

from collections.abc import Mapping

from aiida import orm

from aiida_lupine.calcfunctions.rungs.candidates import choose_for_rungs
from aiida_lupine.calcfunctions.rungs.relaxation import decorate_candidates, relaxation_rung
from aiida_lupine.records.tasks import DecorationsTask
from aiida_lupine.workchains.rungs.base import Rung
from aiida_lupine.workchains.stages import Gathered, Requests


class Relaxation(Rung):
    name, activity = "relaxation", "relaxing"

    def is_wanted(self) -> bool:
        return True

    def request(self) -> Requests:
        self.ctx.cells = dict(decorate_candidates(self.fit.system, self.scores, self.settings))
        return {"cells": self.chain.cases(self.ctx.cells, DecorationsTask(fmax=self.tolerances.fmax, keep_cells=True))}

    def collect(self, gathered: Mapping[str, Gathered]) -> orm.Dict:
        cells = gathered["cells"]
        self.ctx.relaxed = relaxation_rung(self.fit.system, self.scores, cells.failures, **cells.results)
        self.ctx.chosen = choose_for_rungs(self.scores, self.ctx.relaxed, self.settings)
        return self.ctx.relaxed
