"""Find each candidate's ordering temperature by Monte Carlo."""

from collections.abc import Mapping

from aiida import orm

from aiida_lupine.calcfunctions.rungs.ordering import ordering_rung, prepare_ordering
from aiida_lupine.graph.cases import Case
from aiida_lupine.workchains.rungs.base import Rung
from aiida_lupine.workchains.stages import Gathered, Requests


class Ordering(Rung):
    name, activity = "ordering", "Monte Carlo"

    def request(self) -> Requests:
        alloys = prepare_ordering(self.fit.system, self.fit.expansion, self.scores, self.ctx.chosen, self.settings)
        cases: dict[str, Case] = {}
        for label, nodes in alloys.items():
            cases |= self.chain.cases({label: nodes["cell"]}, nodes["task"])
        return {"alloys": cases}

    def collect(self, gathered: Mapping[str, Gathered]) -> orm.Dict:
        alloys = gathered["alloys"]
        return ordering_rung(self.scores, self.ctx.chosen, self.fit.expansion, alloys.failures, **alloys.results)
