"""Relax ordered phases on the parent lattice, and add them to the hull."""

from collections.abc import Mapping

from aiida import orm

from aiida_lupine.calcfunctions.alloy_system import collect_phases
from aiida_lupine.calcfunctions.rungs.ordered_hull import build_ordered_phases, ordered_hull_rung
from aiida_lupine.records.tasks import RelaxTask
from aiida_lupine.workchains.rungs.base import Rung
from aiida_lupine.workchains.stages import Gathered, Requests


class OrderedHull(Rung):
    name, activity = "ordered_hull", "ordered phases"

    def request(self) -> Requests:
        phases = build_ordered_phases(self.fit.system, self.fit.expansion, self.scores, self.ctx.chosen)
        return {"phases": self.chain.cases(phases, RelaxTask(fmax=self.tolerances.phase_fmax))}

    def collect(self, gathered: Mapping[str, Gathered]) -> orm.Dict:
        phases = collect_phases(gathered["phases"].failures, **gathered["phases"].results)
        return ordered_hull_rung(self.fit.system, self.fit.hull, phases, self.scores, self.ctx.relaxed, self.ctx.chosen)
