"""The inputs that say where and how a workflow's jobs run."""

import hashlib
from collections.abc import Mapping
from typing import Any

from aiida import orm
from aiida.engine import WorkChain

from aiida_lupine.calculations.options import options_fault
from aiida_lupine.engine.links import QuickLinks
from aiida_lupine.errors import InputError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.profile import load_code, local_code
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.workchains.weights import model_fault


def _validate_positive(value: orm.Int | None, port: Any) -> str | None:
    return f"`{port.name}` must be at least 1" if value is not None and value.value < 1 else None


def _validate_device(value: orm.Str, _: Any) -> str | None:
    return None if value.value in ("cpu", "cuda") else f"device must be cpu or cuda, not {value.value}"


def _validate_options(value: orm.Dict | None, _: Any) -> str | None:
    return None if value is None else options_fault(value.get_dict())


def _code_label(model: ModelSpec) -> str:
    return f"model_{hashlib.sha256(model.fingerprint.encode()).hexdigest()[:12]}"


class ExecutionWorkChain(WorkChain, QuickLinks):
    """A workflow that starts jobs."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)

        def optional(name: str, kind: type, validator: Any, help: str) -> None:
            spec.input(
                name, valid_type=kind, required=False, serializer=orm.to_aiida_type, validator=validator, help=help
            )

        spec.input("code", valid_type=orm.AbstractCode, required=False, help="A Python that has the worker.")
        spec.input_namespace("codes", valid_type=orm.AbstractCode, required=False, help="For models that need another.")
        optional("options", orm.Dict, _validate_options, "`metadata.options` of every job.")
        optional("cases_per_job", orm.Int, _validate_positive, "By default cases are packed by estimated cost.")
        optional("max_jobs", orm.Int, _validate_positive, "Jobs in flight: by default the cores here, or 8 elsewhere.")
        optional("device", orm.Str, _validate_device, "`cpu` (the default) or `cuda`.")
        spec.exit_code(200, "ERROR_NO_CODE", message="cases must be computed, and no `code` was given")
        spec.exit_code(209, "ERROR_OPTIONS", message="{reason}")

    @classmethod
    def execution_builder(
        cls,
        label: str,
        code: orm.AbstractCode | str | None = None,
        codes: Mapping[str, orm.AbstractCode | str] | None = None,
        **execution: Any,
    ) -> Any:
        """A builder that says only where and how the jobs run.

        Args:
            label: Of the workflow's node.
            code: The Code that runs the model, or its `LABEL@COMPUTER`; by default this machine's.
            codes: For a model, by name, a Code of its own.
            **execution: `options`, as `job_options` gives them; `cases_per_job`; `max_jobs` in flight; and `device`,
                which is `cpu` or `cuda`.
        """
        builder = cls.labelled_builder(label)
        builder.code = local_code() if code is None else load_code(code)
        builder.codes = {_code_label(resolve_model(name)): load_code(own) for name, own in (codes or {}).items()}
        for each in (builder.code, *builder.codes.values()):
            if fault := options_fault(execution.get("options") or {}, each.computer.scheduler_type):
                raise InputError(fault)
        for name, value in execution.items():
            if name not in ExecutionWorkChain.spec().inputs:
                raise InputError(f"unknown argument `{name}`")
            if value is not None:
                builder[name] = value
        return builder

    @staticmethod
    def check_models(builder: Any, *models: ModelData | None) -> None:
        """Raises `InputError` for a model that the builder's codes may not or cannot load."""
        for model in models:
            if model is not None and (
                fault := model_fault(model, builder.codes.get(_code_label(model.spec), builder.code))
            ):
                raise InputError(fault)

    @classmethod
    def labelled_builder(cls, label: str) -> Any:
        builder = cls.get_builder()
        builder.metadata.label = label[:255]
        return builder

    def setting(self, name: str, default: Any = None) -> Any:
        return self.inputs[name].value if name in self.inputs else default

    def execution_inputs(self) -> dict[str, Any]:
        """These inputs, to pass on to another workflow."""
        names = set(ExecutionWorkChain.spec().inputs) - {"metadata"}
        return {name: self.inputs[name] for name in names if name in self.inputs}

    def code_for(self, model: ModelData) -> Any:
        """None if no Code was given, which does while every case is stored."""
        return self.inputs.get("codes", {}).get(_code_label(model.spec), self.inputs.get("code"))
