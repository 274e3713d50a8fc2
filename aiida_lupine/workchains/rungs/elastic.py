"""Compute the elastic tensors of the first rung's cells, as `lupine.elastic` does."""

from collections.abc import Mapping

from aiida import orm

from aiida_lupine.calcfunctions.alloy_moduli import build_target_cells, measure_element_errors
from aiida_lupine.calcfunctions.rungs.elastic import build_elastic_cells, elastic_rung
from aiida_lupine.graph.nodes import as_node
from aiida_lupine.workchains.elastic import elastic_task
from aiida_lupine.workchains.element_targets import dft_targets
from aiida_lupine.workchains.rungs.base import Rung
from aiida_lupine.workchains.stages import Gathered, Requests

_ELEMENTS = "elements"


class Elastic(Rung):
    name, activity = "elastic", "elastic tensors"

    def request(self) -> Requests:
        candidates = build_elastic_cells(self.fit.system, self.scores, self.ctx.chosen, self.settings)
        task = as_node(elastic_task()).store()
        self.ctx.targets = dft_targets(self.fit.system)
        groups = candidates | {_ELEMENTS: build_target_cells(self.fit.system, self.ctx.targets)}
        return {label: self.chain.cases(cells, task) for label, cells in groups.items()}

    def collect(self, gathered: Mapping[str, Gathered]) -> orm.Dict:
        errors = measure_element_errors(self.fit.system, self.ctx.targets, **gathered[_ELEMENTS].results)
        alloys = {label: cells for label, cells in gathered.items() if label != _ELEMENTS}
        results = {label: cells.results for label, cells in alloys.items() if cells.results}
        failures = {label: min(cells.reasons.values()) for label, cells in alloys.items() if not cells.results}
        return elastic_rung(self.fit.system, self.scores, orm.Dict(failures), errors, **results)
