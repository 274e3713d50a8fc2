"""The five-arm elastic benchmark."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from aiida import orm
from aiida.engine import ExitCode, if_

from aiida_lupine.calcfunctions import operators, scores
from aiida_lupine.calcfunctions.predictions import (
    build_cubic_cells,
    collect_predictions,
    ensemble_mean,
    import_predictions,
)
from aiida_lupine.calculations.model_data import ModelData
from aiida_lupine.correction.arms import RAW
from aiida_lupine.correction.operators import LEAST_ELEMENTS
from aiida_lupine.errors import InputError
from aiida_lupine.potentials.names import ModelSpec, resolve_models
from aiida_lupine.readers import text
from aiida_lupine.readers.predictions import parse_predictions
from aiida_lupine.readers.targets import read_targets
from aiida_lupine.workchains.base import CaseWorkChain, Request
from aiida_lupine.workchains.protocols import load_protocol, settings_fault
from aiida_lupine.worker.protocol import ElasticTask


def _too_few(elements: Collection[str]) -> str | None:
    if len(elements) >= LEAST_ELEMENTS:
        return None
    return f"leave-one-out needs at least {LEAST_ELEMENTS} elements, not {len(elements)}"


def _validate_inputs(inputs: Mapping[str, Any], _: Any) -> str | None:
    if set(inputs["targets"]) != set(inputs["lattices"].keys()):
        return "`targets` and `lattices` must name the same elements"
    models = inputs.get("models", {})
    if ("predictions_file" in inputs) == bool(models):
        return "give either `models` or `predictions_file`"
    if set(models) != {f"model_{n}" for n in range(len(models))}:
        return "`models` must be named model_0, model_1 and so on"
    return _too_few(inputs["targets"]) or settings_fault(ElasticTask, inputs["task"].get_dict())


class BenchmarkWorkChain(CaseWorkChain):
    """Cost and accuracy of a model, its supercell, an ensemble and two corrections, on cubic metals."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input_namespace("models", valid_type=ModelData, required=False, help="`model_0` is the single model.")
        spec.input("predictions_file", valid_type=orm.SinglefileData, required=False, help="In place of `models`.")
        spec.input("lattices", valid_type=orm.Dict, help="`fcc` or `bcc`, by element.")
        spec.input_namespace("targets", valid_type=orm.Dict, help="One node per element, so that a fit can omit one.")
        spec.input("task", valid_type=orm.Dict, help="Strains and tolerances.")
        spec.input("analysis", valid_type=orm.Dict, help="The bootstrap's seed and the equivalence margin.")
        spec.input("repeatability", valid_type=orm.Dict, required=False, help="`elements` to repeat with `seeds`.")
        spec.inputs.validator = _validate_inputs
        spec.outline(
            if_(cls.is_imported)(cls.read_file).else_(*cls.stage(cls.request_cases), cls.collect_cases),
            cls.analyse,
        )
        for name in ("predictions", "ensemble", "corrected", "scores", "intervals", "equivalence", "ledger", "classes"):
            spec.output(name, valid_type=orm.Dict)
        spec.output("repeatability", valid_type=orm.Dict, required=False)

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        models: str | Sequence[str | ModelSpec] | None = None,
        elements: str | Sequence[str] | None = None,
        *,
        targets: str | Path | None = None,
        predictions: str | Path | None = None,
        repeatability: bool = False,
        protocol: str = "default",
        overrides: Mapping[str, Any] | None = None,
        **execution: Any,
    ) -> Any:
        """A ready builder. `execution` takes `options`, `cases_per_job`, `max_jobs` and `device`."""
        settings = load_protocol("benchmark", protocol, overrides)
        known = read_targets(targets)
        available: Collection[str] = known
        if predictions is not None:
            if models is not None or repeatability:
                raise InputError("imported predictions are only analysed, so they take no models and no repeats")
            available = parse_predictions(text.read_text(Path(predictions)), predictions)["rows"][RAW]
        chosen = sorted(available if elements is None else text.elements(elements))
        for what, have in (("target", known), ("imported prediction", available)):
            if lacking := [element for element in chosen if element not in have]:
                raise InputError(f"no {what} for {', '.join(lacking)}; there are {what}s for {', '.join(sorted(have))}")
        if fault := _too_few(chosen) or settings_fault(ElasticTask, settings["task"]):
            raise InputError(fault)

        if predictions is None:
            specs = resolve_models(models)
            builder = cls.execution_builder(code, **execution)
            builder.models = {f"model_{n}": ModelData.get(spec) for n, spec in enumerate(specs)}
        else:
            builder = cls.get_builder()
            builder.predictions_file = orm.SinglefileData(Path(predictions).resolve(), filename="predictions.json")
        builder.lattices = orm.Dict({element: known[element]["lattice"] for element in chosen})
        builder.targets = {element: orm.Dict(known[element], label=f"target of {element}") for element in chosen}
        builder.task, builder.analysis = orm.Dict(settings["task"]), orm.Dict(settings["analysis"])
        if repeatability:
            repeated = [element for element in settings["repeatability"]["elements"] if element in chosen]
            builder.repeatability = orm.Dict(settings["repeatability"] | {"elements": repeated or chosen[:4]})
        return builder

    def is_imported(self) -> bool:
        return "predictions_file" in self.inputs

    def read_file(self) -> None:
        self.ctx.update(import_predictions(self.inputs.predictions_file, self.inputs.lattices))
        self.ctx.jobs = {}

    def request_cases(self) -> ExitCode | None:
        models, task = self.inputs.models, self.inputs.task
        groups = {group: (model, task) for group, model in sorted(models.items())}
        groups["supercell"] = (models.model_0, orm.Dict(task.get_dict() | {"supercell": 3}).store())
        cells = build_cubic_cells(self.inputs.lattices)
        requests: dict[str, Request] = {f"{g} {e}": (cell, *groups[g]) for g in groups for e, cell in cells.items()}
        repeats = self.setting("repeatability", {"seeds": []})
        for seed in repeats["seeds"]:
            seeded = orm.Dict(task.get_dict() | {"seed": seed}).store()
            requests |= {f"seed_{seed} {e}": (cells[e], models.model_0, seeded) for e in repeats["elements"]}
        return self.request("elastic constants", requests)

    def collect_cases(self) -> ExitCode | None:
        results, reasons = self.gather()
        models = self.inputs.models
        failures = []
        for name, reason in reasons.items():
            group, element = name.split()
            model = models.get(group, models.model_0).spec.name
            failures.append({"element": element, "model": model, "case": group, "reason": reason})
        complete = set(self.inputs.targets) - {failure["element"] for failure in failures}
        if _too_few(complete):
            return self.fail({"{element} with {model} ({case})".format(**each): each["reason"] for each in failures})
        groups: dict[str, dict[str, orm.Dict]] = {}
        repeats: dict[str, dict[str, orm.Dict]] = {}
        for name, node in results.items():
            group, element = name.split()
            if not group.startswith("seed_"):
                groups.setdefault(group, {})[element] = node
            elif element in complete:
                repeats.setdefault(element, {})[group] = node
        self.ctx.predictions = collect_predictions(orm.List(failures), models=dict(models), **groups)
        self.ctx.ensemble = ensemble_mean(self.ctx.predictions)
        creators = {job.pk: job for job in (node.creator for cases in groups.values() for node in cases.values())}
        self.ctx.jobs = {f"job_{n}": job.outputs.summary for n, job in enumerate(creators.values())}
        if repeats:
            self.out(
                "repeatability",
                scores.repeatability(runs=repeats, targets={e: self.inputs.targets[e] for e in repeats}),
            )
        return None

    def analyse(self) -> ExitCode | None:
        predictions, analysis = self.ctx.predictions, self.inputs.analysis
        targets = {element: self.inputs.targets[element] for element in predictions["rows"][RAW]}
        corrected = operators.correct_leave_one_out(predictions, targets)
        scored = scores.score_arms(predictions, self.ctx.ensemble, corrected={"operators": corrected}, targets=targets)
        self.out_many(
            {
                "predictions": predictions,
                "ensemble": self.ctx.ensemble,
                "corrected": corrected,
                "scores": scored,
                "intervals": scores.bootstrap_arms(scored, analysis),
                "equivalence": scores.cell_equivalence(scored, analysis),
                "ledger": scores.cost_ledger(scored, **self.ctx.jobs),
                "classes": scores.error_by_class(scored),
            }
        )
        if failed := sorted(set(self.inputs.targets) - set(targets)):
            return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=", ".join(failed))
        return None
