"""Elastic tensors of any crystals."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aiida import orm
from aiida.engine import ExitCode, if_

from aiida_lupine.calcfunctions.crystals import summarise_crystals
from aiida_lupine.calcfunctions.dft import choose_dft_crystals
from aiida_lupine.correction.validity import model_mismatch, protocol_mismatch
from aiida_lupine.errors import InputError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.named_files import unnamed_fault, was_named
from aiida_lupine.graph.nodes import as_node, as_record, content_of
from aiida_lupine.graph.walks import inputs_of, outputs_of
from aiida_lupine.potentials.names import CRYSTALS_MODEL, resolve_single
from aiida_lupine.queries.find_calibration import default_calibration, load_calibration
from aiida_lupine.records.calibration import calibration_from
from aiida_lupine.records.cases import Failure
from aiida_lupine.records.crystals import CampaignSummary, Source
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.reports.words import counted
from aiida_lupine.workchains.crystal_inputs import Crystals, crystal_inputs
from aiida_lupine.workchains.dft import DftUser
from aiida_lupine.workchains.dft_inputs import DftRequest, announce_tensors, dft_inputs
from aiida_lupine.workchains.protocols import checked, load_protocol, settings_validator
from aiida_lupine.workchains.stages import CaseWorkChain


def elastic_task(protocol: str = "default", overrides: Mapping[str, Any] | None = None) -> ElasticTask:
    return checked(ElasticTask, load_protocol("elastic", protocol, overrides)["task"])


def _calibration_fault(inputs: Mapping[str, Any], _: Any = None) -> str | None:
    if "calibration" not in inputs or "model" not in inputs or "task" not in inputs:
        return None
    calibration, task = calibration_from(content_of(inputs["calibration"])), as_record(ElasticTask, inputs["task"])
    return model_mismatch(calibration, inputs["model"].spec) or protocol_mismatch(calibration, task)


def _unless_it_runs_code(model: ModelData | str) -> ModelData | ModelSpec:
    """A name in a calibration file may be a path, and it is not the user who named that."""
    if isinstance(model, ModelData):
        return model
    spec = resolve_single(model)
    if spec.runs_code and not was_named(str(spec.sha256)):
        raise InputError(unnamed_fault(spec.name))
    return spec


def define_crystals(spec: Any) -> None:
    spec.input(
        "task",
        valid_type=orm.Dict,
        default=lambda: as_node(elastic_task()),
        validator=settings_validator(ElasticTask),
        help="Strains and tolerances.",
    )
    spec.input_namespace("structures", valid_type=orm.StructureData)


class CrystalsWorkChain(CaseWorkChain):
    """What a campaign and a calibration share: one elastic case for each structure."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("model", valid_type=ModelData, serializer=ModelData.get, help="A node, or a name or path.")
        define_crystals(spec)

    def request_crystals(self) -> ExitCode | None:
        structures = inputs_of(self.node).get("structures", {})
        return self.request("elastic tensors", {"crystals": self.cases(structures, self.inputs.task)})


