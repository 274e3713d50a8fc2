"""The alloy screen: from elements and a model to a ranked shortlist."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from aiida import orm
from aiida.engine import ExitCode, ToContext, if_

from aiida_lupine.alloys.expansion import clusters_of, corners_for
from aiida_lupine.alloys.lattices import LATTICES
from aiida_lupine.alloys.phases import elemental_name
from aiida_lupine.alloys.stiffness import MODULI_KEYS
from aiida_lupine.calcfunctions import alloy_cells, alloy_fits, alloy_moduli, alloy_scores, alloy_system, stability
from aiida_lupine.errors import InputError
from aiida_lupine.graph.dft_reference import OwnValues
from aiida_lupine.graph.fits import FIT_PARTS, fit_nodes, present
from aiida_lupine.graph.model_data import ModelData
from aiida_lupine.graph.nodes import as_record
from aiida_lupine.graph.structures import to_atoms
from aiida_lupine.potentials.names import CRYSTALS_MODEL, resolve_single
from aiida_lupine.records.alloys import CornerChecks, Phases, Scores, System
from aiida_lupine.records.models import ModelSpec
from aiida_lupine.records.objectives import Objectives
from aiida_lupine.records.settings import DesignSettings, RelaxationSettings, ScreenSettings, SystemSettings
from aiida_lupine.records.stability import Thermodynamics
from aiida_lupine.records.tasks import DecorationsTask, RelaxTask
from aiida_lupine.workchains.elastic import elastic_task
from aiida_lupine.workchains.element_targets import dft_targets
from aiida_lupine.workchains.ladder import LadderWorkChain
from aiida_lupine.workchains.objective_inputs import objective_inputs
from aiida_lupine.workchains.phases import define_reference, stability_requests, thermodynamics_of
from aiida_lupine.workchains.protocols import settings_validator
from aiida_lupine.workchains.screen_inputs import screen_inputs
from aiida_lupine.workchains.stages import CaseWorkChain, Gathered, all_reasons

_RELAXED_SETS = ("relaxations", "checks")
# One strain each way and a looser relaxation: the scatter between random cells is larger than what they cost.
_CHEAP_TENSOR = {"fmax": 0.002, "normal_strains": [0.01], "shear_strains": [0.01], "any_crystal": False}
STABILITY_PARTS = ("reference", "thermodynamics")


class RankingWorkChain(CaseWorkChain):
    """What follows any fit: its checks, the generator and the ladder. `ctx` must hold the fit's parts."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("model", valid_type=ModelData)
        spec.input("second_model", valid_type=ModelData, required=False, help="For a second opinion on the shortlist.")
        spec.input("temperature", valid_type=orm.Float, required=False, help="K. Without it, any below melting.")
        spec.input("objectives", valid_type=orm.Dict, required=False, validator=settings_validator(Objectives))
        for name, section in ScreenSettings.model_fields.items():
            spec.input(name, valid_type=orm.Dict, validator=settings_validator(cast(Any, section.annotation)))
        for name in (*FIT_PARTS, "phases", "anchors", "corners", "checks", "scores", "shortlist"):
            spec.output(name, valid_type=orm.Data)
        spec.output("reference", valid_type=orm.Dict, required=False, help="The DFT values that were used.")
        spec.output("thermodynamics", valid_type=orm.ArrayData, required=False, help="The free energies.")
        spec.output("moduli", valid_type=orm.ArrayData, required=False, help="Their fit, if an objective needs it.")
        spec.output_namespace("rungs", valid_type=orm.Dict, dynamic=True, required=False)
        spec.exit_code(410, "ERROR_CORNERS", message="{names} did not screen as the terms say it must")
        spec.exit_code(411, "ERROR_DESIGN", message="{reason}")

    @property
    def fit(self) -> dict[str, orm.Data]:
        return fit_nodes(self.ctx)

    @property
    def conditions(self) -> dict[str, orm.Data]:
        return present(self.inputs, "temperature") | present(self.ctx, "thermodynamics")

    @property
    def tolerances(self) -> RelaxationSettings:
        return as_record(RelaxationSettings, self.inputs.relaxation)

    def request_cells(self, stage: str, sets: alloy_cells.CellSets) -> ExitCode | None:
        requests = {
            name: self.cases(cells, DecorationsTask(fmax=self.tolerances.fmax if name in _RELAXED_SETS else None))
            for name, cells in sets.items()
        }
        return self.request(stage, requests)

    @classmethod
    def moduli_stage(cls) -> Any:
        return if_(cls.needs_moduli)(*cls.stage(cls.request_moduli), cls.fit_moduli)

    def needs_moduli(self) -> bool:
        asked = as_record(Objectives, self.inputs.objectives).named_keys if "objectives" in self.inputs else []
        return any(key in MODULI_KEYS for key in asked)

    def request_moduli(self) -> ExitCode | None:
        cells = alloy_moduli.build_moduli_cells(self.ctx.system, self.inputs.design)
        self.ctx.targets = dft_targets(self.ctx.system)
        elements = alloy_moduli.build_target_cells(self.ctx.system, self.ctx.targets)
        requests = {
            "cells": self.cases(cells, elastic_task(overrides={"task": _CHEAP_TENSOR})),
            "elements": self.cases(elements, elastic_task()),
        }
        return self.request("cells for the moduli", requests)

    def fit_moduli(self) -> ExitCode | None:
        groups = self.gather()
        errors = alloy_moduli.measure_element_errors(self.ctx.system, self.ctx.targets, **groups["elements"].results)
        try:
            self.ctx.moduli = alloy_moduli.fit_moduli(self.ctx.system, errors, **groups["cells"].results)
        except InputError as error:
            return self.exit_codes.ERROR_DESIGN.format(reason=str(error))
        return None

    def rank(self) -> Any:
        fit = self.fit
        corners = alloy_scores.check_corners(**fit)
        if wrong := [row.formula for row in as_record(CornerChecks, corners).rows if not row.holds]:
            return self.exit_codes.ERROR_CORNERS.format(names=", ".join(wrong))
        objectives, conditions = present(self.inputs, "objectives"), self.conditions | present(self.ctx, "moduli")
        propose = alloy_scores.propose_for_objectives if objectives else alloy_scores.propose_compositions
        proposed = propose(self.inputs.generator, **objectives, **conditions, **fit)
        scores = alloy_scores.score_compositions(proposed, **conditions, **fit)
        shortlist = alloy_scores.select_survivors(scores, self.inputs.ladder, **objectives)
        self.out_many(fit | {"phases": self.ctx.phases, "anchors": self.ctx.anchors, "corners": corners})
        self.out_many(
            {"checks": alloy_scores.check_screen(self.ctx.checks, **fit), "scores": scores, "shortlist": shortlist}
        )
        self.out_many(present(self.ctx, *STABILITY_PARTS, "moduli"))
        if not as_record(Scores, shortlist).rows:
            return None
        shared = present(self.inputs, "model", "second_model", "ladder", "relaxation")
        shared |= present(self.ctx, "thermodynamics")
        return ToContext(
            ladder=self.submit(LadderWorkChain, fit=fit, scores=shortlist, **shared, **self.execution_inputs())
        )

    def finish(self) -> ExitCode | None:
        failed = sorted(as_record(Phases, self.ctx.phases).failures)
        if "thermodynamics" in self.ctx:
            failed += as_record(Thermodynamics, self.ctx.thermodynamics).unknown
        if ladder := self.ctx.get("ladder"):
            if ladder.exit_status not in (0, self.exit_codes.ERROR_SOME_CASES_FAILED.status):
                return self.check_stop() or self.fail({"the ladder": ladder.exit_message or f"see process {ladder.pk}"})
            self.out("rungs", dict(ladder.outputs.rungs))
            failed += ["some candidates on the ladder"] if ladder.exit_status else []
        return self.exit_codes.ERROR_SOME_CASES_FAILED.format(names=", ".join(failed)) if failed else None


