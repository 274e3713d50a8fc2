"""Which of several models to trust for some crystals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
from aiida import orm
from aiida.engine import ExitCode

from aiida_lupine.calcfunctions.comparison import GROUPS, collect_model, compare_models, fit_to_folds, refit_without
from aiida_lupine.correction.calibration import LEAST_CRYSTALS
from aiida_lupine.correction.chemistry import system_of
from aiida_lupine.correction.comparison import rows_outside, systems_in
from aiida_lupine.correction.likeness import most_alike
from aiida_lupine.correction.validation import usable
from aiida_lupine.correction.validity import weights_mismatch
from aiida_lupine.errors import InputError
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_node, as_record, as_records
from aiida_lupine.graph.structures import to_atoms, to_node
from aiida_lupine.graph.walks import inputs_of
from aiida_lupine.potentials.names import resolve_models, resolve_single
from aiida_lupine.queries.find_calibration import default_calibration
from aiida_lupine.readers.reference import Reference, read_reference
from aiida_lupine.records.calibration import Calibration, Fold, ReferenceCrystal
from aiida_lupine.records.comparison import FINAL, Basis, ModelRun
from aiida_lupine.records.crystals import Source
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.records.tasks import ElasticTask
from aiida_lupine.workchains.crystal_inputs import MOST_CRYSTALS, Crystals, crystal_inputs
from aiida_lupine.workchains.elastic import define_crystals, elastic_task
from aiida_lupine.workchains.reference_inputs import learnt_entries, shipped_entries
from aiida_lupine.workchains.stages import CaseWorkChain

_FOLDS = 5
_ALIKE = 80


def _validate_inputs(inputs: Mapping[str, Any], _: Any) -> str | None:
    folds = as_records(Fold, inputs["folds"])
    if len(inputs["models"]) < 2:
        return "a comparison takes at least two different models"
    if inputs["basis"].value not in get_args(Basis):
        return f"`basis` must be {' or '.join(get_args(Basis))}"
    if FINAL in folds:
        return f"no fold may be called `{FINAL}`"
    if sorted(label for fold in folds.values() for label in fold.crystals) != sorted(inputs["references"]):
        return "each reference crystal must be in exactly one fold"
    systems = [system for fold in folds.values() for system in systems_in(fold)]
    return None if len(systems) == len(set(systems)) else "the crystals of one chemical system must share a fold"


def _reference_inputs(references: Sequence[Reference]) -> dict[str, Any]:
    """The inputs `references` and `folds`."""
    systems = [system_of(each.atoms.symbols.species()) for each in references]
    shuffled = np.random.default_rng(0).permutation(sorted(set(systems)))
    places = {system: f"fold_{n % _FOLDS}" for n, system in enumerate(shuffled)}
    folds: dict[str, dict[str, ReferenceCrystal]] = {name: {} for name in places.values()}
    structures = {}
    for n, (each, system) in enumerate(zip(references, systems, strict=True)):
        label, formula = f"reference_{n:05d}", each.atoms.get_chemical_formula("metal")
        structures[label] = to_node(each.atoms)
        folds[places[system]][label] = ReferenceCrystal(
            name=each.name, formula=formula, k_vrh=each.k_vrh, g_vrh=each.g_vrh
        )
    return {"references": structures, "folds": {name: as_node(Fold(crystals=each)) for name, each in folds.items()}}


def _resolved(models: str | Sequence[str | ModelSpec]) -> list[ModelSpec]:
    """Beside another model, `offline` is the one model that it is for `elastic`. Alone, it is the benchmark's two."""
    names = [name for name in models.split(",") if name.strip()] if isinstance(models, str) else models
    return [resolve_single(name) for name in names] if len(names) > 1 else resolve_models(models)


