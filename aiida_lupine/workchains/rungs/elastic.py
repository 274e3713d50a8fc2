"""Compute the elastic tensors of the first rung's cells, as `lupine.elastic` does."""

from collections.abc import Mapping

from aiida import orm

from aiida_lupine.calcfunctions.rungs.elastic import build_elastic_cells, elastic_rung
from aiida_lupine.graph.nodes import as_node
from aiida_lupine.workchains.elastic import elastic_task
from aiida_lupine.workchains.rungs.base import Rung
from aiida_lupine.workchains.stages import Gathered, Requests


class Elastic(Rung):
    name, activity = "elastic", "elastic tensors"

    def request(self) -> Requests:
        candidates = build_elastic_cells(self.fit.system, self.scores, self.ctx.climbers, self.settings)
        task = as_node(elastic_task()).store()
        return {label: self.chain.cases(cells, task) for label, cells in candidates.items()}

    def collect(self, gathered: Mapping[str, Gathered]) -> orm.Dict:
        results = {label: cells.results for label, cells in gathered.items() if cells.results}
        failures = {label: min(cells.reasons.values()) for label, cells in gathered.items() if not cells.results}
        return elastic_rung(self.fit.system, self.scores, orm.Dict(failures), **results)
