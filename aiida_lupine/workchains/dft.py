"""DFT of crystals that an MLIP has relaxed, guided by that MLIP."""

from typing import Any

from aiida import orm
from aiida.engine import ExitCode, ToContext, while_

from aiida_lupine.calcfunctions.dft import advance_dft, begin_dft, give_up_dft
from aiida_lupine.graph.cases import Case, Dft
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.walks import inputs_of, outputs_of
from aiida_lupine.records.dft import DftSettings
from aiida_lupine.records.tasks import HessianTask
from aiida_lupine.workchains.protocols import settings_validator
from aiida_lupine.workchains.stages import CaseWorkChain


def _define_dft(spec: Any, required: bool) -> None:
    spec.input_namespace("dft", required=required, populate_defaults=False, help="What DFT is spent, and where.")
    spec.input("dft.code", valid_type=orm.AbstractCode, help="pw.x")
    spec.input_namespace("dft.pseudos", valid_type=orm.Data, help="By element.")
    spec.input("dft.settings", valid_type=orm.Dict, validator=settings_validator(DftSettings))
    spec.input("dft.options", valid_type=orm.Dict, help="`metadata.options` of every DFT job.")


class DftWorkChain(CaseWorkChain):
    """Relax each crystal with DFT, and give its energy or its elastic tensor. All crystals step together."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("model", valid_type=ModelData, serializer=ModelData.get, help="The guide.")
        spec.input_namespace("structures", valid_type=orm.StructureData, help="Near their minimum.")
        _define_dft(spec, required=True)
        spec.outline(
            *cls.stage(cls.request_guides),
            cls.take_guides,
            while_(cls.has_crystals)(*cls.stage(cls.request_round), cls.take_round),
        )
        spec.output_namespace(
            "outcomes", valid_type=orm.Dict, dynamic=True, help="Each crystal's values, or why it has none."
        )

    def _crystals(self) -> dict[str, orm.StructureData]:
        return inputs_of(self.node)["structures"]

    def request_guides(self) -> ExitCode | None:
        cells = {}
        for label, crystal in sorted(self._crystals().items()):
            begun = begin_dft(crystal, self.inputs.dft.settings)
            if "outcome" in begun:
                self.out(f"outcomes.{label}", begun["outcome"])
            else:
                cells[label] = begun["cell"]
        return self.request("the model's stiffness, to guide DFT", {"guides": self.cases(cells, HessianTask())})

    def take_guides(self) -> None:
        guides, reasons = self.gather()["guides"]
        crystals, self.ctx.steps, self.ctx.round = self._crystals(), {}, 0
        for label, reason in reasons.items():
            self.out(f"outcomes.{label}", give_up_dft(crystals[label], orm.Str(reason)))
        for label, guide in guides.items():
            self._advance(label, crystal=crystals[label], guide=guide, settings=self.inputs.dft.settings)

    def _advance(self, label: str, **inputs: orm.Data) -> None:
        """A crystal that goes on is kept in the context as the PK of its last step, which links to all that it has."""
        outputs, step = advance_dft.run_get_node(**inputs)
        if "outcome" in outputs:
            self.out(f"outcomes.{label}", outputs["outcome"])
        else:
            self.ctx.steps[label] = step.pk

    def has_crystals(self) -> bool:
        return bool(self.ctx.steps)

    def request_round(self) -> ExitCode | None:
        given, requests = self.inputs.dft, {}
        parameters = as_record(DftSettings, given.settings).parameters
        for label, pk in self.ctx.steps.items():
            planned = outputs_of(orm.load_node(pk))
            elements = next(iter(planned["cells"].values())).get_symbols_set()
            method = Dft({element: given.pseudos[element] for element in elements}, parameters)
            requests[label] = {name: Case(cell, method, planned["task"]) for name, cell in planned["cells"].items()}
        self.ctx.round += 1
        return self.request(f"DFT, round {self.ctx.round}", requests)

    def take_round(self) -> None:
        for label, (results, reasons) in self.gather().items():
            earlier = inputs_of(orm.load_node(self.ctx.steps.pop(label)))
            if reasons:
                self.out(f"outcomes.{label}", give_up_dft(earlier["crystal"], orm.Str(reasons[min(reasons)])))
            else:
                self._advance(label, **earlier, **results)


class DftUser(CaseWorkChain):
    """A workflow that can spend DFT on what its `model` gave."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        _define_dft(spec, required=False)

    def wants_dft(self) -> bool:
        return "code" in self.inputs.get("dft", {})

    def submit_dft(self, structures: dict[str, orm.StructureData]) -> Any:
        """Return this from a step. The next one finds the `dft_outcomes`."""
        if not structures:
            return None
        inputs = self.execution_inputs() | {"model": self.inputs.model, "dft": self.inputs.dft}
        return ToContext(dft=self.submit(DftWorkChain, structures=structures, **inputs))

    def dft_outcomes(self) -> dict[str, orm.Dict]:
        """One for each structure that was submitted, also if the DFT workflow broke down."""
        if "dft" not in self.ctx:
            return {}
        run = self.ctx.dft
        found = outputs_of(run).get("outcomes", {})
        reason = run.exit_message or f"the DFT workflow did not finish; see `verdi process report {run.pk}`"
        return {
            label: found[label] if label in found else give_up_dft(crystal, orm.Str(reason))
            for label, crystal in sorted(inputs_of(run)["structures"].items())
        }