def _most_alike(inputs: Mapping[str, Any], count: int, task: ElasticTask) -> list[Reference]:
    """Among the shipped crystals, and those that this profile has a DFT tensor of."""
    learnt = learnt_entries() if task.relax_ions else []
    pool = [entry.reference for entry in (*learnt, *shipped_entries(learnt))]
    crystals = list(map(to_atoms, inputs["structures"].values()))
    return [pool[place] for place in most_alike(crystals, [each.atoms for each in pool], count)]


def _distinct_names(models: Mapping[str, ModelData]) -> dict[str, str]:
    """Two checkpoints may have the same name. Each then gets its place in the list."""
    names = {label: models[label].spec.name for label in sorted(models)}
    counts = Counter(names.values())
    return {label: name if counts[name] == 1 else f"{name} ({n})" for n, (label, name) in enumerate(names.items(), 1)}


class ComparisonWorkChain(CaseWorkChain):
    """Compute the crystals and some reference crystals with each model; rank the models, and give their consensus."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input_namespace("models", valid_type=ModelData, help="Two or more.")
        spec.input_namespace(
            "calibrations", valid_type=orm.ArrayData, required=False, help="Under the labels of their models."
        )
        define_crystals(spec)
        spec.input("sources", valid_type=orm.List, help="Where each structure came from, in order.")
        spec.input_namespace("references", valid_type=orm.StructureData, help="The crystals that judge the models.")
        spec.input_namespace("folds", valid_type=orm.Dict, help="Their moduli, split by chemical system.")
        spec.input("basis", valid_type=orm.Str, help="`given` by the user, or shipped and `alike`.")
        spec.inputs.validator = _validate_inputs
        spec.outline(*cls.stage(cls.request_crystals), cls.compare)
        spec.output("comparison", valid_type=orm.Dict, help="The scores, the recommendation and each consensus (GPa).")

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        models: str | Sequence[str | ModelSpec] = (),
        structures: Crystals = (),
        *,
        reference: str | Path | None = None,
        alike: int | None = None,
        protocol: str = "default",
        overrides: Mapping[str, Any] | None = None,
        **execution: Any,
    ) -> Any:
        """A builder that ranks models for some crystals, and gives their consensus.

        Args:
            code: The Code that runs the model, or its `LABEL@COMPUTER`; by default this machine's.
            models: Two or more names, weights files or folders, as a list or comma-separated text.
            structures: Files, ASE `Atoms`, pymatgen `Structure`, `StructureData` or groups: one, a list, or a mapping
                whose keys label the outputs.
            reference: A CSV or JSON file of crystals with their K and G (GPa), by which the models are judged.
            alike: Without that, they are judged by this many shipped crystals that are most like the structures; by
                default 80.
            protocol: `default`, or `clamped` to keep the ions from relaxing under strain.
            overrides: Settings that replace the protocol's, by section, as in protocols.yaml.
            **execution: Where and how the jobs run, as for `execution_builder`.
        """
        specs = list({spec.fingerprint: spec for spec in _resolved(models)}.values())
        if len(specs) < 2:
            raise InputError(f"a comparison takes at least two different models, and there is only {specs[0].name}")
        if alike is not None and reference is not None:
            raise InputError("`alike` chooses among the shipped reference crystals, so it cannot go with `reference`")
        if alike is not None and alike < 1:
            raise InputError(f"`alike` must be at least 1, not {alike}")
        task, inputs = elastic_task(protocol, overrides), crystal_inputs(structures)
        references = read_reference(reference) if reference else _most_alike(inputs, alike or _ALIKE, task)
        if len(references) > MOST_CRYSTALS:
            raise InputError(f"a comparison takes up to {MOST_CRYSTALS} reference crystals, not {len(references)}")
        nodes = {f"model_{n:03d}": ModelData.get(spec) for n, spec in enumerate(specs)}
        builder = cls.execution_builder(f"comparison of {', '.join(spec.name for spec in specs)}", code, **execution)
        cls.check_models(builder, *nodes.values())
        builder.update(inputs | _reference_inputs(references), models=nodes, task=as_node(task))
        builder.basis = orm.Str("alike" if reference is None else "given")
        found = {label: default_calibration(node.spec, task) for label, node in nodes.items()}
        # A linear calibration does not keep its crystals, so it could not be refitted without some.
        builder.calibrations = {label: node for label, node in found.items() if isinstance(node, orm.ArrayData)}
        return builder

    def request_crystals(self) -> ExitCode | None:
        inputs = inputs_of(self.node)
        structures = dict(zip(GROUPS, (inputs["structures"], inputs["references"]), strict=True))
        requests = {
            f"{label}_{group}": self.cases(structures[group], self.inputs.task, model)
            for label, model in sorted(inputs["models"].items())
            for group in GROUPS
        }
        return self.request("elastic tensors", requests)

    def _calibration(self, label: str, run: ModelRun) -> orm.ArrayData | None:
        """The model's own, unless the jobs had other weights, or the reference crystals are more than it has."""
        node = self.inputs.get("calibrations", {}).get(label)
        if node is None or run.predictor is None:
            return None
        calibration = as_record(Calibration, node)
        is_smaller = calibration.n_crystals < sum(case.stable for case in run.references.cases.values())
        return None if is_smaller or weights_mismatch(calibration, run.predictor.model_sha256) else node

    def _refits(self, calibration: orm.ArrayData) -> dict[str, orm.ArrayData]:
        fits, whole = {FINAL: calibration}, as_record(Calibration, calibration)
        for name, fold in as_records(Fold, self.inputs.folds).items():
            systems = systems_in(fold)
            n_left = len(rows_outside(whole, systems))
            if n_left == whole.n_crystals:
                fits[name] = calibration
            elif n_left >= LEAST_CRYSTALS:
                fits[name] = refit_without(calibration, orm.List(sorted(systems)))
        return fits

    def _fits(self, run: orm.Dict) -> dict[str, orm.ArrayData]:
        """None, unless every fold can have one: a correction that was not scored is not applied."""
        folds, cases = dict(self.inputs.folds), as_record(ModelRun, run).references.cases
        stable = [[crystal for crystal, _ in usable(cases, fold)] for fold in as_records(Fold, folds).values()]
        sizes = list(map(len, stable))
        if sum(sizes) - max(sizes) < LEAST_CRYSTALS or np.count_nonzero(sizes) < 3:
            return {}
        return {name: fit_to_folds(run, **{k: v for k, v in folds.items() if k != name}) for name in (*folds, FINAL)}

    def compare(self) -> ExitCode | None:
        gathered, models = self.gather(), dict(self.inputs.models)
        sources = [Source.from_dict(each) for each in self.inputs.sources.get_list()]
        refused = {source.label: source.refused for source in sources if source.refused}
        if not any(each.results for each in gathered.values()):
            return self.fail(gathered[f"{min(models)}_crystals"].reasons)
        runs, fits, calibrations, incomplete = {}, {}, {}, []
        for label, name in _distinct_names(models).items():
            crystals, references = (gathered[f"{label}_{group}"] for group in GROUPS)
            failures = orm.Dict({"crystals": crystals.reasons | refused, "references": references.reasons})
            results = {"crystals": crystals.results, "references": references.results}
            runs[label] = collect_model(models[label], orm.Str(name), self.inputs.task, failures, **results)
            if (calibration := self._calibration(label, as_record(ModelRun, runs[label]))) is not None:
                calibrations[label], fits[label] = calibration, self._refits(calibration)
            else:
                fits[label] = self._fits(runs[label])
            if failures["crystals"]:
                incomplete.append(f"{len(failures['crystals'])} of {len(sources)} structures by {name}")
        parts = {"runs": runs, "folds": dict(self.inputs.folds), "fits": fits, "calibrations": calibrations}
        self.out("comparison", compare_models(self.inputs.sources, self.inputs.basis, **parts))
        return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=", ".join(incomplete)) if incomplete else None
