"""Elastic tensors of any crystals."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from aiida import orm
from aiida.engine import ExitCode

from aiida_lupine.calcfunctions.crystals import summarise_crystals
from aiida_lupine.calculations.model_data import ModelData
from aiida_lupine.correction.calibration import Calibration
from aiida_lupine.errors import InputError
from aiida_lupine.potentials.names import ModelSpec, resolve_single
from aiida_lupine.queries.crystals import load_calibration
from aiida_lupine.queries.graph import inputs_of
from aiida_lupine.workchains.base import CaseWorkChain
from aiida_lupine.workchains.crystal_inputs import Source, crystal_inputs
from aiida_lupine.workchains.protocols import load_protocol, settings_fault, settings_validator
from aiida_lupine.worker.protocol import ElasticTask


def elastic_task(protocol: str = "default", overrides: Mapping[str, Any] | None = None) -> orm.Dict:
    settings = load_protocol("elastic", protocol, overrides)["task"]
    if fault := settings_fault(ElasticTask, settings):
        raise InputError(fault)
    return orm.Dict(settings)


def _calibration_fault(inputs: Mapping[str, Any], _: Any = None) -> str | None:
    if "calibration" not in inputs:
        return None
    calibration = Calibration.model_validate(inputs["calibration"].get_dict())
    return calibration.mismatch(inputs["model"].spec.sha256, ElasticTask(**inputs["task"].get_dict()).identity())


class CrystalsWorkChain(CaseWorkChain):
    """What a campaign and a calibration share: one elastic case for each structure."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("model", valid_type=ModelData)
        spec.input(
            "task", valid_type=orm.Dict, validator=settings_validator(ElasticTask), help="Strains and tolerances."
        )
        spec.input_namespace("structures", valid_type=orm.StructureData)

    def request_crystals(self) -> ExitCode | None:
        model, task = self.inputs.model, self.inputs.task
        structures = sorted(inputs_of(self.node).get("structures", {}).items())
        return self.request("elastic tensors", {name: (each, model, task) for name, each in structures})


class ElasticWorkChain(CrystalsWorkChain):
    """Relax each crystal and fit its elastic tensor; with a calibration, correct its moduli and give error bars."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("sources", valid_type=orm.List, required=False, help="Where each structure came from, in order.")
        spec.input("calibration", valid_type=orm.Dict, required=False, help="The output of `lupine.calibration`.")
        spec.inputs.validator = _calibration_fault
        spec.outline(*cls.stage(cls.request_crystals), cls.summarise)
        spec.output("summary", valid_type=orm.Dict, help="Its creator's inputs are the crystals' results.")

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        model: str | ModelSpec | None = None,
        structures: Source | Iterable[Source] = (),
        *,
        calibration: str | int | Path | orm.Node | None = None,
        protocol: str = "default",
        overrides: Mapping[str, Any] | None = None,
        **execution: Any,
    ) -> Any:
        """A ready builder. `structures` are files, ASE atoms, `StructureData` or groups.

        `calibration` is a workflow or a `calibration.json`. With no `model`, it is the one that it was fitted for.
        """
        inputs = crystal_inputs(structures) | {"task": elastic_task(protocol, overrides)}
        chosen: Any = model
        if calibration is not None:
            inputs["calibration"], fitted_for = load_calibration(calibration)
            chosen = fitted_for if model is None else model
        inputs["model"] = chosen if isinstance(chosen, ModelData) else ModelData.get(resolve_single(chosen))
        if fault := _calibration_fault(inputs):
            raise InputError(fault)
        builder = cls.execution_builder(code, **execution)
        builder.update(inputs)
        return builder

    def summarise(self) -> ExitCode | None:
        results, reasons = self.gather()
        entries = self.inputs.sources.get_list() if "sources" in self.inputs else []
        reasons |= {entry["label"]: entry["refused"] for entry in entries if "refused" in entry}
        summary = summarise_crystals(orm.Dict(reasons), self.inputs.get("calibration"), **results)
        self.out("summary", summary)
        if failed := sum(row["status"] == "failed" for row in summary["rows"].values()):
            return self.exit_codes.ERROR_SOME_CASES_FAILED.format(
                names=f"{failed} of {len(summary['rows'])} structures"
            )
        return None
