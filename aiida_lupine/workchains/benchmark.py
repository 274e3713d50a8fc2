"""The five-arm elastic benchmark."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from aiida import orm
from aiida.engine import ExitCode, if_, while_

from aiida_lupine.calcfunctions import operators, scores
from aiida_lupine.calcfunctions.predictions import (
    build_compound_cells,
    build_cubic_cells,
    collect_compounds,
    collect_predictions,
    ensemble_mean,
    import_predictions,
)
from aiida_lupine.correction.arms import RAW
from aiida_lupine.correction.operators import LEAST_ELEMENTS
from aiida_lupine.errors import InputError
from aiida_lupine.graph.cases import FAILURE_LABEL, Case, find_results
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, as_record, as_table_node
from aiida_lupine.graph.walks import creating_jobs
from aiida_lupine.potentials.names import LOGGER, OFFLINE_MODELS, fallback_notice, is_auto, resolve_models
from aiida_lupine.readers import text
from aiida_lupine.readers.compounds import read_compounds
from aiida_lupine.readers.predictions import parse_predictions
from aiida_lupine.readers.targets import read_targets
from aiida_lupine.records.benchmark import CompoundTargets, CubicCell, FailedCase, Predictions
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.records.settings import AnalysisSettings, CompoundSettings, RepeatSettings
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.workchains.protocols import checked, load_protocol, settings_validator
from aiida_lupine.workchains.stages import CaseWorkChain


def _too_few(elements: Collection[str]) -> str | None:
    if len(elements) >= LEAST_ELEMENTS:
        return None
    return f"leave-one-out needs at least {LEAST_ELEMENTS} elements, not {len(elements)}"


def _numbered(items: Iterable[Any]) -> dict[str, Any]:
    return {f"model_{n}": item for n, item in enumerate(items)}


def _validate_inputs(inputs: Mapping[str, Any], _: Any) -> str | None:
    if set(inputs["targets"]) != set(inputs["lattices"].keys()):
        return "`targets` and `lattices` must name the same elements"
    models = inputs.get("models", {})
    if ("predictions_file" in inputs) == bool(models):
        return "give either `models` or `predictions_file`"
    if set(models) != {f"model_{n}" for n in range(len(models))}:
        return "`models` must be named model_0, model_1 and so on"
    if "compound_cells" in inputs and set(inputs.get("compound_targets", {})) != set(inputs["targets"]):
        return "`compound_cells` needs `compound_targets` for the same elements as `targets`"
    return _too_few(inputs["targets"])


def _add_compounds(builder: Any, elements: Iterable[str], settings: CompoundSettings) -> None:
    """The cells and the reference values are kept apart, so that no prediction descends from a reference value."""
    compounds = {
        formula: each for formula, each in read_compounds().items() if len(each.species) <= settings.most_atoms
    }
    if not compounds:
        return
    builder.compound_cells = as_table_node({formula: CubicCell.of(each) for formula, each in compounds.items()})
    for element in elements:
        pbe = {formula: each.pbe for formula, each in compounds.items() if element not in each.species}
        builder.compound_targets[element] = as_node(
            CompoundTargets(pbe_by_compound=pbe), f"compounds without {element}"
        )


def _worth_trying(cases: Mapping[str, Case]) -> dict[str, Case]:
    """Without those that have only ever failed: a model that lacks an element would start a job for them every time."""
    failed = find_results((case.key for case in cases.values()), FAILURE_LABEL).keys()
    hopeless = failed - find_results(failed).keys()
    return {label: case for label, case in cases.items() if case.key not in hopeless}


class BenchmarkWorkChain(CaseWorkChain):
    """Cost and accuracy of a model, its supercell, an ensemble and two corrections, on cubic metals."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input_namespace("models", valid_type=ModelData, required=False, help="`model_0` is the single model.")
        spec.input_namespace(
            "fallback_models",
            valid_type=ModelData,
            required=False,
            help="Run instead if one of `models` gives nothing.",
        )
        spec.input("predictions_file", valid_type=orm.SinglefileData, required=False, help="In place of `models`.")
        spec.input("lattices", valid_type=orm.Dict, help="`fcc` or `bcc`, by element.")
        spec.input_namespace("targets", valid_type=orm.Dict, help="One node per element, so that a fit can omit one.")
        spec.input("compound_cells", valid_type=orm.Dict, required=False, help="The deployable arm learns from these.")
        spec.input_namespace(
            "compound_targets",
            valid_type=orm.Dict,
            required=False,
            help="For each element, the reference values of the compounds that do not contain it.",
        )
        spec.input(
            "task", valid_type=orm.Dict, validator=settings_validator(ElasticTask), help="Strains and tolerances."
        )
        spec.input(
            "analysis",
            valid_type=orm.Dict,
            validator=settings_validator(AnalysisSettings),
            help="The bootstrap's seed and the equivalence margin.",
        )
        spec.input("repeatability", valid_type=orm.Dict, required=False, help="`elements` to repeat with `seeds`.")
        spec.inputs.validator = _validate_inputs
        spec.outline(
            if_(cls.is_imported)(cls.read_file).else_(
                while_(cls.needs_cases)(*cls.stage(cls.request_cases), cls.collect_cases)
            ),
            cls.analyse,
        )
        for name in ("predictions", "ensemble", "corrected", "scores", "intervals", "equivalence", "ledger", "classes"):
            spec.output(name, valid_type=orm.Dict)
        spec.output("repeatability", valid_type=orm.Dict, required=False)
        spec.output("compounds", valid_type=orm.ArrayData, required=False)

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
        """A builder for the benchmark of cost and accuracy on cubic metals.

        Args:
            code: The Code that runs the model, or its `LABEL@COMPUTER`; by default this machine's.
            models: Names, weights files or folders; the first is the single model. By default the preprint's.
            elements: At least three; by default all that have a target.
            targets: A CSV or JSON file with your own C11, C12 and C44 (GPa).
            predictions: A result file whose predictions are analysed, with nothing computed.
            repeatability: Also repeat four elements with three seeds.
            protocol: Only `default` exists.
            overrides: Settings that replace the protocol's, by section, as in protocols.yaml.
            **execution: Where and how the jobs run, as for `execution_builder`.
        """
        settings = load_protocol("benchmark", protocol, overrides)
        task, analysis = checked(ElasticTask, settings["task"]), checked(AnalysisSettings, settings["analysis"])
        known = read_targets(targets)
        available: Collection[str] = known
        if predictions is not None:
            if models is not None or repeatability:
                raise InputError("imported predictions are only analysed, so they take no models and no repeats")
            available = parse_predictions(text.read_text(Path(predictions)), predictions).rows[RAW]
        chosen = sorted(available if elements is None else text.elements(elements))
        for what, have in (("target", known), ("imported prediction", available)):
            if lacking := [element for element in chosen if element not in have]:
                raise InputError(f"no {what} for {', '.join(lacking)}; there are {what}s for {', '.join(sorted(have))}")
        if fault := _too_few(chosen):
            raise InputError(fault)

        if predictions is None:
            specs = resolve_models(models)
            builder = cls.execution_builder(f"benchmark of {specs[0].name}", code, **execution)
            builder.models = _numbered(map(ModelData.get, specs))
            cls.check_models(builder, *builder.models.values())
            _add_compounds(builder, chosen, checked(CompoundSettings, settings["compounds"]))
            if is_auto(models) and specs != (offline := resolve_models(OFFLINE_MODELS)):
                builder.fallback_models = _numbered(map(ModelData.get, offline))
        else:
            builder = cls.labelled_builder(f"benchmark of {Path(predictions).name}")
            builder.predictions_file = orm.SinglefileData(Path(predictions).resolve(), filename="predictions.json")
        builder.lattices = orm.Dict({element: known[element].lattice for element in chosen})
        builder.targets = {element: as_node(known[element], label=f"target of {element}") for element in chosen}
        builder.task, builder.analysis = as_node(task), as_node(analysis)
        if repeatability:
            repeats = checked(RepeatSettings, settings["repeatability"])
            repeated = [element for element in repeats.elements if element in chosen]
            builder.repeatability = as_node(repeats.of(repeats, elements=repeated or chosen[:4]))
        return builder

    def is_imported(self) -> bool:
        return "predictions_file" in self.inputs

    def read_file(self) -> None:
        self.ctx.update(import_predictions(self.inputs.predictions_file, self.inputs.lattices))
        self.ctx.jobs = {}

    @property
    def seeds(self) -> dict[str, int]:
        """By the name of their group of cases."""
        if "repeatability" not in self.inputs:
            return {}
        return {f"seed_{seed}": seed for seed in as_record(RepeatSettings, self.inputs.repeatability).seeds}

    @property
    def models(self) -> dict[str, ModelData]:
        """By the name of their group of cases, the single model first."""
        given = self.inputs.fallback_models if self.ctx.get("fell_back") else self.inputs.models
        return _numbered(given[f"model_{n}"] for n in range(len(given)))

    def needs_cases(self) -> bool:
        return "predictions" not in self.ctx

    def request_cases(self) -> ExitCode | None:
        models, task = self.models, as_record(ElasticTask, self.inputs.task)
        cells = build_cubic_cells(self.inputs.lattices)
        requests = {group: self.cases(cells, self.inputs.task, model) for group, model in models.items()}
        requests["supercell"] = self.cases(cells, task.of(task, supercell=3), models["model_0"])
        for group, seed in self.seeds.items():
            repeated = {
                element: cells[element] for element in as_record(RepeatSettings, self.inputs.repeatability).elements
            }
            requests[group] = self.cases(repeated, task.of(task, seed=seed), models["model_0"])
        if "compound_cells" in self.inputs:
            # A task node of their own keeps them out of arm A's batches, and so out of its cost.
            compounds = build_compound_cells(self.inputs.compound_cells)
            requests["compounds"] = _worth_trying(self.cases(compounds, task, models["model_0"]))
        return self.request("elastic constants", requests)

    def collect_cases(self) -> ExitCode | None:
        gathered, models = self.gather(), self.models
        compounds = gathered.pop("compounds", None)
        useless = {group: min(gathered[group].reasons.values()) for group in models if not gathered[group].results}
        if useless and self.inputs.get("fallback_models") and not self.ctx.get("fell_back"):
            notice = fallback_notice(min(useless.values()))
            self.report(notice)
            LOGGER.warning(notice)
            self.ctx.fell_back = True
            return None
        if "model_0" in useless:
            return self.exit_codes.ERROR_CASES_FAILED.format(
                reason=f"{models['model_0'].label} gave no result: {useless['model_0']}"
            )
        failures = [
            FailedCase(element=element, model=models.get(group, models["model_0"]).spec.name, case=group, reason=reason)
            for group, each in gathered.items()
            if group not in useless
            for element, reason in each.reasons.items()
        ]
        complete = set(self.inputs.targets) - {failure.element for failure in failures}
        if _too_few(complete):
            return self.fail({f"{each.element} with {each.model} ({each.case})": each.reason for each in failures})
        members = [group for group in models if group not in useless]
        groups = _numbered(gathered[group].results for group in members) | {"supercell": gathered["supercell"].results}
        repeats: dict[str, dict[str, orm.Dict]] = {}
        for group in self.seeds:
            for element in sorted(complete & set(gathered[group].results)):
                repeats.setdefault(element, {})[group] = gathered[group].results[element]
        failed = orm.List([failure.to_dict() for failure in failures])
        dropped = orm.Dict({models[group].label: reason for group, reason in useless.items()}) if useless else None
        self.ctx.predictions = collect_predictions(
            failed, dropped, models=_numbered(map(models.get, members)), **groups
        )
        self.ctx.ensemble = ensemble_mean(self.ctx.predictions)
        if compounds is not None:
            self.ctx.compounds = collect_compounds(
                self.inputs.compound_cells, compounds=compounds.results, elements=groups["model_0"]
            )
            self.out("compounds", self.ctx.compounds)
        results = [node for cases in groups.values() for node in cases.values()]
        job_of = creating_jobs(results)
        creators = {job.pk: job for job in (job_of[node.pk] for node in results)}
        self.ctx.jobs = {f"job_{n}": job.outputs.summary for n, job in enumerate(creators.values())}
        if repeats:
            self.out(
                "repeatability",
                scores.repeatability(runs=repeats, targets={e: self.inputs.targets[e] for e in repeats}),
            )
        return None

    def analyse(self) -> ExitCode | None:
        predictions, analysis = self.ctx.predictions, self.inputs.analysis
        predicted = as_record(Predictions, predictions)
        targets = {element: self.inputs.targets[element] for element in predicted.rows[RAW]}
        corrected = operators.correct_leave_one_out(
            predictions, targets, self.ctx.get("compounds"), self.inputs.get("compound_targets")
        )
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
        if failed := sorted(set(self.inputs.targets) - set(targets)) + sorted(predicted.failed_models):
            return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=", ".join(failed))
        return None