class ElasticWorkChain(CrystalsWorkChain, DftUser):
    """Relax each crystal and fit its elastic tensor; with a calibration, correct its moduli and give error bars."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("sources", valid_type=orm.List, required=False, help="Where each structure came from, in order.")
        spec.input(
            "calibration",
            valid_type=(orm.ArrayData, orm.Dict),
            required=False,
            help="The output of `lupine.calibration`.",
        )
        spec.input(
            "calibration_is_optional",
            valid_type=bool,
            non_db=True,
            default=False,
            help="If the job turns out to have other weights, give the raw values and do not fail.",
        )
        spec.inputs.validator = _calibration_fault
        with_dft = if_(cls.wants_dft)(cls.run_dft, cls.check_stop, cls.take_dft)
        spec.outline(*cls.stage(cls.request_crystals), cls.summarise, with_dft, cls.finish)
        spec.output("summary", valid_type=orm.Dict, help="Each crystal's flags, or why it failed.")
        for name, kind, help in (
            ("results", orm.Dict, "Each crystal's tensor, moduli (GPa), flags and error bars, under its label."),
            ("relaxed", orm.StructureData, "Each relaxed crystal, under its label."),
            ("dft", orm.Dict, "DFT's tensor and moduli (GPa) for each crystal that was chosen, or why it has none."),
        ):
            spec.output_namespace(name, valid_type=kind, dynamic=True, required=False, help=help)

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        model: str | ModelSpec | None = None,
        structures: Crystals = (),
        *,
        calibration: str | int | Path | orm.Node | None = None,
        dft: DftRequest | str | None = None,
        protocol: str = "default",
        overrides: Mapping[str, Any] | None = None,
        **execution: Any,
    ) -> Any:
        """A builder for crystals' elastic tensors and moduli (GPa).

        Args:
            code: The Code that runs the model, or its `LABEL@COMPUTER`; by default this machine's.
            model: A name, a weights file, a folder or `offline`. By default the one that `calibration` was fitted for,
                or else `nequix-oam-1`.
            structures: Files, ASE `Atoms`, pymatgen `Structure`, `StructureData` or groups: one, a list, or a mapping
                whose keys label the outputs.
            calibration: A workflow, a `calibration.json`, or `"none"` for only raw values. By default the package's
                own, or the profile's newest for the model.
            dft: The crystals that DFT checks: `"all"`, `"uncertain"` or a `DftRequest`.
            protocol: `default`, or `clamped` to keep the ions from relaxing under strain.
            overrides: Settings that replace the protocol's, by section, as in protocols.yaml.
            **execution: Where and how the jobs run, as for `execution_builder`.
        """
        task = elastic_task(protocol, overrides)
        inputs = crystal_inputs(structures) | {"task": as_node(task)}
        chosen: Any = model
        if calibration is not None and str(calibration).lower() != "none":
            inputs["calibration"], fitted_for = load_calibration(calibration)
            chosen = _unless_it_runs_code(fitted_for) if model is None else model
        inputs["model"] = (
            chosen if isinstance(chosen, ModelData) else ModelData.get(resolve_single(chosen, CRYSTALS_MODEL))
        )
        if calibration is None and (found := default_calibration(inputs["model"].spec, task)) is not None:
            inputs |= {"calibration": found, "calibration_is_optional": True}
        if fault := _calibration_fault(inputs):
            raise InputError(fault)
        sources = inputs["sources"]
        what = Source.from_dict(sources[0]).formula if len(sources) == 1 else f"{len(sources)} structures"
        builder = cls.execution_builder(f"elastic constants of {what} by {inputs['model'].label}", code, **execution)
        cls.check_models(builder, inputs["model"])
        builder.update(inputs)
        if dft is not None:
            crystals = inputs["structures"].values()
            elements = {element for crystal in crystals for element in crystal.get_symbols_set()}
            builder.dft = dft_inputs(dft, builder, "tensor" if task.relax_ions else "clamped tensor", elements)
            announce_tensors(builder.dft, crystals)
        return builder

    def _calibration(self, results: Mapping[str, orm.Dict]) -> orm.Data | None:
        node = self.inputs.get("calibration")
        if node is not None and self.inputs.calibration_is_optional:
            fitted_for = node.base.attributes.get("model_sha256")
            if any(each.base.attributes.get("model_sha256") != fitted_for for each in results.values()):
                self.report("the job had other weights than the calibration is for, so there are no error bars")
                return None
        return node

    def summarise(self) -> None:
        results, reasons = self.gather()["crystals"]
        if "sources" in self.inputs:
            sources = [Source.from_dict(each) for each in self.inputs.sources.get_list()]
            reasons |= {source.label: source.refused for source in sources if source.refused}
            names = {source.label: source.name[:255] for source in sources if source.name}
        else:
            names = {label: node.label or label for label, node in inputs_of(self.node).get("structures", {}).items()}
        outputs = summarise_crystals(orm.Dict(reasons), orm.Dict(names), self._calibration(results), cases=results)
        self.out_many({name: dict(each) if isinstance(each, dict) else each for name, each in outputs.items()})

    def run_dft(self) -> Any:
        outputs = outputs_of(self.node)
        chosen = choose_dft_crystals(self.inputs.dft.settings, results=outputs.get("results", {}))
        return self.submit_dft({label: outputs["relaxed"][label] for label in chosen.get_list()})

    def take_dft(self) -> None:
        self.out_many({"dft": self.dft_outcomes()})

    def finish(self) -> ExitCode | None:
        rows = as_record(CampaignSummary, self.outputs["summary"]).rows
        failed = sum(isinstance(row, Failure) for row in rows.values())
        without_dft = sum(each["status"] == "failed" for each in self.outputs.get("dft", {}).values())
        names = [f"{failed} of {counted(len(rows), 'structure')}"] * bool(failed)
        names += [f"the DFT of {without_dft} of {counted(len(rows), 'structure')}"] * bool(without_dft)
        return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=" and ".join(names)) if names else None