class ScreenWorkChain(RankingWorkChain):
    """Search a system for single-phase alloys, fit a cluster expansion to it, and relax the best survivors."""

    @classmethod
    def define(cls, spec: Any) -> None:
        super().define(spec)
        spec.input("system", valid_type=orm.Dict, validator=settings_validator(SystemSettings))
        spec.input("labels_file", valid_type=orm.SinglefileData, required=False, help="The user's energies, as extxyz.")
        spec.input_namespace("competitors", valid_type=orm.StructureData, required=False, help="Further phases.")
        define_reference(spec, required=False)
        spec.output("label_checks", valid_type=orm.Dict, required=False, help="The error against the user's energies.")
        spec.outline(
            *cls.stage(cls.request_phases),
            cls.describe_system,
            *cls.stage(cls.request_training),
            cls.fit_models,
            cls.moduli_stage(),
            cls.rank,
            cls.finish,
        )

    @classmethod
    def get_builder_from_protocol(
        cls,
        code: orm.AbstractCode | str | None = None,
        model: str | ModelSpec | None = None,
        elements: str | Sequence[str] | None = None,
        *,
        temperature: float | None = None,
        seed: int = 0,
        second_model: str | ModelSpec | None = None,
        competitors: Sequence[str | Path] = (),
        labels: str | Path | None = None,
        relaxed_labels: bool = False,
        dft_values: OwnValues = (),
        where: str | Sequence[str] = (),
        maximise: str | Sequence[str] = (),
        minimise: str | Sequence[str] = (),
        protocol: str = "default",
        overrides: Mapping[str, Any] | None = None,
        **execution: Any,
    ) -> Any:
        """A builder that searches an alloy system for single solid solutions.

        Args:
            code: The Code that runs the model, or its `LABEL@COMPUTER`; by default this machine's.
            model: A name, a weights file, a folder or `offline`; by default `nequix-oam-1`, or TensorNet for `note`.
            elements: 2 to 12 metals; by default Hf Mo Nb Ta Ti V W Zr, or those of the labels.
            temperature: Where an alloy must be single-phase (K); by default anywhere below melting.
            seed: Of the training cells, the search and the ladder.
            second_model: A model that relaxes the best candidates' cells too, for a second opinion.
            competitors: Structure files of further competing phases.
            labels: An extended XYZ file with your energies (eV per cell), to fit in place of the model's.
            relaxed_labels: Those cells are relaxed, and not on one shared lattice.
            dft_values: Tables or `Dict` nodes with your own DFT energies (meV/atom), which come before the reference's.
            where: Limits such as `"density<9"`, in the unit of the candidate's key.
            maximise: Numeric keys of a candidate, such as `youngs_modulus`.
            minimise: The same, for those that should be low.
            protocol: `default`, `quick` or `note`.
            overrides: Settings that replace the protocol's, by section, as in protocols.yaml.
            **execution: Where and how the jobs run, as for `execution_builder`.
        """
        inputs = screen_inputs(
            elements, temperature, seed, competitors, labels, relaxed_labels, dft_values, protocol, overrides
        )
        inputs |= objective_inputs(where, maximise, minimise, has_verdicts="dft_table" in inputs)
        inputs["model"] = ModelData.get(resolve_single(model, None if protocol == "note" else CRYSTALS_MODEL))
        if second_model is not None:
            inputs["second_model"] = ModelData.get(resolve_single(second_model))
        system = " ".join(as_record(SystemSettings, inputs["system"]).elements)
        source = "your labels" if "labels_file" in inputs else inputs["model"].label
        builder = cls.execution_builder(f"screen of {system} by {source}", code, **execution)
        cls.check_models(builder, inputs["model"], inputs.get("second_model"))
        builder.update(inputs)
        return builder

    def request_phases(self) -> ExitCode | None:
        structures = alloy_system.build_phases(self.inputs.system) | dict(self.inputs.get("competitors", {}))
        requests = {"phases": self.cases(structures, RelaxTask(fmax=self.tolerances.phase_fmax))}
        if "dft_table" not in self.inputs:
            return self.request("competing phases", requests)
        elements = as_record(SystemSettings, self.inputs.system).elements
        scope = stability.scope_of(orm.List([dict.fromkeys(elements, 1 / len(elements))]))
        return self.request("competing phases", {**requests, **stability_requests(self, scope)})

    def _thermodynamics(self, groups: Mapping[str, Gathered]) -> orm.ArrayData:
        """The user's competitors are among its compounds, labelled like the others with their name for a prototype."""
        relaxed, compounds = groups["phases"].results, groups.get("compounds", Gathered({}, {}))
        own = {
            f"own_competitor_0_{name}": relaxed[name] for name in self.inputs.get("competitors", {}) if name in relaxed
        }
        return thermodynamics_of(self, {**groups, "compounds": compounds._replace(results=compounds.results | own)})

    def describe_system(self) -> ExitCode | None:
        groups, settings = self.gather(), self.inputs.system
        results, reasons = groups["phases"]
        elements = as_record(SystemSettings, self.inputs.system).elements
        parents = [elemental_name(element, lattice) for element in elements for lattice in LATTICES]
        if essential := {name: reasons[name] for name in parents if name in reasons}:
            return self.fail(essential)
        self.ctx.phases = alloy_system.collect_phases(orm.Dict(reasons), **results)
        if "dft_table" in self.inputs:
            self.ctx.thermodynamics = self._thermodynamics(groups)
            if as_record(SystemSettings, settings).lattice is None:
                settings = alloy_scores.choose_parent_lattice(settings, self.inputs.generator, **self.conditions)
        self.ctx.system = alloy_system.choose_lattice(self.ctx.phases, settings)
        self.ctx.hull = alloy_system.build_hull(self.ctx.phases, self.ctx.system)
        return None

    def request_training(self) -> ExitCode | None:
        sets = alloy_cells.design_cells(self.ctx.system, self.inputs.design)
        if "labels" in sets:
            system, design = as_record(System, self.ctx.system), as_record(DesignSettings, self.inputs.design)
            numbers = np.vstack([to_atoms(cells).info["decorations"] for cells in sets["labels"].values()])
            clusters = clusters_of(system)
            try:
                clusters.check_rank(
                    clusters.decoration_vectors(numbers, system.repeats),
                    corners_for(design.pin_corners, is_mixing=True),
                )
            except InputError as error:
                return self.exit_codes.ERROR_DESIGN.format(reason=str(error))
        return self.request_cells("training cells and relaxations", sets)

    def fit_models(self) -> ExitCode | None:
        sets = self.gather()
        if reasons := all_reasons(sets):
            return self.fail(reasons)
        system, design = self.ctx.system, self.inputs.design
        self.ctx.anchors = anchors = alloy_cells.measure_anchors(system, sets["anchors"].results["pure"])
        if "labels_file" in self.inputs:
            tables = alloy_cells.import_labels(self.inputs.labels_file, system, design)
            self.ctx.expansion = alloy_fits.fit_own_labels(system, design, tables["labels"])
            self.out("label_checks", alloy_fits.check_own_labels(system, self.ctx.expansion, tables["calibration"]))
        else:
            tables = {
                name: alloy_cells.tabulate_labels(system, anchors, **sets[name].results)
                for name in ("labels", "calibration")
            }
            self.ctx.expansion = alloy_fits.fit_expansion(system, design, labels=tables["labels"])
        relaxed = {
            name: alloy_cells.tabulate_relaxations(system, **sets[name].results)
            for name in _RELAXED_SETS
            if name in sets
        }
        self.ctx.checks = relaxed.pop("checks")
        self.ctx.relaxation = alloy_fits.fit_relaxation(system, anchors, design, **relaxed)
        self.ctx.sigma = alloy_fits.fit_sigma(self.ctx.expansion, tables["calibration"])
        return None
